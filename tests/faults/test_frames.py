"""Whatever a runner sends, the host neither hangs nor takes it for a result."""

import json
import socket
import struct
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor import Executor
from executor.sandbox.channel import Channel
from executor.sandbox.types import ContainerLost
from tests.support import eventually


def frame(id, fields, body=b""):
    encoded = fields if isinstance(fields, bytes) else json.dumps(fields).encode()
    return struct.pack("!III", id, len(encoded), len(body)) + encoded + body


def fed_with(*chunks):
    host, runner = socket.socketpair()
    channel, received = Channel(host), []
    channel.on("data", lambda id, fields, body: received.append((id, body)))
    with runner:
        runner.sendall(b"".join(struct.pack("!BxxxI", 1, len(chunk)) + chunk for chunk in chunks))
    channel.join()
    return channel, received


@given(st.lists(st.binary(max_size=50), max_size=5), st.lists(st.integers(0, 400)))
def test_frames_arrive_whole_however_they_are_split(bodies, cuts):
    stream = b"".join(frame(id, {"op": "data"}, body) for id, body in enumerate(bodies))
    edges = [0, *sorted(cuts), len(stream) + 400]
    _, received = fed_with(*(stream[start:end] for start, end in pairwise(edges)))
    assert received == list(enumerate(bodies))


@given(st.binary(max_size=60) | st.binary(max_size=30).map(lambda fields: frame(1, fields)))
def test_noise_closes_the_channel(noise):
    channel, received = fed_with(noise)
    assert received == []
    with pytest.raises(ContainerLost):
        channel.request("read")


@pytest.mark.parametrize("lengths", [(1 << 31, 0), (2, 1 << 31)])
def test_an_oversized_frame_is_refused_on_its_header(lengths):
    assert "too large" in fed_with(struct.pack("!III", 1, *lengths))[0].lost


def test_a_malformed_frame_costs_the_container_and_not_the_run(workspace, project, aftermath):
    """The host's own requests stand in for a hijacked runner, which echoes their ids."""
    with Executor(project(workspace)) as ex:
        assert ex.call("bash", command="rm keep.txt").ok
        channel = ex._sandboxes["bash"].container.channel
        fields = {"env": {}, "keep_bytes": 1, "grace_seconds": 0, "log": None, "live_bytes": 0}
        channel.send("run", 999_999, fields, b"touch unrecorded")
        eventually(lambda: channel.lost)
        result = ex.call("bash", command="ls")
        assert result.output.startswith("src\n")
        assert "malformed frame" in result.output
    aftermath(workspace, ex.transcript_path)
