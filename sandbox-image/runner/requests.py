"""Hands a thin command's request to the host. It writes, shuts its half of the socket, then reads."""

from __future__ import annotations

import _socket
import os
import struct

from runner.channel import Fields, HostChannel
from runner.jobs import Jobs
from runner.loop import EventLoop, Outbox

_ADDRESS = "\0executor"
_MAX_BYTES = 1 << 20
_MAX_OPEN = 32


class Requests:
    def __init__(self, loop: EventLoop, channel: HostChannel, jobs: Jobs) -> None:
        self._loop = loop
        self._channel = channel
        self._jobs = jobs
        self._open: set[int] = set()
        self._listener = _socket.socket(_socket.AF_UNIX)
        self._listener.bind(_ADDRESS)
        self._listener.listen()
        loop.watch(self._listener.fileno(), self._accept)
        channel.on("response", self._respond)

    def _accept(self) -> None:
        client = _socket.socket(fileno=self._listener._accept()[0])  # type: ignore[attr-defined]
        pid = struct.unpack("3i", client.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12))[0]
        job = self._jobs.owner(pid)
        if job is None or len(self._open) >= _MAX_OPEN:
            client.close()
            return
        client.setblocking(False)
        fd, request = client.detach(), bytearray()
        self._open.add(fd)
        self._loop.watch(fd, lambda: self._read(fd, job.id, request))

    def _read(self, fd: int, job: int, request: bytearray) -> None:
        try:
            data = os.read(fd, 1 << 16)
        except BlockingIOError:
            return
        except OSError:
            self._close(fd)
            return
        request += data
        if len(request) > _MAX_BYTES:
            self._close(fd)
        elif not data:
            self._loop.watch(fd)
            self._channel.send("request", fd, {"job": job}, bytes(request))

    def _respond(self, fd: int, fields: Fields, body: bytes) -> None:
        Outbox(self._loop, fd).write(body, then=lambda: self._close(fd))

    def _close(self, fd: int) -> None:
        self._loop.watch(fd)
        self._open.remove(fd)
        os.close(fd)
