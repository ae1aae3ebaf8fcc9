"""Serves one container's streams, each on a thread of its own."""

import itertools
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Protocol

from executor.errors import ExecutorError
from executor.network.streams import CHUNK, MOST_STREAMS, SendSignal, Stream
from executor.network.target import Target, is_loopback

if TYPE_CHECKING:
    from executor.network.link import Link

_CLOSING_SECONDS = 1


class Connector(Protocol):
    def allows(self, target: Target) -> bool:
        """Whether `connect` would go ahead. Nothing is recorded."""

    def connect(self, target: Target, scheme: str) -> "Link":
        """Judge, record and connect. Raises Refused or OSError."""


class Relay:
    """The runner's first listener is the proxy; each further one stands for one of `ports` on the host."""

    def __init__(self, send: SendSignal, judge: Connector, ports: Sequence[Target] = ()) -> None:
        self._send = send
        self._judge = judge
        self._ports = ports
        self._streams: dict[int, Stream] = {}
        self._threads: dict[int, threading.Thread] = {}
        self._dial_ids = itertools.count(1, 2)

    def deliver(self, stream_id: int, signal: str, number: int, data: bytes) -> None:
        """Take an untrusted frame from the runner, without blocking."""
        if stream := self._streams.get(stream_id):
            stream.deliver(signal, number, data)
        elif signal == "open" and self._has_room(stream_id) and 0 <= number <= len(self._ports):
            stream = self._streams[stream_id] = Stream(stream_id, self._signal)
            thread = threading.Thread(target=self._serve, args=(stream, number), daemon=True)
            self._threads[stream_id] = thread
            thread.start()

    def close(self) -> None:
        """End every connection, and give each a moment to record its end."""
        threads = list(self._threads.values())
        for stream in list(self._streams.values()):
            stream.abort()
        deadline = time.monotonic() + _CLOSING_SECONDS
        for thread in threads:
            thread.join(deadline - time.monotonic())

    def publish(self, client: socket.socket, port: int) -> None:
        """Carry a connection from the host to a server in the container. Raises OSError if there is none."""

        def pass_up() -> None:
            with suppress(OSError):
                while data := client.recv(CHUNK):
                    server.write(data)
                server.end()

        with closing(self._dial(Target("localhost", port))) as server:
            threading.Thread(target=pass_up, daemon=True).start()
            try:
                while data := server.read():
                    client.sendall(data)
            finally:
                client.shutdown(socket.SHUT_RDWR)

    def _has_room(self, stream_id: int) -> bool:
        return stream_id % 2 == 0 and len(self._threads) < MOST_STREAMS

    def _serve(self, stream: Stream, listener: int) -> None:
        from executor.network.proxy import serve_port, serve_proxy

        def connect(target: Target, scheme: str) -> "Stream | Link":
            if not listener and is_loopback(target.host) and not self._judge.allows(target):
                with suppress(OSError):
                    server = self._dial(target)
                    stream.on_break(server.abort)
                    return server
            link = self._judge.connect(target, scheme)
            link.abandoned = lambda: stream.ended
            stream.on_break(link.abort)
            return link

        # An unwritable transcript is reported by the call; here it only ends the stream.
        with suppress(ExecutorError):
            try:
                if listener:
                    serve_port(stream, self._ports[listener - 1], connect)
                else:
                    serve_proxy(stream, connect)
            finally:
                del self._threads[stream.id]
                stream.close()

    def _dial(self, target: Target) -> Stream:
        """Reach a server on the container's own loopback. Raises OSError if there is none."""
        for address in ("127.0.0.1", "::1") if target.host == "localhost" else (target.host,):
            server = Stream(next(self._dial_ids), self._signal, credit=0)
            self._streams[server.id] = server
            self._send(server.id, "dial", target.port, address.encode())
            with suppress(OSError):
                server.wait_until_writable()
                return server
            server.close()
        raise ConnectionRefusedError(f"nothing listens on {target} in the sandbox")

    def _signal(self, stream_id: int, signal: str, number: int, data: bytes) -> None:
        if signal == "close":
            del self._streams[stream_id]
        self._send(stream_id, signal, number, data)
