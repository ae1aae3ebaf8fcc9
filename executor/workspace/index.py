"""The last known state of every path, and the scan that brings it up to date."""

import errno
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from executor.errors import WorkspaceError
from executor.workspace.entry import Change, Entry, child, is_folder, parent, same, upwards
from executor.workspace.store import Store
from executor.workspace.tree import Place, Tree, open_file, open_folder, status

# A folder nested deeper is not listed. Each level of a scan holds a descriptor, and macOS allows 256.
MAX_DEPTH = 100
# How long two changes can share a timestamp: a clock tick, or two seconds where only seconds are stored.
_TICK_NS = 20_000_000
_SECOND_NS = 1_000_000_000


class _IfPresent:
    """Lets a path go, or become something else, while it is read. A later scan sees what it became."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        gone = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENXIO, errno.EINVAL)
        return isinstance(error, OSError) and error.errno in gone


_IF_PRESENT = _IfPresent()


class Index:
    def __init__(
        self,
        tree: Tree,
        store: Store,
        keep: Callable[[str], bool],
        watch: Callable[[int, str], None] = lambda folder, path: None,
    ) -> None:
        """`keep` chooses the files whose content is stored. `watch` gets each folder before its listing."""
        self._tree, self._store, self._keep, self._watch = tree, store, keep, watch
        self.folders: dict[str, dict[str, Entry]] = {"": {}}
        """Each folder's entries by name. The workspace's own entry is named "" in itself."""
        self.unusual: set[str] = set()
        self.opaque: set[str] = set()
        """Folders that are not looked into."""
        self.touched: dict[str, Entry | None] = {}
        """What the last refresh replaced, even if only a timestamp differs."""

    def get(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        entries = self.folders.get(folder)
        return entries.get(name) if entries else None

    def children(self, folder: str) -> list[tuple[str, Entry]]:
        return [(child(folder, name), entry) for name, entry in self.folders.get(folder, {}).items() if name]

    def below(self, folder: str) -> Iterator[tuple[str, Entry]]:
        for path, entry in self.children(folder):
            yield path, entry
            if entry.is_folder:
                yield from self.below(path)

    def changed_at(self, change: Change) -> int:
        """When a change was made. A deletion leaves its time on the nearest folder that remains."""
        return next(entry.changed_at for path in upwards(change.path) if (entry := self.get(path)))

    def put(self, path: str, entry: Entry | None) -> None:
        folder, _, name = path.rpartition("/")
        if entry is not None and entry.is_folder:
            self.folders.setdefault(path, {})
        elif path in self.folders:
            for inner, _entry in self.children(path):
                self.put(inner, None)
            del self.folders[path]
        entries = self.folders.get(folder, {})
        self.touched.setdefault(path, entries.get(name))
        if entry is None:
            entries.pop(name, None)
        else:
            entries[name] = entry
        if entry is not None and entry.is_unusual:
            self.unusual.add(path)
        else:
            self.unusual.discard(path)

    def refresh(self, hints: Iterable[str] | None = None) -> list[Change]:
        """Look again at these paths and all below them, or at everything."""
        self.touched = {}
        if hints is None:
            self._visit_all([""])
        else:
            self._visit_all(hints)
            self._visit_all(self._other_names())
        changes = (Change(path, before, self.get(path)) for path, before in sorted(self.touched.items()))
        return [change for change in changes if not same(change.before, change.after)]

    def peek(self, path: str) -> Entry | None:
        """One path as it is on the disk now. A folder is not looked into."""
        with _IF_PRESENT, self._tree.locate(path) as place:
            return self._read(place, path, status(place))
        return None

    def still_is(self, path: str, entry: Entry | None) -> bool:
        """A quick check that nobody has written to a path since `peek`."""
        with _IF_PRESENT, self._tree.locate(path) as place:
            now = status(place)
            if entry is None or entry.is_folder:
                return entry is not None and stat.S_ISDIR(now.st_mode)
            return (now.st_ino, now.st_mtime_ns, now.st_size) == (entry.inode, entry.mtime, entry.size)
        return entry is None

    def _other_names(self) -> list[str]:
        """A write through one name of a file changes its other names too, and no hint says so."""
        seen = [entry for path, before in self.touched.items() for entry in (before, self.get(path)) if entry]
        inodes = {entry.inode for entry in seen if entry.links > 1 and entry.is_file}
        return [
            child(folder, name)
            for folder, entries in (self.folders.items() if inodes else ())
            for name, entry in entries.items()
            if entry.inode in inodes
        ]

    def _visit_all(self, paths: Iterable[str]) -> None:
        done: set[str] = set()
        for path in sorted(paths):
            folder = parent(path)
            if folder not in self.folders or folder in self.opaque or not done.isdisjoint(upwards(path)):
                continue
            done.add(path)
            with _IF_PRESENT, suppress(PermissionError), self._tree.locate(path) as place:
                self._visit(place, path)

    def _visit(self, place: Place, path: str) -> None:
        try:
            info = status(place)
        except FileNotFoundError:
            if not path:
                raise WorkspaceError(
                    f"The workspace {place[1]} is gone. Put it back and try again."
                ) from None
            self.put(path, None)
        else:
            self._take(place, path, info)

    def _take(self, place: Place, path: str, info: os.stat_result) -> None:
        with _IF_PRESENT:
            if stat.S_ISDIR(info.st_mode):
                self._scan(place, path, info)
            else:
                self.put(path, self._read(place, path, info))

    def _read(self, place: Place, path: str, info: os.stat_result) -> Entry:
        if stat.S_ISLNK(info.st_mode):
            return _entry(info, os.readlink(os.fsencode(place[1]), dir_fd=place[0]))
        if not stat.S_ISREG(info.st_mode):
            return _entry(info, b"")
        if not self._keep(path):
            return _entry(info, None)
        now = time.time_ns()
        try:
            file, info = open_file(place)
        except PermissionError:
            return _entry(info, None)
        try:
            content = self._store.save(file, info.st_size)
        finally:
            os.close(file)
        doubt = _TICK_NS if info.st_ctime_ns % _SECOND_NS else 2 * _SECOND_NS
        return _entry(info, content, racy=content is not None and now - info.st_ctime_ns < doubt)

    def _scan(self, place: Place, path: str, info: os.stat_result) -> None:
        if not is_folder(self.get(path)):
            self.put(path, _entry(info, b""))
        listed, names = path.count("/") < MAX_DEPTH, []
        if listed and path not in self.opaque:
            try:
                with open_folder(place) as folder:
                    self._watch(folder, path)
                    names = os.listdir(folder)
                    self._compare(folder, path, names)
            except PermissionError:
                listed, names = False, []
        for name in self.folders[path].keys() - names:
            if name:
                self.put(child(path, name), None)
        if (entry := _entry(info, b"" if listed else None)) != self.get(path):
            self.put(path, entry)

    def _compare(self, folder: int, path: str, names: list[str]) -> None:
        """The loop that every file of a full scan goes through."""
        known, lstat = self.folders[path].get, os.lstat
        for name in names:
            try:
                info = lstat(name, dir_fd=folder)
            except FileNotFoundError:
                self.put(child(path, name), None)
                continue
            old = known(name)
            if (
                old is None
                or old.ctime != info.st_ctime_ns
                or old.inode != info.st_ino
                or old.mtime != info.st_mtime_ns
                or old.size != info.st_size
                or old.mode != info.st_mode
                or old.mode & stat.S_IFDIR
            ):
                self._take((folder, name), child(path, name), info)


def _entry(info: os.stat_result, content: bytes | None, racy: bool = False) -> Entry:
    ctime = -info.st_ctime_ns if racy else info.st_ctime_ns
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
