"""The `.git` that a sandbox gets: the user's history, less the content of hidden files and of other folders.

Commits keep their ids. A hidden file's object is replaced by a notice, and where the workspace is one folder
of a repository, each commit's tree is replaced by that folder's.
"""

import hashlib
import os
import shutil
import stat
import zlib
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from executor.checkpoints.git_index import SKIP_WORKTREE, Staged, read_index, write_index
from executor.checkpoints.tree import Tree, open_folder
from executor.paths import parent, upwards
from executor.workspace.git import settings
from executor.workspace.git.layout import Repository
from executor.workspace.git.reader import GitReader

_NOTICE = b"blob 23\0[hidden by the policy]\n"
_UNDER_WAY = ("ORIG_HEAD", "MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD")
_MOST_PACKS = 50


class Mirrored(Struct):
    """What a mirror was last made from."""

    signature: str = ""
    scope: str = ""
    references: str = ""
    staged: str = ""
    tips: set[str] = set()
    hidden: set[str] = set()
    """The blobs that were ever at a hidden path."""
    withheld: set[str] = set()
    """Those of them that the index does not have at a visible path too."""
    trees: dict[str, str] = {}
    """Each commit's tree, and the workspace's part of it."""


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def local_references(references: dict[str, str]) -> str:
    return digest([item for item in sorted(references.items()) if not item[0].startswith("refs/remotes/")])


class Mirror:
    def __init__(
        self, repository: Repository, folder: Path, workspace: str, is_hidden: Callable[[str], bool]
    ) -> None:
        self.repository, self.is_hidden, self._folder, self._workspace = (
            repository,
            is_hidden,
            folder,
            workspace,
        )
        self.files = folder / "files"
        self.made = Mirrored()
        with suppress(OSError, msgspec.DecodeError):
            self.made = msgspec.msgpack.decode((folder / "made").read_bytes(), type=Mirrored)

    def reader(self) -> GitReader:
        return GitReader(self.repository, self._folder / "reader", self._workspace)

    def refresh(self, unseen: Collection[str], scope: object, watch: Callable[[int], None]) -> None:
        """`unseen` are paths that the copy lacks. A change of `scope` means that `is_hidden` has changed."""
        scope = digest((self.repository, scope, Tree(self.repository.common).start_of("shallow")))
        signature = digest((scope, sorted(unseen), self._signature(watch)))
        if signature == self.made.signature:
            return
        (self._folder / "made").unlink(missing_ok=True)
        earlier, self.made = self.made, Mirrored()
        git = self.reader()
        references, staged = git.references(), self.staged(git)
        if self.repository.prefix and not staged:
            references = {"HEAD": "ref: refs/heads/main"}  # That history is another project's.
        reusable = earlier.scope == scope and len(list(self.files.glob("objects/pack/*.pack"))) < _MOST_PACKS
        made = (reusable and self._add_objects(git, earlier, references, staged)) or self._add_objects(
            git, Mirrored(), references, staged
        )
        assert made
        made.signature, made.scope = signature, scope
        made.references, made.staged = (
            local_references(references),
            digest([entry.meaning for entry in staged]),
        )
        self._write_files(git, made, references, staged, unseen)
        (self._folder / "made").write_bytes(msgspec.msgpack.encode(made))
        self.made = made

    def _signature(self, watch: Callable[[int], None]) -> list[object]:
        found: list[object] = []
        for tree in map(Tree, dict.fromkeys((self.repository.own, self.repository.common))):
            paths = [
                (name, tree.status(name))
                for name in ("", "index", "HEAD", "packed-refs", "config", *_UNDER_WAY)
            ]
            for folder in ("refs", "reftable", "info", "hooks"):
                paths += [(folder, tree.status(folder)), *tree.walk(folder)]
            for path, info in paths:
                if info and stat.S_ISDIR(info.st_mode):
                    with suppress(OSError), tree.locate(path) as place, open_folder(place) as descriptor:
                        watch(descriptor)
                elif info:
                    found.append((path, info.st_ino, info.st_ctime_ns, info.st_size))
        return [*found, settings.patterns(self.repository, "info/exclude", ".gitignore")]

    def staged(self, git: GitReader) -> list[Staged]:
        """The workspace's part of the user's index."""
        own, prefix = Tree(self.repository.own), self.repository.prefix
        if not (info := own.status("index")):
            return []
        (git.scratch / "index").write_bytes(b"".join(own.read("index")))
        git.run("update-index", "--index-version=2", "--no-split-index", "--force-write-index")
        entries = read_index((git.scratch / "index").read_bytes(), git.algorithm)
        for entry in (entries := [entry for entry in entries if entry.path.startswith(prefix)]):
            entry.path = entry.path[len(prefix) :]
            # Git reads a file whose size it has as 0. This one may have changed with no sign in its time.
            if int.from_bytes(entry.status[8:12]) >= int(info.st_mtime):
                entry.status = entry.status[:-4] + bytes(4)
        return entries

    def _add_objects(
        self, git: GitReader, made: Mirrored, references: dict[str, str], staged: list[Staged]
    ) -> Mirrored | None:
        """Pack what is new since `made`. None if what is packed already may not stay."""
        known = set()
        if made.scope:
            known = {(e.path, e.id) for e in read_index((self.files / "index").read_bytes(), git.algorithm)}
        else:
            shutil.rmtree(self.files, ignore_errors=True)
            (self.files / "objects/pack").mkdir(parents=True)
        tips = git.describe(value for value in references.values() if not value.startswith("ref: "))
        wanted = {id: None for id, kind in tips.values() if kind == "tag"}
        is_hidden, hidden, commits, parents, roots = (
            cache(self.is_hidden),
            set(made.hidden),
            set(made.tips),
            set(),
            set(),
        )
        revisions = [*tips, *(f"^{id}" for id in made.tips)]
        for kind, id, rest in git.history(revisions, "--ignore-missing", "--reflog") if tips else ():
            if kind == "commit":
                root, *its_parents = rest.split()
                commits.add(id)
                parents.update(its_parents)
                roots.add(root)
            if kind == "blob" and is_hidden(rest):
                hidden.add(id)
            else:
                wanted[id] = None
        for entry in staged:
            if (entry.path, entry.id) not in known and not entry.is_submodule:
                wanted[entry.id] = None
                hidden.update([entry.id] if is_hidden(entry.path) else ())
        withheld = hidden - {entry.id for entry in staged if entry.id in hidden and not is_hidden(entry.path)}
        if made.scope and withheld != made.withheld:
            return None
        trees = made.trees
        if prefix := self.repository.prefix:
            found = git.describe(f"{root}:{prefix}" for root in roots)
            empty = hashlib.new(git.algorithm, b"tree 0\0").hexdigest()
            trees = trees | {root: found.get(f"{root}:{prefix}", (empty,))[0] for root in roots}
            # A tree that was the top may since have become the workspace's folder.
            trees = {root: inner for root, inner in trees.items() if root not in wanted and root != inner}
        else:
            wanted |= dict.fromkeys(roots)
        if present := git.describe(id for id in wanted if id not in withheld):  # A partial clone lacks some.
            git.run(
                "pack-objects",
                "-q",
                "--delta-base-offset",
                "--window=0",
                f"{self.files}/objects/pack/pack",
                lines=present,
            )
        return Mirrored(tips=commits - parents, hidden=hidden, withheld=withheld, trees=trees)

    def _write_files(
        self,
        git: GitReader,
        made: Mirrored,
        references: dict[str, str],
        staged: list[Staged],
        unseen: Collection[str],
    ) -> None:
        own, common = Tree(self.repository.own), Tree(self.repository.common)
        filters = self._filters(git, staged)
        lacks_folder = cache(lambda folder: any(each in unseen for each in upwards(folder)))
        for entry in staged:
            if entry.path in unseen or entry.path in filters or lacks_folder(parent(entry.path)):
                entry.more_flags |= SKIP_WORKTREE
        notice = hashlib.new(git.algorithm, _NOTICE).hexdigest()
        replaced = dict.fromkeys(sorted(made.withheld), notice) | made.trees
        references = references | {f"refs/replace/{old}": new for old, new in replaced.items()}
        loose = {
            name: value for name, value in references.items() if name == "HEAD" or value.startswith("ref: ")
        }
        files = {name: os.fsencode(f"{value}\n") for name, value in loose.items()} | {
            "packed-refs": os.fsencode(
                "".join(f"{id} {name}\n" for name, id in sorted(references.items()) if name not in loose)
            ),
            "index": write_index(staged, git.algorithm),
            "config": git.format.encode() + settings.config(git.settings, filters.values()),
            "info/exclude": settings.patterns(self.repository, "info/exclude", ".gitignore")
            + settings.ignoring(path for path in unseen if parent(path) not in unseen),
            "info/attributes": settings.patterns(self.repository, "info/attributes", ".gitattributes"),
        }
        # Git commits only objects that it has, and never looks at one that is replaced.
        files |= {f"objects/{id[:2]}/{id[2:]}": zlib.compress(_NOTICE) for id in (notice, *made.withheld)}
        copied = [(own, name, own.status(name)) for name in (*_UNDER_WAY, "logs/HEAD")]
        copied += [(common, "shallow", common.status("shallow"))]
        copied += [(common, *found) for folder in ("logs/refs", "hooks") for found in common.walk(folder)]
        for tree, name, info in copied if made.tips or not self.repository.prefix else ():
            if info and stat.S_ISREG(info.st_mode) and not name.endswith(".sample"):
                files[name] = b"".join(tree.read(name))
        self._replace_files(files)
        for _, name, info in copied:
            if name in files and info and info.st_mode & stat.S_IXUSR:
                (self.files / name).chmod(0o755)

    def _filters(self, git: GitReader, staged: list[Staged]) -> dict[str, str]:
        """The tracked paths that go through a filter, such as LFS, each with its name."""
        attributes = settings.patterns(self.repository, "info/attributes", ".gitattributes")
        if b"filter" not in attributes and not any(entry.path.endswith(".gitattributes") for entry in staged):
            return {}
        (git.scratch / "index").write_bytes(write_index(staged, git.algorithm))
        (git.scratch / "info/attributes").write_bytes(attributes)
        listed = git.run(
            "check-attr", "--stdin", "-z", "--cached", "filter", lines=(f"{e.path}\0" for e in staged)
        )
        fields = os.fsdecode(listed).split("\0")
        return {
            path: name
            for path, name in zip(fields[::3], fields[2::3], strict=False)
            if name not in ("unspecified", "unset", "set")
        }

    def _replace_files(self, files: dict[str, bytes]) -> None:
        for name, info in sorted(Tree(str(self.files)).walk(), reverse=True):
            if name not in files and not name.startswith("objects/pack"):
                with suppress(OSError):
                    (os.rmdir if stat.S_ISDIR(info.st_mode) else os.unlink)(self.files / name)
        for folder in {"refs/heads", "refs/tags", "objects/info", "hooks", *map(parent, files)}:
            (self.files / folder).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            if not (self.files / name).exists() or (self.files / name).read_bytes() != content:
                (self.files / name).write_bytes(content)
