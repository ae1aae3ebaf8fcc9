"""Carries loopback connections to the host. executor/network/streams.py describes the frames."""

from __future__ import annotations

import _socket
import os

from runner.channel import Fields, HostChannel, Reply
from runner.jobs import Jobs
from runner.loop import EventLoop

_IMAGE_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
_READ_BYTES = 256 * 1024


def install(loop: EventLoop, channel: HostChannel, jobs: Jobs) -> None:
    channel.answer("proxy", Proxy(loop, channel).start)


def _new_socket(address: str) -> _socket.socket:
    family = _socket.AF_INET6 if ":" in address else _socket.AF_INET
    return _socket.socket(family, _socket.SOCK_STREAM | _socket.SOCK_NONBLOCK)


class Proxy:
    def __init__(self, loop: EventLoop, channel: HostChannel) -> None:
        self.loop = loop
        self.channel = channel
        self._listeners: dict[int, _socket.socket] = {}
        self._connections: dict[int, Connection] = {}
        self._last_id = 0
        channel.on("stream", self._receive)
        channel.when_closed.append(self._shut_down)

    def start(self, fields: Fields, certificates: bytes) -> Reply:
        self.window: int = fields["window"]
        self._most_streams: int = fields["most_streams"]
        if certificates:
            with open(fields["bundle"], "wb") as bundle, open(_IMAGE_CERTIFICATES, "rb") as own:
                bundle.write(own.read() + certificates)
        for index, (address, port) in enumerate(fields["listen"]):
            try:
                listener = _new_socket(address)
                listener.bind((address, port))
            except OSError:
                continue  # Such as ::1 without IPv6. A client is then refused, as on the host.
            listener.listen(1024)
            self._listeners[index] = listener
        self._watch_listeners()
        return {}, b""

    def forget(self, id: int) -> None:
        del self._connections[id]
        self._watch_listeners()

    def _shut_down(self) -> None:
        """With no host left, Terraform must fail fast, so that it saves its state to a file."""
        while self._listeners:
            _, listener = self._listeners.popitem()
            self.loop.watch(listener.fileno())
            listener.close()
        for connection in list(self._connections.values()):
            connection.close()

    def _watch_listeners(self) -> None:
        """At the limit, further clients wait in the kernel's queue."""
        full = sum(id % 2 == 0 for id in self._connections) >= self._most_streams
        for listener in self._listeners.values():
            self.loop.watch(listener.fileno(), None if full else self._accept)

    def _accept(self) -> None:
        for index, listener in self._listeners.items():
            try:
                client = _socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
            except OSError:
                continue
            self._open(client, index)
            break

    def _open(self, client: _socket.socket, listener: int) -> None:
        self._last_id += 2  # The host's streams have odd ids.
        connection = self._connections[self._last_id] = Connection(self, self._last_id, client)
        connection.signal("open", listener)
        connection.watch()
        self._watch_listeners()

    def _receive(self, id: int, fields: Fields, body: bytes) -> None:
        if fields["signal"] != "dial":
            if connection := self._connections.get(id):
                connection.receive(fields["signal"], fields["number"], body)
            return
        try:
            server = _new_socket(body.decode())
        except OSError:
            self.channel.send("stream", id, {"signal": "reset", "number": 0})
            return
        self._connections[id] = Connection(self, id, server)
        self._connections[id].dial(body.decode(), fields["number"])


class Connection:
    def __init__(self, proxy: Proxy, id: int, socket: _socket.socket) -> None:
        socket.setblocking(False)
        socket.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
        self._proxy = proxy
        self._id = id
        self._socket = socket
        self._credit = proxy.window
        self._unsent = bytearray()
        self._unacknowledged = 0
        self._reading = self._writing = True
        self._host_ended = self._host_closed = False

    def signal(self, signal: str, number: int = 0, data: bytes = b"") -> None:
        if not self._host_closed:
            self._proxy.channel.send("stream", self._id, {"signal": signal, "number": number}, data)

    def dial(self, address: str, port: int) -> None:
        def connected() -> None:
            try:
                self._socket.getpeername()
                self.signal("credit", self._proxy.window)
            except OSError:
                self._reset()
            self.watch()

        self._socket.connect_ex((address, port))
        self._proxy.loop.watch(self._socket.fileno(), writable=connected)

    def receive(self, signal: str, number: int, data: bytes) -> None:
        self._credit += number
        self._host_closed |= signal == "close"
        self._host_ended |= signal in ("end", "close")
        if self._writing:
            self._unsent += data
        self._write()

    def watch(self) -> None:
        # Closing with input unread would discard the client's answer, so that input is read and dropped.
        readable = self._read if self._reading and (self._credit or self._host_closed) else None
        self._proxy.loop.watch(self._socket.fileno(), readable, self._write if self._unsent else None)
        if self._host_closed and not self._reading and not self._writing:
            self.close()

    def close(self) -> None:
        self._proxy.loop.watch(self._socket.fileno())
        self._socket.close()
        self._proxy.forget(self._id)

    def _read(self) -> None:
        try:
            data = self._socket.recv(_READ_BYTES if self._host_closed else min(self._credit, _READ_BYTES))
            self._credit -= len(data)
            self._reading = bool(data)
            self.signal("data" if data else "end", 0, data)
        except BlockingIOError:
            pass
        except OSError:
            self._reset()
        self.watch()

    def _write(self) -> None:
        try:
            if self._unsent:
                written = os.write(self._socket.fileno(), self._unsent)
                del self._unsent[:written]
                self._unacknowledged += written
            if self._unacknowledged >= self._proxy.window // 4:
                self.signal("credit", self._unacknowledged)
                self._unacknowledged = 0
            if self._writing and self._host_ended and not self._unsent:
                self._writing = False
                self._socket.shutdown(_socket.SHUT_WR)
        except BlockingIOError:
            pass
        except OSError:
            self._reset()
        self.watch()

    def _reset(self) -> None:
        self._reading = self._writing = False
        self._unsent.clear()
        self.signal("reset")
