"""Git's index, in its versions 2 and 3. Git itself has turned any other into these."""

import hashlib
import os
import struct
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from executor.errors import GitError

SKIP_WORKTREE, INTENT_TO_ADD = 0x4000, 0x2000
_EXTENDED, _NAME_LENGTH = 0x4000, 0xFFF
_STAT_BYTES = 40


class Staged(Struct, gc=False):
    path: str
    status: bytes
    """Times, inode, mode, owner and size."""
    id: str
    flags: int
    more_flags: int

    @property
    def meaning(self) -> tuple[str, int, bytes, str]:
        """All that a refresh of the index leaves as it is."""
        return self.path, self.flags >> 12 & 3, self.status[24:28], self.id

    @property
    def is_submodule(self) -> bool:
        return self.status[26] >> 4 == 0b1110


def read_index(data: bytes, algorithm: str) -> list[Staged]:
    entries, at, id_bytes = [], 12, hashlib.new(algorithm).digest_size
    try:
        signature, version, count = struct.unpack_from(">4sII", data)
        if signature != b"DIRC" or version not in (2, 3):
            raise ValueError
        for _ in range(count):
            id_at = at + _STAT_BYTES
            flags, more_flags = struct.unpack_from(">HH", data, id_at + id_bytes)
            start = id_at + id_bytes + (4 if flags & _EXTENDED else 2)
            end = data.index(0, start)
            id, more_flags = data[id_at : id_at + id_bytes].hex(), more_flags if flags & _EXTENDED else 0
            entries.append(Staged(os.fsdecode(data[start:end]), data[at:id_at], id, flags, more_flags))
            at += (end - at + 8) // 8 * 8
        if b"a" <= data[at : at + 1] <= b"z" and len(data) - at > id_bytes:
            raise ValueError  # An extension that changes what the entries mean.
    except (ValueError, struct.error):
        raise GitError("its index cannot be read") from None
    return entries


def write_index(entries: Iterable[Staged], algorithm: str) -> bytes:
    records = []
    for entry in entries:
        name = os.fsencode(entry.path)
        flags = entry.flags & ~(_EXTENDED | _NAME_LENGTH) | min(len(name), _NAME_LENGTH)
        packed = (
            struct.pack(">HH", flags | _EXTENDED, entry.more_flags)
            if entry.more_flags
            else struct.pack(">H", flags)
        )
        record = entry.status + bytes.fromhex(entry.id) + packed + name
        records.append(record + bytes(8 - len(record) % 8))
    data = struct.pack(">4sII", b"DIRC", 3, len(records)) + b"".join(records)
    return data + hashlib.new(algorithm, data).digest()


def same_staging(one: bytes, other: bytes) -> bool:
    """Whether two indexes differ by no more than a `git status` does."""
    for algorithm in ("sha1", "sha256"):
        with suppress(GitError):
            first, second = (
                [entry.meaning for entry in read_index(data, algorithm)] for data in (one, other)
            )
            if (
                hashlib.new(algorithm, one[: -(size := hashlib.new(algorithm).digest_size)]).digest()
                == one[-size:]
            ):
                return first == second
    return False
