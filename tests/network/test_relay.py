"""The host's half of the proxy, fed frames as a runner, or something in its place, might send them."""

import queue
import random
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor.network.link import Link
from executor.network.relay import Relay
from executor.network.streams import MOST_STREAMS, WINDOW
from executor.network.target import Refused, Target, parse_authority, parse_url


class Runner:
    """Plays the runner, and a judge that allows one site."""

    def __init__(self, site):
        self.allowed = Target("127.0.0.1", site.server_port)
        self.judged = []
        self.frames = queue.Queue()
        self.relay = Relay(self.take, self)

    def allows(self, target):
        return target == self.allowed

    def connect(self, target, scheme):
        self.judged.append(target)
        if not self.allows(target):
            raise Refused(f"{target} is not listed.")
        return Link(target, None, lambda *totals: None)

    def take(self, stream_id, signal, number, data):
        if signal == "dial":
            self.relay.deliver(stream_id, "reset", 0, b"")
        elif stream_id % 2 == 0:
            self.frames.put((signal, data))

    def exchange(self, *pieces):
        self.relay.deliver(2, "open", 0, b"")
        for piece in pieces:
            self.relay.deliver(2, "data", 0, piece)
        self.relay.deliver(2, "end", 0, b"")
        return self.answer()

    def answer(self):
        frames = iter(lambda: self.frames.get(timeout=20), ("close", b""))
        return b"".join(data for _, data in frames)


@pytest.fixture
def runner(site):
    runner = Runner(site)
    yield runner
    runner.relay.close()


def get(url, *headers):
    return "\r\n".join([f"GET {url} HTTP/1.1", "Host: other.test", *headers, "", ""]).encode()


def test_each_request_of_a_kept_alive_connection_is_judged(runner, site, new_site):
    other = new_site()
    answer = runner.exchange(get(f"{site.url}/hello") * 2 + get(f"{other.url}/hello"))
    assert answer.count(b"hello from") == 2
    assert b"403 Forbidden" in answer
    assert [target.port for target in runner.judged] == [site.server_port] * 2 + [other.server_port]
    assert other.requests == []


def test_the_server_is_asked_for_the_judged_host_only(runner, site):
    runner.exchange(get(f"http://user@{site.authority}?a=b", "Proxy-Authorization: Basic eA==", "X-Kept: 1"))
    [(line, headers)] = site.requests
    assert line == "GET /?a=b HTTP/1.1"
    assert dict(headers) == {"Host": site.authority, "X-Kept": "1", "Connection": "close"}


def test_a_body_with_two_framings_cannot_hide_a_request(runner, site):
    hidden = get("http://other.test/")
    head = f"POST {site.url}/a HTTP/1.1\r\nHost: a\r\nContent-Length: 4\r\nTransfer-Encoding: chunked\r\n\r\n"
    runner.exchange(head.encode(), b"%x\r\n%s\r\n0\r\n\r\n" % (len(hidden), hidden))
    assert site.stored == {"/a": hidden}
    assert [headers["Content-Length"] for _, headers in site.requests] == [None]


def test_a_tunnel_carries_what_was_sent_with_its_request(runner, site):
    answer = runner.exchange(f"CONNECT {site.authority} HTTP/1.0\r\n\r\n".encode() + get("/hello"))
    assert answer.startswith(b"HTTP/1.1 200 Connection established")
    assert answer.endswith(b"hello from %d\n" % site.server_port)


@pytest.mark.parametrize(
    "sent",
    [get("/hello"), get("ftp://a.test/"), get("https://a.test/"), b"\x16\x03\x01", b"GET " + b"a" * 99_999],
)
def test_what_is_no_proxy_request_is_answered_without_a_verdict(runner, sent):
    assert runner.exchange(sent).startswith(b"HTTP/1.1 400")
    assert runner.judged == []


def test_a_client_that_stops_reading_holds_one_window(runner, site):
    runner.relay.deliver(2, "open", 0, b"")
    runner.relay.deliver(2, "data", 0, get(f"{site.url}/endless"))
    received = 0
    while received < WINDOW:
        received += len(runner.frames.get(timeout=20)[1])
    runner.relay.deliver(2, "reset", 0, b"")
    assert received + len(runner.answer()) == WINDOW


@pytest.mark.parametrize("frame", [("data", 0, bytes(WINDOW + 1)), ("credit", 1, b""), ("dial", 22, b"")])
def test_a_frame_outside_the_protocol_ends_its_stream(runner, frame):
    runner.relay.deliver(2, "open", 0, b"")
    runner.relay.deliver(2, *frame)
    assert runner.answer() == b""


def test_the_runner_cannot_open_streams_without_end(runner):
    before = threading.active_count()
    for stream_id in range(1000):
        runner.relay.deliver(stream_id, "open", 0, b"")
    assert threading.active_count() - before <= MOST_STREAMS
    runner.relay.close()
    assert [runner.answer() for _ in range(MOST_STREAMS)] == [b""] * MOST_STREAMS


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_mangled_requests_end_cleanly_and_reach_only_the_judged_site(runner, site, new_site):
    other, chance = new_site(), random.Random(4)
    post = f"POST {site.url}/a HTTP/1.1\r\nHost: a\r\n".encode()
    requests = [
        get(f"{site.url}/hello"),
        get(f"{other.url}/hello"),
        f"CONNECT {other.authority} HTTP/1.1\r\nHost: a\r\n\r\n".encode(),
        post + b"Expect: 100-continue\r\nContent-Length: 3\r\n\r\nabc",
        post + b"Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n",
    ]
    noise = [
        b"",
        b"\r\n",
        b"\n",
        b"\0",
        b"\xff",
        b"@",
        b"#",
        b"\\",
        b" ",
        b":",
        b"[",
        b"9",
        other.authority.encode(),
    ]
    noise += [b"Upgrade: websocket\r\n", b"Content-Length: 9\r\n", b"HEAD "]
    for _ in range(600):
        sent = bytearray(b"".join(chance.choices(requests, k=chance.randint(1, 3))))
        for _ in range(chance.randint(0, 3)):
            place = chance.randrange(len(sent))
            sent[place : place + chance.randint(0, 4)] = chance.choice(noise)
        cut = chance.randrange(len(sent))
        answer = runner.exchange(bytes(sent[:cut]), bytes(sent[cut:]))
        assert answer.startswith(b"HTTP/1.1 "), sent
    assert other.requests == []
    assert {headers["Host"].rstrip(".") for _, headers in site.requests} == {site.authority}
    assert len(site.requests) <= runner.judged.count(runner.allowed)


@pytest.mark.parametrize(
    ("url", "target"),
    [
        ("HTTP://Example.TEST./a", Target("example.test", 80)),
        ("https://listed.test:pw@other.test", Target("other.test", 443)),
        ("http://other.test#@listed.test", Target("other.test", 80)),
        ("http://[0:0::1]:8080/", Target("::1", 8080)),
    ],
)
def test_a_url_has_one_target(url, target):
    assert parse_url(url)[0] == target


@pytest.mark.parametrize(
    "authority",
    [
        "",
        "a..test",
        "a.test:0",
        "a.test:65536",
        "a.test\\@b.test",
        "a@b@c",
        "a%2etest",
        "\u212a.test",
        "[::1%lo]",
        "[a]",
    ],
)
def test_an_ambiguous_host_is_refused(authority):
    with pytest.raises(ValueError):
        parse_url(f"http://{authority}/")


@given(st.text("aB0-._:[]f ", max_size=12))
def test_a_target_reads_back_as_itself(authority):
    try:
        target = parse_authority(authority, 80)
    except ValueError:
        return
    assert parse_authority(str(target)) == target
