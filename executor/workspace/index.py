"""The last known state of every path, and the scan that brings it up to date. It reads no file."""

import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator

from executor.checkpoints.entry import Entry, entry_of, is_folder
from executor.checkpoints.tree import GONE, MAX_DEPTH, Place, Tree, open_folder, status
from executor.checkpoints.writer import DRAFT_PREFIX
from executor.errors import WorkspaceError
from executor.paths import child, is_dot_git, parent, upwards

Folders = dict[str, dict[str, Entry]]
"""Each folder's entries by name."""

CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis")
CACHE_TAG = "CACHEDIR.TAG"


class Index:
    def __init__(
        self,
        tree: Tree,
        known: Folders,
        shadowed: Collection[str] = (),
        watch: Callable[[int, str], None] = lambda folder, path: None,
        owner: tuple[int, int] | None = None,
    ) -> None:
        """`watch` gets each folder before its listing. `owner` is whom a controller that is root acts for."""
        self._tree, self._shadowed, self._watch, self._owner = tree, shadowed, watch, owner
        self.folders: Folders = {"": {}} | {folder: dict(entries) for folder, entries in known.items()}
        self.unusual = {
            child(folder, name)
            for folder, entries in known.items()
            for name, entry in entries.items()
            if entry.mode >> 12 != 8 or entry.links > 1
            if self._is_unusual(entry)
        }
        """Links, files with several names, and what the owner may not read."""
        self.opaque: set[str] = set()
        """Caches, shadowed folders and git's own. They have no entry, and are not looked into."""
        self._touched: dict[str, Entry | None] = {}

    def get(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        entries = self.folders.get(folder)
        return entries.get(name) if entries else None

    def below(self, folder: str) -> Iterator[tuple[str, Entry]]:
        for name, entry in self.folders.get(folder, {}).items():
            yield (path := child(folder, name)), entry
            if entry.is_folder:
                yield from self.below(path)

    def owner_may_read(self, entry: Entry) -> bool:
        if not self._owner or entry.uid == self._owner[0]:
            return True
        return bool(entry.mode & (stat.S_IRGRP if entry.gid == self._owner[1] else stat.S_IROTH))

    def refresh(self, hints: Iterable[str] | None) -> dict[str, Entry | None]:
        """Look again at these paths and all below them, or at everything. Returns what was replaced."""
        if hints is None:
            self._visit_all([""])
        else:
            self._visit_all(parent(path) if path.endswith(CACHE_TAG) else path for path in hints)
            self._visit_all(self._other_names())
        touched, self._touched = self._touched, {}
        return touched

    def _is_unusual(self, entry: Entry) -> bool:
        return entry.is_link or (entry.links > 1 and entry.is_file) or not self.owner_may_read(entry)

    def _put(self, path: str, entry: Entry | None) -> None:
        folder, _, name = path.rpartition("/")
        if entry is not None and entry.is_folder:
            self.folders.setdefault(path, {})
        elif path in self.folders:
            for inner in list(self.folders[path]):
                self._put(child(path, inner), None)
            del self.folders[path]
            self.opaque = {each for each in self.opaque if parent(each) != path}
        entries = self.folders[folder]
        self._touched.setdefault(path, entries.pop(name, None))
        self.opaque.discard(path)
        self.unusual.discard(path)
        if entry is not None:
            entries[name] = entry
            if self._is_unusual(entry):
                self.unusual.add(path)

    def _other_names(self) -> list[str]:
        """A write through one name of a file changes its other names too, and no hint says so."""
        seen = [
            entry for path, before in self._touched.items() for entry in (before, self.get(path)) if entry
        ]
        inodes = {entry.inode for entry in seen if entry.links > 1 and entry.is_file}
        return [path for path, entry in (self.below("") if inodes else ()) if entry.inode in inodes]

    def _visit_all(self, paths: Iterable[str]) -> None:
        done: set[str] = set()
        for path in sorted(paths):
            if parent(path) not in self.folders or not done.isdisjoint(upwards(path)):
                continue
            done.add(path)
            try:
                with self._tree.locate(path) as place:
                    self._take(place, path, status(place))
            except OSError as error:
                if not path:
                    raise WorkspaceError(
                        f"Cannot read the workspace {self._tree.root}: {error.strerror}. Put it back."
                    ) from None
                self._put(path, None)

    def _take(self, place: Place, path: str, info: os.stat_result) -> None:
        try:
            if place[1].startswith(DRAFT_PREFIX):
                pass
            elif is_dot_git(path) or (
                stat.S_ISDIR(info.st_mode) and (place[1] in CACHES or path in self._shadowed)
            ):
                self._pass_over(path)
            elif stat.S_ISDIR(info.st_mode):
                self._scan(place, path, info)
            elif stat.S_ISLNK(info.st_mode):
                self._put(path, entry_of(info, os.readlink(os.fsencode(place[1]), dir_fd=place[0])))
            else:
                self._put(path, entry_of(info, None if stat.S_ISREG(info.st_mode) else b""))
        except OSError as error:
            if error.errno not in GONE or not path:
                raise
            self._put(path, None)

    def _pass_over(self, path: str) -> None:
        if path not in self.opaque:
            self._put(path, None)
            self.opaque.add(path)

    def _scan(self, place: Place, path: str, info: os.stat_result) -> None:
        old, names = self.get(path), None
        try:
            if path.count("/") < MAX_DEPTH:
                with open_folder(place) as folder:
                    self._watch(folder, path)
                    names = os.listdir(folder)
                    if path and CACHE_TAG in names:
                        self._pass_over(path)
                        return
                    if path and not is_folder(old):
                        self._put(path, entry_of(info, b""))
                    self._compare(folder, path, names)
        except PermissionError:
            names = None
        entry = entry_of(info, None if names is None else b"")
        if path and (
            not old
            or (old.mode, old.uid, old.gid, old.content) != (entry.mode, entry.uid, entry.gid, entry.content)
        ):
            self._put(path, entry)
        for name in self.folders[path].keys() - (names or ()):
            self._put(child(path, name), None)
        if not path:
            for gone in [each for each in self.opaque if not self._tree.status(each)]:
                self._put(gone, None)

    def _compare(self, folder: int, path: str, names: list[str]) -> None:
        """The loop that every file of a full scan goes through."""
        known, lstat = self.folders[path].get, os.lstat
        for name in names:
            try:
                info = lstat(name, dir_fd=folder)
            except FileNotFoundError:
                self._put(child(path, name), None)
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
