"""The HTTP proxy that a client in the container talks to. Every request gets a connection of its own."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from http import HTTPStatus

import h11

from executor.network.link import Link, Upstream
from executor.network.streams import Stream
from executor.network.target import Refused, Target, parse_authority, parse_url

End = Stream | Link
Connect = Callable[[Target, str], End]
"""Takes a target and a scheme. Raises Refused, or OSError if the target cannot be reached."""

_HOP_BY_HOP = (b"connection", b"expect", b"host", b"keep-alive", b"te", b"upgrade")


class _Peer:
    """One side of an HTTP conversation."""

    def __init__(self, end: End, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.end = end
        self.http = h11.Connection(role)

    def receive(self) -> h11.Event:
        while not isinstance(event := self.http.next_event(), h11.Event):
            self.http.receive_data(self.end.read())
        return event

    def send(self, event: h11.Event) -> None:
        self.end.write(self.http.send(event) or b"")

    def receive_response(self) -> h11.Response:
        while not isinstance(event := self.receive(), h11.Response):
            if not isinstance(event, h11.InformationalResponse):
                raise ConnectionError("the server closed the connection")
        return event

    def pass_body_to(self, other: "_Peer") -> None:
        while isinstance(event := self.receive(), h11.Data):
            other.send(event)
        other.send(h11.EndOfMessage())


def serve_proxy(stream: Stream, connect: Connect) -> None:
    client = _Peer(stream, h11.SERVER)
    try:
        while isinstance(request := client.receive(), h11.Request):
            (_tunnel if request.method == b"CONNECT" else _forward)(request, client, connect)
            if client.http.states != {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
                return
            client.http.start_next_cycle()
    except Refused as refusal:
        _fail(client, HTTPStatus.FORBIDDEN, str(refusal))
    except ValueError as error:
        _fail(client, HTTPStatus.BAD_REQUEST, f"Bad proxy request: {error}.")
    except (OSError, h11.ProtocolError) as error:
        status = HTTPStatus.BAD_REQUEST if client.http.their_state is h11.ERROR else HTTPStatus.BAD_GATEWAY
        _fail(client, status, f"The request failed: {error}.")


def serve_port(stream: Stream, target: Target, connect: Connect) -> None:
    """For a client that connects straight to a listed loopback port."""
    with suppress(Refused, OSError), closing(connect(target, "tcp")) as server:
        _splice(stream, server)


def _tunnel(request: h11.Request, client: _Peer, connect: Connect) -> None:
    target = parse_authority(request.target.decode())
    if not isinstance(client.receive(), h11.EndOfMessage):
        raise ValueError("CONNECT takes no body")
    with closing(connect(target, "https")) as server:
        greeting = b""
        if upstream := _upstream_of(server):
            greeting = _ask_for_tunnel(_Peer(server, h11.CLIENT), target, upstream)
        client.send(h11.Response(status_code=200, headers=[], reason=b"Connection established"))
        client.end.write(greeting)
        server.write(client.http.trailing_data[0])
        _splice(client.end, server)


def _ask_for_tunnel(proxy: _Peer, target: Target, upstream: Upstream) -> bytes:
    """Returns what the server has already sent."""
    authority = str(target).encode()
    proxy.send(
        h11.Request(method="CONNECT", target=authority, headers=[(b"Host", authority), *upstream.headers])
    )
    proxy.send(h11.EndOfMessage())
    if (status := proxy.receive_response().status_code) >= 300:
        raise ConnectionError(f"the host's upstream proxy answered {status} for {target}")
    return proxy.http.trailing_data[0]


def _forward(request: h11.Request, client: _Peer, connect: Connect) -> None:
    url = request.target.decode()
    target, authority, path = parse_url(url)
    if not url.lower().startswith("http:"):
        raise ValueError("use CONNECT for HTTPS")
    if request.method == b"TRACE":
        raise ValueError("TRACE would echo an upstream proxy's credentials")
    with closing(connect(target, "http")) as end:
        server = _Peer(end, h11.CLIENT)
        # The Host header is the judged host, so a server with many sites cannot be asked for another.
        headers = [(b"Host", authority.encode()), *_end_to_end(request), (b"Connection", b"close")]
        if upstream := _upstream_of(end):
            path, headers = f"http://{authority}{path}", headers + upstream.headers
        if client.http.they_are_waiting_for_100_continue:
            client.send(h11.InformationalResponse(status_code=100, headers=[]))
        server.send(h11.Request(method=request.method, target=path, headers=headers))
        with suppress(BrokenPipeError, ConnectionResetError):  # A server may answer early and hang up.
            client.pass_body_to(server)
        response = server.receive_response()
        headers = _end_to_end(response)
        client.send(h11.Response(status_code=response.status_code, headers=headers, reason=response.reason))
        server.pass_body_to(client)


def _end_to_end(message: h11.Request | h11.Response) -> list[tuple[bytes, bytes]]:
    dropped = set(_HOP_BY_HOP)
    if any(name == b"transfer-encoding" for name, _ in message.headers):
        # With both framings, the next hop might take part of the body for a request of its own.
        dropped.add(b"content-length")
    return [
        (name, value)
        for name, value in message.headers.raw_items()
        if name.lower() not in dropped and not name.lower().startswith(b"proxy-")
    ]


def _upstream_of(end: End) -> Upstream | None:
    return end.upstream if isinstance(end, Link) else None


def _splice(client: End, server: End) -> None:
    def pump(source: End, sink: End) -> None:
        try:
            while data := source.read():
                sink.write(data)
            sink.end()
        except OSError:
            # A server that stops reading may still have an answer on its way.
            if source is server:
                client.abort()

    sending = threading.Thread(target=pump, args=(client, server), daemon=True)
    sending.start()
    pump(server, client)
    sending.join()


def _fail(client: _Peer, status: HTTPStatus, message: str) -> None:
    """Answer in the server's place, unless its own answer has begun."""
    body = f"{message}\n".encode(errors="replace")
    headers = [("Content-Type", "text/plain"), ("Content-Length", str(len(body))), ("Connection", "close")]
    with suppress(OSError, h11.ProtocolError):
        client.send(h11.Response(status_code=status.value, headers=headers, reason=status.phrase))
        client.send(h11.Data(body))
        client.send(h11.EndOfMessage())
