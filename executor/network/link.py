"""Connections from the host to a server, directly or through the host's own upstream proxy."""

import base64
import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from executor.network.streams import CHUNK
from executor.network.target import Target, is_loopback

_CONNECT_SECONDS = 15
_KEPT_BYTES = 1 << 16
# How long a silent server is waited for once its client has stopped sending, and so has probably gone.
LINGER_SECONDS = 30

_Argument = TypeVar("_Argument")
_Result = TypeVar("_Result")


class Upstream(Struct, frozen=True):
    target: Target
    headers: list[tuple[bytes, bytes]]
    """Its credentials, which never enter the container."""


def upstream_for(target: Target, scheme: str) -> Upstream | None:
    """The proxy that `https_proxy`, `http_proxy` and `no_proxy` give this target."""
    variable = f"{scheme}_proxy"
    url = os.environ.get(variable, os.environ.get(variable.upper()))
    if not url:
        return None
    from urllib import request

    if request.proxy_bypass(str(target)):
        return None
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        proxy = Target(parts.hostname or "", parts.port or 80)
        if parts.scheme != "http" or not proxy.host:
            raise ValueError
    except ValueError:
        raise OSError(f"the host's {variable} must have the form http://[USER:PASSWORD@]HOST:PORT") from None
    if is_loopback(target.host) and not is_loopback(proxy.host):
        return None  # Another machine's loopback is not the one that the policy lists.
    login = base64.b64encode(f"{unquote(parts.username or '')}:{unquote(parts.password or '')}".encode())
    return Upstream(proxy, [(b"Proxy-Authorization", b"Basic " + login)] if parts.username else [])


def resolve(target: Target) -> list[str]:
    found = socket.getaddrinfo(target.host, target.port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


class Link:
    """A connection that counts its bytes. `abandoned` says whether its client has stopped sending."""

    def __init__(
        self, peer: Target, upstream: Upstream | None, closed: Callable[[int, int, bytes], None]
    ) -> None:
        self.upstream = upstream
        self.abandoned: Callable[[], bool] = lambda: True
        self.before_write: Callable[[], None] = lambda: None
        self.awaits_answer = False
        self.last_active = time.monotonic()
        self._socket = socket.create_connection((peer.host, peer.port), _CONNECT_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.settimeout(LINGER_SECONDS)
        self._closed = closed
        self._sent = self._received = 0
        self._start = b""

    def read(self) -> bytes:
        data = self._patiently(self._socket.recv, CHUNK)
        self._received += len(data)
        self.awaits_answer, self.last_active = False, time.monotonic()
        return data

    def write(self, data: bytes) -> None:
        self.before_write()
        self._start += data[: _KEPT_BYTES - len(self._start)]
        while data:
            sent = self._patiently(self._socket.send, data)
            self._sent += sent
            data = data[sent:]

    def end(self) -> None:
        self._socket.shutdown(socket.SHUT_WR)

    def abort(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.awaits_answer = False
        self._socket.close()
        self._closed(self._sent, self._received, self._start)

    def _patiently(self, operation: Callable[[_Argument], _Result], argument: _Argument) -> _Result:
        while True:
            try:
                return operation(argument)
            except TimeoutError as error:
                if error.errno or self.abandoned():
                    raise
