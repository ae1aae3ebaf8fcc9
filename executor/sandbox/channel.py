"""The host's end of the frames to and from a runner. All that arrives is bounded and untrusted."""

import itertools
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import msgspec

from executor.sandbox.types import ContainerLost

Fields = dict[str, Any]
Handler = Callable[[int, Fields, bytes], None]

MAX_BODY_BYTES = 64 << 20
_MAX_FIELDS_BYTES = 32 << 20  # 2 MiB of arguments, escaped, for a script and its interpreter.
_PATIENCE_SECONDS = 60
_FRAME = struct.Struct("!III")  # An id, then the lengths of the JSON fields and of the raw body.
_ENGINE_FRAME = struct.Struct("!BxxxI")  # The engine wraps the container's output: its stream, its length.
_STDOUT = 1
_READ_BYTES = 1 << 16
_decode_fields = msgspec.json.Decoder(Fields).decode


class RunnerError(OSError):
    """An operation failed in the container."""


class Channel:
    def __init__(
        self, stdio: socket.socket, shortcut: socket.socket | None = None, otherwise: Handler | None = None
    ) -> None:
        """`otherwise` gets the frames that nobody here handles or waits for."""
        self._otherwise = otherwise
        self.lost = ""
        """Why the channel is closed. Empty while it is open."""
        self.ids = itertools.count(1)
        self._stdio, self._shortcut = stdio, shortcut
        self._socket = shortcut or stdio
        self._sending = threading.Lock()
        self._handlers: dict[str, Handler] = {"reply": self._deliver_reply, "ready": self._deliver_reply}
        self._waiting: dict[int, SimpleQueue[tuple[Fields, bytes] | None]] = {}
        self._when_lost: list[Callable[[], object]] = []
        self._complaint = b""
        stdio.settimeout(None)
        self._socket.settimeout(None)
        self._socket.setsockopt(
            socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", _PATIENCE_SECONDS, 0)
        )
        self._reader = threading.Thread(target=self._read, name="executor-channel", daemon=True)
        self._reader.start()

    def on(self, op: str, handler: Handler) -> None:
        """Handlers run on the reading thread, so none may wait for the runner."""
        self._handlers[op] = handler

    def when_lost(self, callback: Callable[[], object]) -> None:
        self._when_lost.append(callback)

    def send(self, op: str, id: int, fields: Fields, body: bytes = b"") -> None:
        """A frame for a closed channel is dropped; whoever waits for its answer is told."""
        encoded = msgspec.json.encode({"op": op, **fields})
        with self._sending:
            try:
                self._socket.sendall(_FRAME.pack(id, len(encoded), len(body)) + encoded + body)
            except OSError:
                self.close("it stopped taking requests")
            except BaseException:
                self.close("a request to it was interrupted")  # Half a frame may have gone out.
                raise

    def request(self, op: str, body: bytes = b"", **fields: Any) -> tuple[Fields, bytes]:
        return self.submit(op, body, **fields)(_PATIENCE_SECONDS)

    def submit(self, op: str, body: bytes = b"", **fields: Any) -> Callable[[float], tuple[Fields, bytes]]:
        """Send a request. Returns what waits for its reply, for so many seconds."""
        id = next(self.ids)
        replies = self._waiting[id] = SimpleQueue()
        self.send(op, id, fields, body)

        def wait(seconds: float) -> tuple[Fields, bytes]:
            try:
                reply = None if self.lost else replies.get(timeout=seconds)
            except Empty:
                self.close("it stopped answering")
                reply = None
            if reply is None:
                raise self.error()
            if "error" in reply[0]:
                raise RunnerError(reply[0].get("errno"), reply[0]["error"])
            return reply

        return wait

    def error(self) -> ContainerLost:
        return ContainerLost(f"The container is gone: {self.lost}.")

    def close(self, reason: str) -> None:
        self.lost = self.lost or reason
        for each in {self._socket, self._stdio}:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def join(self) -> None:
        """Wait until no handler can run any more."""
        self._reader.join()
        with self._sending:
            self._socket.close()
            self._stdio.close()

    def _deliver_reply(self, id: int, fields: Fields, body: bytes) -> None:
        if replies := self._waiting.pop(id, None):
            replies.put((fields, body))
        elif self._otherwise:
            self._otherwise(id, fields, body)

    def _read(self) -> None:
        try:
            for id, fields, body in self._frames():
                is_handled = fields["op"] in self._handlers
                handler = (
                    self._otherwise if self._otherwise and not is_handled else self._handlers[fields["op"]]
                )
                handler(id, fields, body)
            last_words = self._complaint.decode(errors="replace").strip().rpartition("\n")[2]
            self.close(f"it reported {last_words}" if last_words else "it was killed, or the engine stopped")
        except OSError:
            self.close("the connection to the engine broke")
        except Exception as error:
            self.close(f"it sent a malformed frame ({type(error).__name__}: {str(error)[:200]})")
        for replies in list(self._waiting.values()):
            replies.put(None)
        for callback in self._when_lost:
            callback()

    def _frames(self) -> Iterator[tuple[int, Fields, bytes]]:
        received = bytearray()
        for chunk in self._output():
            received += chunk
            while len(received) >= _FRAME.size:
                id, fields_length, body_length = _FRAME.unpack_from(received)
                if fields_length > _MAX_FIELDS_BYTES or body_length > MAX_BODY_BYTES:
                    raise ValueError("too large")
                body_start = _FRAME.size + fields_length
                end = body_start + body_length
                if len(received) < end:
                    break
                yield id, _decode_fields(received[_FRAME.size : body_start]), bytes(received[body_start:end])
                del received[:end]

    def _output(self) -> Iterator[bytes]:
        with suppress(ConnectionResetError):
            while self._shortcut and (chunk := self._shortcut.recv(_READ_BYTES)):
                yield chunk
        # After a shortcut, this holds only the runner's last words.
        with open(self._stdio.fileno(), "rb", buffering=_READ_BYTES, closefd=False) as stream:
            while len(header := stream.read(_ENGINE_FRAME.size)) == _ENGINE_FRAME.size:
                source, length = _ENGINE_FRAME.unpack(header)
                chunk = stream.read(min(length, MAX_BODY_BYTES))
                if source == _STDOUT:
                    yield chunk
                else:
                    self._complaint = (self._complaint + chunk)[-2000:]
