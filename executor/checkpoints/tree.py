"""The host's only way into a workspace.

Each path is opened one name at a time from the root, and no name is followed if it is a link. So a link that
turns up at any moment causes an error, never a read or a write somewhere else.
"""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress

from executor.checkpoints.entry import CHUNK_BYTES, Entry, content_key, entry_of
from executor.paths import child

# An open folder and a name in it. For the workspace itself: None and its full path.
Place = tuple[int | None, str]

# A folder nested deeper is not listed. Each level of a scan holds a descriptor, and macOS allows 256.
MAX_DEPTH = 100
GONE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENXIO, errno.EINVAL)
"""The errors of a path that has gone, or has become something else."""
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
_LIST = stat.S_IRUSR | stat.S_IXUSR


def status(place: Place) -> os.stat_result:
    return os.lstat(place[1], dir_fd=place[0])


def set_mode(place: Place, mode: int) -> None:
    try:
        os.chmod(place[1], stat.S_IMODE(mode), dir_fd=place[0], follow_symlinks=False)
    except (NotImplementedError, ValueError) as error:  # How Python reports that the name is a link.
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP)) from error


@contextmanager
def _lend(place: Place, mode: int, bits: int) -> Iterator[None]:
    set_mode(place, mode | bits)
    try:
        yield
    finally:
        with suppress(FileNotFoundError):
            set_mode(place, mode)


def _unlocked(place: Place, bits: int) -> AbstractContextManager[None]:
    """Lend ourselves permission on a path we own, or `chmod 000` would put it beyond undo."""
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


def read_chunks(place: Place) -> Iterator[bytes]:
    """A regular file's content, as far as it went when it was opened."""
    try:
        file = os.open(place[1], _READ, dir_fd=place[0])
    except PermissionError:
        with _unlocked(place, stat.S_IRUSR):
            file = os.open(place[1], _READ, dir_fd=place[0])
    try:
        info = os.fstat(file)
        if not stat.S_ISREG(info.st_mode):
            raise OSError(errno.ENXIO, "Not a regular file")
        for start in range(0, info.st_size, CHUNK_BYTES):
            if chunk := os.read(file, min(CHUNK_BYTES, info.st_size - start)):
                yield chunk
    finally:
        os.close(file)


def read_entry(place: Place, key: Callable[[Iterator[bytes]], bytes] = content_key) -> Entry | None:
    try:
        info = status(place)
        if stat.S_ISLNK(info.st_mode):
            return entry_of(info, os.readlink(os.fsencode(place[1]), dir_fd=place[0]))
        return entry_of(info, key(read_chunks(place)) if stat.S_ISREG(info.st_mode) else b"")
    except OSError as error:
        if error.errno not in GONE:
            raise
        return None


class Tree:
    def __init__(self, root: str) -> None:
        self.root = root
        self._listed: tuple[str, set[str]] = "", set()

    @contextmanager
    def locate(self, path: str, to_change: bool = False) -> Iterator[Place]:
        with ExitStack() as opened:
            place: Place = (None, self.root)
            names = path.split("/") if path else []
            for depth, name in enumerate(names, 1):
                bits = stat.S_IRWXU if to_change and depth == len(names) else _LIST
                place = (opened.enter_context(open_folder(place, bits)), name)
            yield place

    def read(self, path: str) -> Iterator[bytes]:
        with self.locate(path) as place:
            yield from read_chunks(place)

    def start_of(self, path: str) -> bytes:
        """The first chunk of a regular file, or nothing if there is none."""
        with suppress(OSError):
            return next(self.read(path), b"")
        return b""

    def names(self, folder: str) -> list[str]:
        with suppress(OSError), self.locate(folder) as place, open_folder(place) as descriptor:
            return os.listdir(descriptor)
        return []

    def status(self, path: str) -> os.stat_result | None:
        with suppress(OSError), self.locate(path) as place:
            return status(place)
        return None

    def entry(self, path: str, key: Callable[[Iterator[bytes]], bytes] = content_key) -> Entry | None:
        """What has exactly this name now. `key` may also store a file's content."""
        try:
            with self.locate(path) as place:
                entry = read_entry(place, key)
                return entry if entry and self._is_own_name(place, path) else None
        except OSError as error:
            if error.errno not in GONE:
                raise
            return None

    def _is_own_name(self, place: Place, path: str) -> bool:
        """Some file systems also answer to a name in another case or Unicode form."""
        folder, _, name = path.rpartition("/")
        other = name.swapcase()
        if not path or (
            name.isascii() and not os.access(other, os.F_OK, dir_fd=place[0], follow_symlinks=False)
        ):
            return True
        if self._listed[0] != folder or name not in self._listed[1]:
            self._listed = folder, set(os.listdir(place[0]))
        return name in self._listed[1]

    def forget_names(self) -> None:
        self._listed = "", set()

    def walk(self, folder: str = "") -> Iterator[tuple[str, os.stat_result]]:
        found = []
        with suppress(OSError), self.locate(folder) as place, open_folder(place) as descriptor:
            for each in os.scandir(descriptor):
                with suppress(FileNotFoundError):
                    found.append((child(folder, each.name), each.stat(follow_symlinks=False)))
        for path, info in found:
            yield path, info
            if stat.S_ISDIR(info.st_mode) and path.count("/") < MAX_DEPTH:
                yield from self.walk(path)
