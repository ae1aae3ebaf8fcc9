"""Frames to and from the host: an id and two lengths, a JSON object naming the `op`, then raw bytes."""

from __future__ import annotations

import _socket
import json
import os
import struct
from collections.abc import Callable

from runner.loop import Callback, EventLoop, Outbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Fields = dict[str, "Any"]
Reply = tuple[Fields, bytes]
Handler = Callable[[int, Fields, bytes], None]

_HEADER = struct.Struct("!III")
_READ_BYTES = 1 << 16
_SHORTCUT = "/opt/executor/shortcut/socket"


def text(raw: bytes) -> str:
    """Bytes as valid Unicode, which is all that the host accepts."""
    return raw.decode(errors="backslashreplace")


class HostChannel:
    def __init__(self, loop: EventLoop) -> None:
        self.closed = False
        self.when_closed: list[Callback] = []
        """Run once the controller has gone. Nothing that waits for its answer will get one."""
        self.has_changes: Callable[[], bool] = lambda: False
        self._loop = loop
        self._handlers: dict[str, Handler] = {}
        self._received = bytearray()
        shortcut = _socket.socket(_socket.AF_UNIX)
        direct = shortcut.connect_ex(_SHORTCUT) == 0
        self._input = shortcut.detach() if direct else 0
        self._outbox = Outbox(loop, os.dup(self._input) if direct else 1)
        loop.watch(0, self._close)  # With a shortcut, all that comes on stdin is its end.
        loop.watch(self._input, self._receive)
        self.send("ready", 0, {})

    def send(self, op: str, id: int, fields: Fields, body: bytes = b"") -> None:
        # Said ahead of each result, so that a call that changes nothing needs no further request.
        if op in ("exit", "reply") and self.has_changes():
            self.send("changed", 0, {})
        fields["op"] = op
        encoded = json.dumps(fields).encode()
        self._outbox.write(_HEADER.pack(id, len(encoded), len(body)) + encoded + body)

    def on(self, op: str, handler: Handler) -> None:
        self._handlers[op] = handler

    def answer(self, op: str, operation: Callable[[Fields, bytes], Reply]) -> None:
        """Serve requests for `op`. An OSError goes to the host as the reply."""

        def handle(id: int, fields: Fields, body: bytes) -> None:
            try:
                reply = operation(fields, body)
            except OSError as error:
                reply = {"errno": error.errno or 0, "error": error.strerror or str(error)}, b""
            self.send("reply", id, *reply)

        self.on(op, handle)

    def _close(self) -> None:
        self._loop.watch(0)
        self._loop.watch(self._input)
        self.closed = True
        for callback in self.when_closed:
            callback()

    def _receive(self) -> None:
        try:
            data = os.read(self._input, _READ_BYTES)
        except ConnectionError:
            data = b""
        if not data:
            self._close()
            return
        received = self._received
        received += data
        while len(received) >= _HEADER.size:
            id, fields_length, body_length = _HEADER.unpack_from(received)
            body_start = _HEADER.size + fields_length
            end = body_start + body_length
            if len(received) < end:
                return
            fields = json.loads(received[_HEADER.size : body_start].decode())
            body = bytes(received[body_start:end])
            del received[:end]
            self._handlers[fields["op"]](id, fields, body)
