"""Linux's file events, as hints of where to look."""

import ctypes
import errno
import os
import struct
import sys
import threading
from contextlib import suppress

from executor.paths import child

_AVAILABLE = sys.platform == "linux"
_WANTED = 0x3CE  # Written, changed in its attributes, closed, moved from or to, created, deleted.
_OVERFLOW = 0x4000
_EVENT = struct.Struct("iIII")


class Hints:
    """The paths that may have changed."""

    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._fd: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC) if _AVAILABLE else -1
        self._working = self._fd >= 0
        self._folders: dict[int, str] = {}

    def watch(self, folder: int, path: str) -> None:
        if self._working:
            # By descriptor, as a path could have become a link since it was opened.
            watch = self._libc.inotify_add_watch(self._fd, b"/proc/self/fd/%d" % folder, _WANTED)
            self._folders[watch] = path
            self._working = watch >= 0 or ctypes.get_errno() == errno.EACCES

    def take(self) -> set[str] | None:
        """The hints since the last time, or None if anything may have changed."""
        paths, complete = set(), self._working
        with suppress(BlockingIOError):
            while self._working:
                events, end = os.read(self._fd, 1 << 16), 0
                while end < len(events):
                    watch, mask, _, length = _EVENT.unpack_from(events, end)
                    end += _EVENT.size + length
                    complete &= not mask & _OVERFLOW
                    if length:
                        paths.add(
                            child(self._folders[watch], os.fsdecode(events[end - length : end].rstrip(b"\0")))
                        )
        return paths if complete else None

    def close(self) -> None:
        if self._fd >= 0:
            # The kernel takes some ten milliseconds over this.
            threading.Thread(target=os.close, args=[self._fd], daemon=True).start()
