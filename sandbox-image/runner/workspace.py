"""The run's copy of the workspace. executor/workspace/volume.py makes these requests and describes them."""

from __future__ import annotations

import json
import os
import stat

from runner.channel import Fields, HostChannel, Reply
from runner.folders import Cursor, remove
from runner.watcher import MOVED_AWAY, REPLACED, WRITTEN, Watcher

Stamp = list[int]
_LIST = stat.S_IRUSR | stat.S_IXUSR
_DRAFT = ".executor-draft"


def _stamp(info: os.stat_result) -> Stamp:
    return [-info.st_ino, info.st_mode] if stat.S_ISDIR(info.st_mode) else [info.st_ino, info.st_ctime_ns]


class MountedCopy:
    def __init__(self, channel: HostChannel) -> None:
        self._channel = channel
        self._watcher: Watcher | None = None
        self._found: dict[str, list[object]] = {}
        channel.answer("verify", self._verify)
        channel.answer("put", self._put)
        channel.answer("watch", self._watch)
        channel.answer("collect", self._collect)
        channel.answer("fetch", self._fetch)

    def _verify(self, fields: Fields, body: bytes) -> Reply:
        self._stamps: dict[str, dict[str, Stamp]] = json.loads(body)
        self._limits, self._found = fields, {}
        os.chmod("/workspace", fields["mode"])
        with Cursor(stat.S_IRWXU) as cursor:
            self._clean(cursor, "")
        return {}, json.dumps(list(self._found)).encode()

    def _clean(self, cursor: Cursor, path: str) -> None:
        """Remove all that is not as the host left it."""
        fd, known, prefix = cursor.open(path), self._stamps.setdefault(path, {}), f"{path}/" if path else ""
        names = os.listdir(fd)
        for name in names:
            stamp = _stamp(os.lstat(name, dir_fd=fd))
            if stamp != known.get(name):
                remove(fd, name)
                self._forget(prefix + name)
            elif stamp[0] < 0:
                self._clean(cursor, prefix + name)
        for name in known.keys() - names:
            self._forget(prefix + name)

    def _forget(self, path: str, moved: bool = False) -> None:
        folder, _, name = path.rpartition("/")
        for inner in list(self._stamps.get(path, ())):
            self._forget(f"{path}/{inner}", moved)
        self._stamps.pop(path, None)
        if self._stamps[folder].pop(name, None):
            self._found[path] = [path, 0, moved]

    def _put(self, fields: Fields, body: bytes) -> Reply:
        at, stamps = fields["listing"], []
        with Cursor(stat.S_IRWXU) as cursor:
            for path, mode, mtime, offset, length, last in json.loads(body[:at]):
                folder, _, name = path.rpartition("/")
                data, at, stamp = body[at : at + length], at + length, None
                try:  # noqa: SIM105  (contextlib is slow to import)
                    stamp = self._place(cursor.open(folder), name, mode, mtime, offset, data, last)
                except (FileNotFoundError, NotADirectoryError):
                    pass  # Its folder is gone, as the next report says.
                if folder in self._stamps and last:
                    if not stamp or stamp[0] > 0:
                        self._forget(path)
                    else:
                        self._stamps.setdefault(path, {})
                    if stamp:
                        self._stamps[folder][name] = stamp
                if self._watcher and stamp and stamp[0] < 0 and stamp[1] & 0o700:
                    self._watcher.watch(cursor.open(path), path)
                elif self._watcher and stamp:
                    self._watcher.read()
                    self._watcher.events[path] = self._watcher.events.get(path, 0) & WRITTEN
                stamps.append(stamp)
        return {"stamps": stamps}, b""

    def _place(
        self, fd: int, name: str, mode: int, mtime: int, offset: int, data: bytes, last: bool
    ) -> Stamp | None:
        if not mode:
            remove(fd, name)
            return None
        if stat.S_ISDIR(mode):
            try:
                os.mkdir(name, dir_fd=fd)
            except FileExistsError:
                if not stat.S_ISDIR(os.lstat(name, dir_fd=fd).st_mode):
                    os.unlink(name, dir_fd=fd)
                    os.mkdir(name, dir_fd=fd)
            os.chmod(name, mode, dir_fd=fd)
            return _stamp(os.lstat(name, dir_fd=fd))
        # Until commands run, nobody sees half a file.
        draft = _DRAFT if self._watcher else name
        if not offset:
            remove(fd, draft)
        if stat.S_ISLNK(mode):
            os.symlink(data, draft, dir_fd=fd)
        else:
            file = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=fd)
            try:
                if len(data) > 1 << 16 and not data.strip(b"\0"):
                    os.ftruncate(file, offset + len(data))
                    data = b""
                while data:
                    written = os.pwrite(file, data, offset)
                    data, offset = data[written:], offset + written
                if not last:
                    return None
                os.fchmod(file, mode)
                os.utime(file, ns=(mtime, mtime))
            except OSError:
                remove(fd, draft)
                raise
            finally:
                os.close(file)
        if draft != name:
            try:
                os.rename(draft, name, src_dir_fd=fd, dst_dir_fd=fd)
            except IsADirectoryError:
                remove(fd, name)
                os.rename(draft, name, src_dir_fd=fd, dst_dir_fd=fd)
        return _stamp(os.lstat(name, dir_fd=fd))

    def _watch(self, fields: Fields, body: bytes) -> Reply:
        self._watcher = watcher = Watcher()
        with Cursor(_LIST) as cursor:
            for path in self._stamps:
                watcher.watch(cursor.open(path), path)
        self._channel.has_changes = lambda: watcher.read() or bool(watcher.events)
        return {}, b""

    def _collect(self, fields: Fields, body: bytes) -> Reply:
        assert self._watcher
        if self._watcher.read() and fields["if_quiet"]:
            return {}, b"[]"
        self._events, self._watcher.events, self._found = self._watcher.events, {}, {}
        self._in_full, self._listed = fields["in_full"] or "" in self._events, set[str]()
        with Cursor(_LIST) as cursor:
            for path in sorted(self._events.keys() - {""}):
                folder, _, name = path.rpartition("/")
                try:
                    if folder in self._stamps and folder not in self._listed:
                        self._visit(cursor, cursor.open(folder), folder, name, deep=False)
                except (FileNotFoundError, NotADirectoryError):
                    pass  # A job has just removed it, which the next events say.
            if self._in_full:
                self._list(cursor, "", os.listdir(cursor.open("")))
        return {}, json.dumps(list(self._found.values())).encode()

    def _list(self, cursor: Cursor, path: str, names: list[str]) -> None:
        self._listed.add(path)
        fd = cursor.open(path)
        for name in self._stamps[path].keys() | names:
            try:
                self._visit(cursor, fd, path, name, deep=True)
            except (FileNotFoundError, NotADirectoryError):
                continue

    def _visit(self, cursor: Cursor, fd: int, folder: str, name: str, deep: bool) -> None:
        assert self._watcher
        path, old = f"{folder}/{name}" if folder else name, self._stamps[folder].get(name)
        events, doubt = self._events.get(path, 0), "" in self._events
        moved = doubt or bool(events & MOVED_AWAY)
        try:
            info = os.lstat(name, dir_fd=fd)
        except FileNotFoundError:
            info = None
        if not info or stat.S_IFMT(info.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
            self._forget(path, moved)
            return
        stamp, target, names = _stamp(info), "", None
        if stat.S_ISDIR(info.st_mode):
            new = not old or old[0] >= 0
            if path in self._limits["shadowed"] or (new and name in self._limits["caches"]):
                return
            if (new or deep or events & REPLACED) and path.count("/") < self._limits["depth"]:
                self._watcher.watch(inner := cursor.open(path), path)
                names = os.listdir(inner)
                cursor.open(folder)
                # A tag cannot take a folder of the user's out of sight.
                if new and "CACHEDIR.TAG" in names:
                    return
            self._stamps.setdefault(path, {})
        elif stamp == old and not (events & WRITTEN and path not in self._found):
            return
        else:
            self._forget(path, moved)
            # No event tells of a file's other names.
            self._in_full |= info.st_nlink > 1
            target = os.readlink(name, dir_fd=fd) if stat.S_ISLNK(info.st_mode) else ""
        if stamp != old or stamp[0] > 0:
            self._stamps[folder][name] = stamp
            replaced = not old or old[0] != stamp[0] or events & REPLACED
            how = (
                "replaced"
                if replaced
                else "written"
                if doubt or events & WRITTEN or not events
                else "touched"
            )
            self._found[path] = [
                path,
                info.st_mode,
                False,
                stamp,
                info.st_size,
                info.st_mtime_ns,
                target,
                how,
            ]
        if names is not None:
            self._list(cursor, path, names)

    def _fetch(self, fields: Fields, body: bytes) -> Reply:
        pieces = []
        with Cursor(_LIST) as cursor:
            for path, offset, length in json.loads(body):
                folder, _, name = path.rpartition("/")
                try:
                    pieces.append(self._read(cursor.open(folder), folder, name, offset, length))
                except OSError:
                    pieces.append(b"")
        return {"lengths": list(map(len, pieces))}, b"".join(pieces)

    def _read(self, fd: int, folder: str, name: str, offset: int, length: int) -> bytes:
        mode = os.lstat(name, dir_fd=fd).st_mode
        locked = stat.S_ISREG(mode) and not mode & stat.S_IRUSR
        if locked:
            os.chmod(name, mode | stat.S_IRUSR, dir_fd=fd)
        file = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=fd)
        try:
            if locked:
                os.fchmod(file, mode)
                self._stamps[folder][name] = _stamp(os.fstat(file))
            return os.pread(file, length, offset)
        finally:
            os.close(file)
