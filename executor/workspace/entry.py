"""What is known about one path. Paths are relative to the workspace, and "" is the workspace itself."""

import stat
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

ChangeKind = Literal["created", "modified", "deleted"]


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
    """A file's key in the store, or a link's target. None if a file was not kept, or a folder not listed."""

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

    @property
    def is_unusual(self) -> bool:
        """A link, a special file, or a file with several names."""
        return self.links > 1 if self.is_file else not self.is_folder

    @property
    def changed_at(self) -> int:
        return abs(self.ctime)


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


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.is_folder


def net(changes: Iterable[Change]) -> list[Change]:
    """The sum of successive changes, with folders ahead of what is in them."""
    total: dict[str, Change] = {}
    for change in changes:
        first = total.get(change.path, change)
        total[change.path] = Change(change.path, first.before, change.after, first.secret or change.secret)
    return [change for _, change in sorted(total.items()) if not same(change.before, change.after)]


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def child(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def upwards(path: str) -> Iterator[str]:
    """The path, then each folder around it, ending with the workspace."""
    while path:
        yield path
        path = parent(path)
    yield ""


def is_dot_git(path: str) -> bool:
    return path.rpartition("/")[2].lower() == ".git"


def within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")
