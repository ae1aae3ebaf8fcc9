"""Turns what git did in the copy into changes to the user's repository: all of it, or none."""

import hashlib
import os
import re
import zlib
from collections.abc import Callable, Iterable, Mapping

from msgspec import structs

from executor.checkpoints.entry import CHUNK_BYTES, Entry
from executor.checkpoints.git_index import INTENT_TO_ADD, SKIP_WORKTREE, Staged, read_index, write_index
from executor.checkpoints.store import Store
from executor.checkpoints.tree import Tree
from executor.errors import GitError
from executor.workspace.git.mirror import Mirror, digest, local_references
from executor.workspace.git.reader import GitReader

_LOOSE = re.compile(r"objects/([0-9a-f]{2})/([0-9a-f]{38}|[0-9a-f]{62})")
_REFERENCE = re.compile(r"HEAD|refs/(?!replace/)[^\x00-\x20~^:?*\[\\]+(?<!\.lock)")
_VALUE = re.compile(rf"[0-9a-f]{{40}}|[0-9a-f]{{64}}|ref: (?:{_REFERENCE.pattern})")
_AS_IT_IS = re.compile(r"ORIG_HEAD|logs/.+(?<!\.lock)")
_PASSING = re.compile(
    r"(objects|refs|logs)(/.*)?|COMMIT_EDITMSG|AUTO_MERGE|index\..*|packed-refs\..*|.*\.lock"
)
_MAX_BYTES = 256 << 20


def is_history(name: str) -> bool:
    """Whether git writes this file as it adds, commits and switches."""
    return name in ("", "HEAD", "ORIG_HEAD", "index", "packed-refs") or bool(_PASSING.fullmatch(name))


def for_the_user(
    mirror: Mirror, changed: Mapping[str, Entry | None], store: Store
) -> dict[str, bytes | Entry | None]:
    """By its name in `.git`, each file to write in the user's repository, or None to remove it."""

    def read(name: str) -> bytes | None:
        if name not in changed:
            return (mirror.files / name).read_bytes() if (mirror.files / name).is_file() else None
        entry = changed[name]
        if entry and entry.size > _MAX_BYTES:
            raise GitError(f"{name} is too large")
        return b"".join(store.chunks(entry)) if entry and entry.is_file else None

    repository, theirs = mirror.repository, Tree(mirror.repository.own)
    shown = [name for name, _ in Tree(str(mirror.files)).walk("refs")]
    before = _references(Tree(str(mirror.files)).start_of, shown, (mirror.files / "packed-refs").read_bytes())
    after = _references(read, [*shown, *changed], read("packed-refs") or b"")
    moved = {
        name: after.get(name) for name in before.keys() | after.keys() if before.get(name) != after.get(name)
    }
    objects = {
        name: entry for name, entry in changed.items() if entry and entry.is_file and _LOOSE.fullmatch(name)
    }
    if not (moved or objects or "index" in changed):
        return {}
    git = mirror.reader()
    if repository.common != f"{repository.work_tree}/.git" or repository.prefix or git.has_reftable:
        raise GitError(
            "only a repository in the workspace's own .git folder, without reftable, takes commits"
        )
    if "HEAD" not in after or not all(value is None or _VALUE.fullmatch(value) for value in moved.values()):
        raise GitError("a reference is damaged")
    staged = mirror.staged(git)
    used = (local_references(git.references()), digest([e.meaning for e in staged])) != (
        mirror.made.references,
        mirror.made.staged,
    )
    if used or any(theirs.status(f"{name}.lock") for name in ("index", "HEAD", "packed-refs", *moved)):
        raise GitError("the user has used git meanwhile. Look at `git status`, then do it again")
    for name, entry in objects.items():
        _admit(git, name, store.chunks(entry))
    index = read_index(read("index") or b"", git.algorithm) if "index" in changed else None
    known = {entry.meaning: entry for entry in staged}
    _check_history(
        git, mirror, moved.values(), [entry for entry in index or () if entry.meaning not in known]
    )

    files: dict[str, bytes | Entry | None] = {
        name: entry for name, entry in objects.items() if not theirs.status(name)
    }
    files |= {name: os.fsencode(f"{value}\n") if value else None for name, value in moved.items()}
    files |= {
        name: read(name)
        for name in changed
        if _AS_IT_IS.fullmatch(name) and not (mirror.files / name).is_dir()
    }
    if index is not None:
        files["index"] = write_index(
            (known.get(entry.meaning) or _unchecked(entry) for entry in index), git.algorithm
        )
    if theirs.status("packed-refs") and (
        deleted := [re.escape(os.fsencode(name)) for name in moved if not moved[name]]
    ):
        packed = b"".join(theirs.read("packed-refs"))
        files["packed-refs"] = re.sub(rb"(?m)^\w+ (?:%s)\n(?:\^.*\n)?" % b"|".join(deleted), b"", packed)
    return files


def _unchecked(entry: Staged) -> Staged:
    """Which files the copy lacks, and their inodes there, mean nothing on the host."""
    status = bytes(24) + entry.status[24:28] + bytes(12)
    return structs.replace(entry, status=status, more_flags=entry.more_flags & ~SKIP_WORKTREE)


def _references(read: Callable[[str], bytes | None], names: Iterable[str], packed: bytes) -> dict[str, str]:
    found = {name: id for id, _, name in (line.partition(" ") for line in os.fsdecode(packed).split("\n"))}
    for name in ("HEAD", *names):
        if _REFERENCE.fullmatch(name) and (value := read(name)):
            found[name] = os.fsdecode(value).strip()
    return {
        name: value
        for name, value in found.items()
        if _REFERENCE.fullmatch(name) and "/." not in name and "//" not in name
    }


def _admit(git: GitReader, name: str, chunks: Iterable[bytes]) -> None:
    """Let the reader see an object, if it is what its name says."""
    place, unpacker, found = git.scratch / name, zlib.decompressobj(), hashlib.new(git.algorithm)
    place.parent.mkdir(exist_ok=True)
    with place.open("wb") as file:
        for chunk in chunks:
            file.write(chunk)
            try:
                while chunk:
                    found.update(unpacker.decompress(chunk, CHUNK_BYTES))
                    chunk = unpacker.unconsumed_tail
            except zlib.error:
                break
    found.update(unpacker.flush() if unpacker.eof else b"?")
    if found.hexdigest() != "".join(name.split("/")[1:]) or unpacker.unused_data:
        raise GitError(f"{name} is damaged")


def _check_history(git: GitReader, mirror: Mirror, tips: Iterable[str | None], staged: list[Staged]) -> None:
    """A hidden file's content under a visible name would be shown to the next run."""
    ids = [tip for tip in tips if tip and not tip.startswith("ref: ")]
    blobs = [
        (entry.id, entry.path)
        for entry in staged
        if not entry.is_submodule and not entry.more_flags & INTENT_TO_ADD
    ]
    blobs += [
        (id, path)
        for kind, id, path in (git.history(ids, "--not", "--all", "--not") if ids else ())
        if kind == "blob"
    ]
    if len(git.describe(needed := {*ids, *(id for id, _ in blobs)})) < len(needed):
        raise GitError("it names an object that is missing")
    for id, path in blobs:
        if id in mirror.made.withheld and not mirror.is_hidden(path):
            raise GitError(f"it gives a hidden file's content the name {path}")
