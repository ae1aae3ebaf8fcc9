"""What is known about one path."""

import os
import stat
import time
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Literal

from msgspec import Struct

ChangeKind = Literal["created", "modified", "deleted"]

CHUNK_BYTES = 1 << 20
# How long two changes can share a timestamp: a clock tick, or two seconds where only seconds are stored.
_TICK_NS = 20_000_000
_SECOND_NS = 1_000_000_000


class Entry(Struct, array_like=True, frozen=True, gc=False):
    mode: int
    uid: int
    gid: int
    size: int
    mtime: int
    ctime: int
    """Negated if the file was read so soon after it changed that another change could share the time."""
    inode: int
    links: int
    content: bytes | None
    """A file's key in the store, or a link's target. None if a file was not read, or a folder not listed."""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_special(self) -> bool:
        """A socket, FIFO or device."""
        return stat.S_IFMT(self.mode) not in (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK)


def entry_of(info: os.stat_result, content: bytes | None) -> Entry:
    ctime = info.st_ctime_ns
    if time.time_ns() - ctime < (_TICK_NS if ctime % _SECOND_NS else 2 * _SECOND_NS):
        ctime = -ctime
    return Entry(
        info.st_mode,
        info.st_uid,
        info.st_gid,
        info.st_size,
        info.st_mtime_ns,
        ctime,
        info.st_ino,
        info.st_nlink,
        content,
    )


def chunks_of(content: bytes) -> Iterator[bytes]:
    return (content[at : at + CHUNK_BYTES] for at in range(0, len(content), CHUNK_BYTES))


def content_key(chunks: Iterable[bytes]) -> bytes:
    return b"".join(sha256(chunk).digest() for chunk in chunks)


class Change(Struct, frozen=True, gc=False):
    path: str
    before: Entry | None
    after: Entry | None
    secret: bool = False
    """Its content is never shown."""

    @property
    def kind(self) -> ChangeKind:
        return "created" if self.before is None else "deleted" if self.after is None else "modified"

    @property
    def entries(self) -> list[Entry]:
        return [entry for entry in (self.before, self.after) if entry]


def same(one: Entry | None, other: Entry | None) -> bool:
    """Equal in everything that undo restores."""
    if one is None or other is None:
        return one is other
    if (one.mode, one.uid, one.gid) != (other.mode, other.uid, other.gid):
        return False
    if one.is_file and (one.content is None or other.content is None):
        return (one.size, one.mtime, one.inode) == (other.size, other.mtime, other.inode)
    return one.content == other.content


def same_content(one: Entry | None, other: Entry | None) -> bool:
    """A disk may not take the mode or the owner that it is asked for."""
    if one is None or other is None:
        return one is other
    return (stat.S_IFMT(one.mode), one.content) == (stat.S_IFMT(other.mode), other.content)


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.is_folder


def net(changes: Iterable[Change]) -> list[Change]:
    """The sum of successive changes, with folders ahead of what is in them."""
    total: dict[str, Change] = {}
    for change in changes:
        first = total.get(change.path, change)
        total[change.path] = Change(change.path, first.before, change.after, first.secret or change.secret)
    return [change for _, change in sorted(total.items()) if not same(change.before, change.after)]
