"""What git needs to work in the container. Git's files are read as untrusted bytes, and git is never run."""

import hashlib
import os
import re
import struct

from executor.workspace.entry import child, upwards
from executor.workspace.tree import Tree

_MAX_POINTER_BYTES = 4096
_MAX_CONFIG_BYTES = 1 << 20
_MAX_INDEX_BYTES = 256 << 20
_STAT_BYTES = 40
_ASSUME_UNCHANGED, _EXTENDED = 0x80, 0x40


def pointer(tree: Tree) -> str | None:
    """The folder that the workspace's `.git` file names, as written there."""
    text = _line(tree, ".git")
    return text.removeprefix("gitdir: ") if text.startswith("gitdir: ") else None


def worktree_folder(tree: Tree, named: str) -> str | None:
    """The host's `<repository>/worktrees/<name>` for a linked worktree.

    A `.git` file could name any folder on the host, so it counts only if that folder names it in return.
    """
    folder = os.path.realpath(os.path.join(tree.root, named))
    if os.path.basename(os.path.dirname(folder)) != "worktrees":
        return None
    return folder if _work_tree(folder) == tree.root else None


def work_trees(repository: str) -> list[str]:
    return [_work_tree(entry.path) for entry in os.scandir(child(repository, "worktrees"))]


def _work_tree(folder: str) -> str:
    return os.path.dirname(os.path.realpath(os.path.join(folder, _line(Tree(folder), "gitdir"))))


def _line(tree: Tree, path: str) -> str:
    return os.fsdecode(tree.read(path, _MAX_POINTER_BYTES).partition(b"\0")[0]).rstrip("\r\n")


def overlays(tree: Tree, repository: str, own: str, hidden: set[str]) -> dict[str, bytes]:
    """Versions of git's files that keep it from reading hidden paths, where `diff` and `add` would stop.

    `own` is the folder with the work tree's index. Tracked paths count as unchanged, and others are ignored.
    """
    index, exclude, found = child(own, "index"), child(repository, "info/exclude"), {}
    if hidden and (data := _index_without(tree, index, child(repository, "config"), hidden)):
        found[index] = data
    if hidden and (data := tree.read(exclude, _MAX_CONFIG_BYTES)):
        patterns = [
            "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?") for path in sorted(hidden)
        ]
        found[exclude] = b"\n".join([data, *map(os.fsencode, patterns), b""])
    return found


def _index_without(tree: Tree, index_path: str, config_path: str, hidden: set[str]) -> bytes | None:
    data = bytearray(tree.read(index_path, _MAX_INDEX_BYTES))
    if not data.startswith(b"DIRC"):
        return None
    # Version 4 abbreviates names, so only the others can be ruled out by a search.
    if data[7:8] != b"\4" and not any(os.fsencode(path) in data for path in hidden):
        return None
    long_ids = re.search(rb"(?i)objectformat\s*=\s*sha256", tree.read(config_path, _MAX_CONFIG_BYTES))
    checksum = hashlib.sha256() if long_ids else hashlib.sha1(usedforsecurity=False)
    try:
        if not _mark(data, checksum.digest_size, hidden):
            return None
    except (IndexError, ValueError, struct.error):
        return None
    del data[-checksum.digest_size :]
    checksum.update(data)
    return bytes(data) + checksum.digest()


def _mark(data: bytearray, id_bytes: int, hidden: set[str]) -> bool:
    version, count = struct.unpack_from(">II", data, 4)
    prefixes = tuple(os.fsencode(path) for path in hidden)
    at, name, marked = 12, b"", False
    for _ in range(count):
        flags = at + _STAT_BYTES + id_bytes
        start = flags + (4 if data[flags] & _EXTENDED else 2)
        shared = b""
        if version == 4:
            dropped, start = _varint(data, start)
            shared = name[: len(name) - dropped]
        end = data.index(0, start)
        name = shared + data[start:end]
        at = end + 1 if version == 4 else at + (end - at + 8) // 8 * 8
        if name.startswith(prefixes) and not hidden.isdisjoint(upwards(os.fsdecode(name))):
            data[flags] |= _ASSUME_UNCHANGED
            marked = True
    return marked


def _varint(data: bytearray, at: int) -> tuple[int, int]:
    value = -1
    for end in range(at, at + 8):
        value = (value + 1) << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    raise ValueError("The number does not end.")
