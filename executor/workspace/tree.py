"""The host's only way into a workspace.

Each path is opened one name at a time from the root, and no name is followed if it is a link. So a process
that swaps a link in at any moment causes an error, never a read or a write somewhere else.
"""

import errno
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path

from executor.workspace.entry import Entry

# An open folder and a name in it. For the workspace itself: None and its full path.
Place = tuple[int | None, str]

_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_LIST = stat.S_IRUSR | stat.S_IXUSR
# One fixed name, so that a restore that is run again clears away what a killed one left.
STAGING = ".executor-restoring"


def status(place: Place) -> os.stat_result:
    return os.lstat(place[1], dir_fd=place[0])


def _chmod(place: Place, mode: int) -> None:
    try:
        os.chmod(place[1], stat.S_IMODE(mode), dir_fd=place[0], follow_symlinks=False)
    except (NotImplementedError, ValueError) as error:  # How Python reports that the name is a link.
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP)) from error


@contextmanager
def _lend(place: Place, mode: int, bits: int) -> Iterator[None]:
    _chmod(place, mode | bits)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            _chmod(place, mode)


def _unlocked(place: Place, bits: int) -> AbstractContextManager[None]:
    """Lend ourselves permission on a path we own, or `chmod 000` would hide it from rules and undo."""
    if user := os.geteuid():
        info = status(place)
        if info.st_uid == user and info.st_mode & bits != bits and not stat.S_ISLNK(info.st_mode):
            return _lend(place, info.st_mode, bits)
    return nullcontext()


@contextmanager
def open_folder(place: Place, bits: int = _LIST) -> Iterator[int]:
    with _unlocked(place, bits):
        folder = os.open(place[1], _READ | os.O_DIRECTORY, dir_fd=place[0])
        try:
            yield folder
        finally:
            os.close(folder)


def open_file(place: Place) -> tuple[int, os.stat_result]:
    """Open a regular file for reading. The caller closes it."""
    try:
        file = os.open(place[1], _READ, dir_fd=place[0])
    except PermissionError:
        with _unlocked(place, stat.S_IRUSR):
            file = os.open(place[1], _READ, dir_fd=place[0])
    info = os.fstat(file)
    if not stat.S_ISREG(info.st_mode):
        os.close(file)
        raise OSError(errno.ENXIO, "Not a regular file")
    return file, info


class Tree:
    def __init__(self, root: str) -> None:
        self.root = root

    @contextmanager
    def locate(self, path: str, to_change: bool = False) -> Iterator[Place]:
        with ExitStack() as opened:
            place: Place = (None, self.root)
            names = path.split("/") if path else []
            for depth, name in enumerate(names, 1):
                bits = stat.S_IRWXU if to_change and depth == len(names) else _LIST
                place = (opened.enter_context(open_folder(place, bits)), name)
            yield place

    def read(self, path: str, limit: int) -> bytes:
        """The start of a regular file, or nothing if there is none."""
        with suppress(OSError), self.locate(path) as place:
            if stat.S_ISREG(status(place).st_mode):
                with open(open_file(place)[0], "rb") as file:
                    return file.read(limit)
        return b""

    def remove(self, path: str) -> None:
        """Remove a file, a link or an empty folder."""
        with self.locate(path, to_change=True) as place:
            _remove(place)

    def put(self, path: str, entry: Entry, chunks: Iterable[bytes]) -> None:
        """Make the path match the entry, in one step unless a folder is swapped for something else."""
        with self.locate(path, to_change=True) as place:
            was_folder = _has_folder(place)
            if was_folder and entry.is_folder:
                _set_owner_and_mode(place, entry)
                return
            with _staged(place) as staging:
                _create(staging, entry, chunks)
                _set_owner_and_mode(staging, entry)
                if was_folder or entry.is_folder:
                    with suppress(FileNotFoundError):
                        _remove(place)

    def link(self, path: str, existing: str) -> None:
        """Replace the path with a hard link to another."""
        with (
            self.locate(existing) as (folder, name),
            self.locate(path, to_change=True) as place,
            _staged(place),
        ):
            os.link(name, STAGING, src_dir_fd=folder, dst_dir_fd=place[0], follow_symlinks=False)

    def move_out(self, path: str, destination: Path) -> None:
        """Move anything, a whole folder too, to a new path outside the workspace."""
        destination.parent.mkdir(parents=True, exist_ok=True)
        with self.locate(path, to_change=True) as place:
            try:
                with _unlocked(place, stat.S_IWUSR):
                    os.rename(place[1], destination, src_dir_fd=place[0])
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                _move_by_copy(place, destination)


@contextmanager
def _staged(place: Place) -> Iterator[Place]:
    staging = (place[0], STAGING)
    with suppress(FileNotFoundError):
        _remove(staging)
    try:
        yield staging
        os.rename(STAGING, place[1], src_dir_fd=place[0], dst_dir_fd=place[0])
    finally:
        with suppress(FileNotFoundError):
            _remove(staging)


def _has_folder(place: Place) -> bool:
    with suppress(FileNotFoundError):
        return stat.S_ISDIR(status(place).st_mode)
    return False


def _remove(place: Place) -> None:
    (os.rmdir if _has_folder(place) else os.unlink)(place[1], dir_fd=place[0])


def _create(place: Place, entry: Entry, chunks: Iterable[bytes]) -> None:
    folder, name = place
    if entry.is_folder:
        os.mkdir(name, 0o700, dir_fd=folder)
    elif entry.is_link:
        os.symlink(entry.content or b"", name, dir_fd=folder)
    elif entry.is_file:
        with open(os.open(name, _CREATE, 0o600, dir_fd=folder), "wb") as file:
            file.writelines(chunks)
    else:
        os.mknod(name, entry.mode, dir_fd=folder)


def _set_owner_and_mode(place: Place, entry: Entry) -> None:
    with suppress(PermissionError):  # Only root can give a file away.
        os.chown(place[1], entry.uid, entry.gid, dir_fd=place[0], follow_symlinks=False)
    if not entry.is_link:
        _chmod(place, entry.mode)


def _move_by_copy(place: Place, destination: Path) -> None:
    mode = status(place).st_mode
    if stat.S_ISDIR(mode):
        destination.mkdir()
        with open_folder(place, stat.S_IRWXU) as folder:
            for name in os.listdir(folder):
                _move_by_copy((folder, name), destination / name)
    elif stat.S_ISLNK(mode):
        destination.symlink_to(os.readlink(place[1], dir_fd=place[0]))
    elif stat.S_ISREG(mode):
        with open(open_file(place)[0], "rb") as source, destination.open("xb") as copy:
            shutil.copyfileobj(source, copy)
        destination.chmod(mode & 0o777)
    _remove(place)
