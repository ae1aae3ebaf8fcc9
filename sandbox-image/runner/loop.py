"""A small event loop. asyncio would take longer to import than the rest of the runner takes to start."""

from __future__ import annotations

import os
import select
import time
from collections.abc import Callable

Callback = Callable[[], object]


class EventLoop:
    def __init__(self) -> None:
        self._epoll = select.epoll()
        self._watched: dict[int, tuple[Callback | None, Callback | None]] = {}
        self._timers: list[tuple[float, Callback]] = []

    def watch(self, fd: int, readable: Callback | None = None, writable: Callback | None = None) -> None:
        """Replace the callbacks for `fd`; with none, stop watching it. A callback may fire in vain."""
        mask = (select.EPOLLIN if readable else 0) | (select.EPOLLOUT if writable else 0)
        if mask:
            (self._epoll.modify if fd in self._watched else self._epoll.register)(fd, mask)
            self._watched[fd] = readable, writable
        elif self._watched.pop(fd, None):
            self._epoll.unregister(fd)

    def later(self, seconds: float, callback: Callback) -> None:
        self._timers.append((time.monotonic() + seconds, callback))
        self._timers.sort(key=lambda timer: timer[0])

    def run(self) -> None:
        while True:
            wait = max(0, self._timers[0][0] - time.monotonic()) if self._timers else -1
            for fd, events in self._epoll.poll(wait, 64):
                # Looked up each time, since a callback may close this descriptor or another.
                if events & ~select.EPOLLOUT and (readable := self._watched.get(fd, (None, None))[0]):
                    readable()
                if events & ~select.EPOLLIN and (writable := self._watched.get(fd, (None, None))[1]):
                    writable()
            while self._timers and self._timers[0][0] <= time.monotonic():
                self._timers.pop(0)[1]()


class Outbox:
    """Writes to a descriptor without ever blocking the loop."""

    def __init__(self, loop: EventLoop, fd: int) -> None:
        os.set_blocking(fd, False)
        self._loop = loop
        self._fd = fd
        self._unsent = bytearray()
        self._when_sent: Callback | None = None

    def write(self, data: bytes, then: Callback | None = None) -> None:
        """Queue `data`. `then` runs once it is written, or once the reader has gone."""
        self._unsent += data
        self._when_sent = then
        self._flush()

    def _flush(self) -> None:
        try:
            del self._unsent[: os.write(self._fd, self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()
        self._loop.watch(self._fd, writable=self._flush if self._unsent else None)
        if self._when_sent and not self._unsent:
            self._when_sent()
