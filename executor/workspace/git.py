"""What git needs to work in the container. Git's files are read as untrusted bytes, and git is never run."""

import hashlib
import os
import re
import struct

from executor.workspace.entry import upwards
from executor.workspace.tree import Tree

_MAX_POINTER_BYTES = 4096
_MAX_CONFIG_BYTES = 1 << 20
_MAX_INDEX_BYTES = 256 << 20
_STAT_BYTES = 40
_ASSUME_UNCHANGED, _EXTENDED = 0x80, 0x40


def pointer(tree: Tree) -> str | None:
    """The folder that the workspace's `.git` file names, as written there."""
    text = os.fsdecode(tree.read(".git", _MAX_POINTER_BYTES)).rstrip("\r\n")
    return text.removeprefix("gitdir: ") if text.startswith("gitdir: ") and "\0" not in text else None


def worktree_folder(tree: Tree, named: str) -> str | None:
    """The host's `<repository>/worktrees/<name>` for a linked worktree.

    A `.git` file could name any folder on the host, so it counts only if that folder names it in return.
    """
    folder = os.path.realpath(os.path.join(tree.root, named))
    if os.path.basename(os.path.dirname(folder)) != "worktrees":
        return None
    back = os.fsdecode(Tree(folder).read("gitdir", _MAX_POINTER_BYTES)).rstrip("\r\n")
    if "\0" in back or os.path.realpath(os.path.join(folder, back)) != os.path.join(tree.root, ".git"):
        return None
    return folder


def index_without(tree: Tree, index_path: str, config_path: str, hidden: set[str]) -> bytes | None:
    """A copy of a git index that takes the hidden paths as unchanged. None if it tracks none of them.

    Git would otherwise try to read their placeholders, and `git diff` would stop there.
    """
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
