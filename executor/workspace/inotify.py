"""Linux's file events, as hints of where to look."""

import ctypes
import errno
import os
import struct
import sys
import threading
from collections.abc import Callable

from executor.workspace.entry import child

_AVAILABLE = sys.platform == "linux"
_MODIFY, _ATTRIB, _CLOSE_WRITE = 0x2, 0x4, 0x8
_MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x40, 0x80, 0x100, 0x200
_OVERFLOW, _IGNORED = 0x4000, 0x8000
_DISPLACED = _MOVED_FROM | _MOVED_TO | _DELETE
_WANTED = _MODIFY | _ATTRIB | _CLOSE_WRITE | _CREATE | _DISPLACED
_EVENT = struct.Struct("iIII")


class Hints:
    """The paths that may have changed. Safe to use from several threads."""

    def __init__(self, on_displaced: Callable[[str | None], None]) -> None:
        """`on_displaced` hears of each name that is removed or replaced, and of None if events were lost."""
        self._on_displaced = on_displaced
        self._libc = ctypes.CDLL(None, use_errno=True)
        self.fd: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if _AVAILABLE else -1
        self.working = self.fd >= 0
        """False without inotify, and once it has run out of watches."""
        self._folders: dict[int, str] = {}
        self._paths: set[str] = set()
        self._complete = True
        self._lock = threading.Lock()

    def watch(self, folder: int, path: str) -> None:
        if not self.working:
            return
        with self._lock:
            # By descriptor, as a path could have become a link since it was opened.
            watch = self._libc.inotify_add_watch(self.fd, b"/proc/self/fd/%d" % folder, _WANTED)
            if watch >= 0:
                self._folders[watch] = path
            elif ctypes.get_errno() != errno.EACCES:
                self.working = False

    def take(self) -> set[str] | None:
        """The hints since the last time, or None if anything may have changed."""
        self.collect()
        with self._lock:
            paths = self._paths if self.working and self._complete else None
            self._paths, self._complete = set(), True
        return paths

    def collect(self) -> None:
        if not self.working:
            self._on_displaced(None)
            return
        with self._lock:
            try:
                while True:
                    self._parse(os.read(self.fd, 1 << 16))
            except BlockingIOError:
                pass

    def _parse(self, events: bytes) -> None:
        end = 0
        while end < len(events):
            watch, mask, _, length = _EVENT.unpack_from(events, end)
            end += _EVENT.size + length
            if mask & _OVERFLOW:
                self._complete = False
                self._on_displaced(None)
            elif mask & _IGNORED:
                self._folders.pop(watch, None)
            elif (folder := self._folders.get(watch)) is not None:
                name = os.fsdecode(events[end - length : end].rstrip(b"\0"))
                path = child(folder, name) if name else folder
                self._paths.add(path)
                if mask & _DISPLACED:
                    self._on_displaced(path)

    def close(self) -> None:
        if self.fd >= 0:
            # The kernel takes some ten milliseconds over this.
            threading.Thread(target=os.close, args=[self.fd], daemon=True).start()
