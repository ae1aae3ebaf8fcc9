"""The container's connections, carried over the channel. sandbox-image/runner/proxy.py is the other end.

Each frame names a stream and a signal:

| Signal   | From   | Meaning                                                                   |
|----------|--------|---------------------------------------------------------------------------|
| `open`   | runner | A client connected; the number says to which listener                     |
| `dial`   | host   | Connect to this port on the container's loopback; answered by `credit`    |
| `data`   | both   | Bytes, never more than the receiver has room for                          |
| `credit` | both   | The receiver has room for this many more bytes                            |
| `end`    | both   | No more data in this direction                                            |
| `reset`  | runner | The client is gone                                                        |
| `close`  | host   | The stream's last frame                                                   |
"""

import threading
from collections.abc import Callable

WINDOW = 512 * 1024
"""Unread bytes allowed in each direction. It bounds memory, and the queue that other calls wait behind."""
CHUNK = 256 * 1024
MOST_STREAMS = 128

SendSignal = Callable[[int, str, int, bytes], None]
"""Takes the stream's id, the signal, its number and its data."""


class Stream:
    """One connection. One thread may read while another writes."""

    def __init__(self, stream_id: int, send: SendSignal, credit: int = WINDOW) -> None:
        self.id = stream_id
        self.ended = False
        self._send = send
        self._changed = threading.Condition()
        self._received = bytearray()
        self._unacknowledged = 0
        self._credit = credit
        self._broken = False
        self._on_break: Callable[[], None] | None = None

    def deliver(self, signal: str, number: int, data: bytes) -> None:
        """Take a frame from the runner, without blocking. Any frame but a valid one breaks the stream."""
        with self._changed:
            if signal == "data" and len(self._received) + len(data) <= WINDOW:
                self._received += data
            elif signal == "credit" and 0 < number <= WINDOW - self._credit:
                self._credit += number
            elif signal == "end":
                self.ended = True
            else:
                self.abort()
            self._changed.notify_all()

    def abort(self) -> None:
        with self._changed:
            self._broken = self.ended = True
            self._changed.notify_all()
            if self._on_break:
                self._on_break()

    def on_break(self, callback: Callable[[], None]) -> None:
        """Have whatever waits on this stream's behalf woken when it breaks."""
        with self._changed:
            self._on_break = callback
            if self._broken:
                callback()

    def wait_until_writable(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._credit or self._broken)
            if self._broken:
                raise BrokenPipeError("the connection in the container is gone")

    def read(self) -> bytes:
        with self._changed:
            self._changed.wait_for(lambda: self._received or self.ended)
            if self._broken and not self._received:
                raise ConnectionResetError("the connection in the container is gone")
            data = bytes(self._received)
            self._received.clear()
        self._unacknowledged += len(data)
        if self._unacknowledged >= WINDOW // 4:
            self._send(self.id, "credit", self._unacknowledged, b"")
            self._unacknowledged = 0
        return data

    def write(self, data: bytes) -> None:
        while data:
            self.wait_until_writable()
            with self._changed:
                size = min(len(data), self._credit, CHUNK)
                self._credit -= size
            self._send(self.id, "data", 0, data[:size])
            data = data[size:]

    def end(self) -> None:
        self._send(self.id, "end", 0, b"")

    def close(self) -> None:
        self.abort()
        self._send(self.id, "close", 0, b"")
