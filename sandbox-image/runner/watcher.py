"""What commands have done in the copy, as far as inotify tells."""

from __future__ import annotations

import os
import struct

from runner.kernel import libc

WRITTEN, MOVED_AWAY, REPLACED = 0x2 | 0x8, 0x40, 0x80 | 0x100 | 0x200
_ATTRIBUTES, _OVERFLOW = 0x4, 0x4000
_EVENT = struct.Struct("iIII")


class Watcher:
    def __init__(self) -> None:
        self._fd = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._folders: dict[int, str] = {}
        self.events: dict[str, int] = {}
        """The kinds of event at each path. One at "" means that anything may have changed."""
        self._working = self._fd >= 0

    def watch(self, folder: int, path: str) -> None:
        wanted = WRITTEN | MOVED_AWAY | REPLACED | _ATTRIBUTES
        watch = libc.inotify_add_watch(self._fd, b"/proc/self/fd/%d" % folder, wanted)
        self._folders[watch] = f"{path}/" if path else ""
        self._working &= watch >= 0

    def read(self) -> bool:
        """Take in new events, and say whether there were any."""
        events, data = self.events, b""
        if not self._working:
            events[""] = REPLACED
            return True
        try:
            while True:
                data, end = os.read(self._fd, 1 << 16), 0
                while end < len(data):
                    watch, mask, _, length = _EVENT.unpack_from(data, end)
                    end += _EVENT.size + length
                    if mask & _OVERFLOW:
                        events[""] = REPLACED
                    elif length:
                        path = self._folders[watch] + os.fsdecode(data[end - length : end].rstrip(b"\0"))
                        events[path] = events.get(path, 0) | mask
        except BlockingIOError:
            return bool(data)
