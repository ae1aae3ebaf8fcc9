"""Readers of untrusted input. Each target raises only on a fault, and has a few inputs to start from."""

import socket
import struct
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from executor.agent.recovery import read_turn
from executor.cli.render import render
from executor.models.base import UnreadableCall
from executor.policy import load_policy
from executor.policy.shell.analysis import analyse
from executor.sandbox.channel import Channel
from executor.transcript.reader import Reading
from tests.agent.test_recovery import SHAPES, TOOLS

_policy = cache(load_policy)
_scratch = cache(tempfile.TemporaryDirectory)


def shell(data):
    command = data.decode(errors="replace")
    analyse(command, gate=False)
    assert msgspec.json.encode(_policy("workspace").check(command).reason)


def reply(data):
    with suppress(UnreadableCall):
        turn = read_turn(data.decode(errors="replace"), TOOLS, [SHAPES[0]])
        assert msgspec.json.encode(turn)


def frames(data):
    ours, theirs = socket.socketpair()
    with theirs:
        theirs.sendall(struct.pack("!BxxxI", 1, len(data)) * (len(data) % 8 > 0) + data)
    channel = Channel(ours)
    channel.join()
    assert channel.lost.encode()


def transcript(data):
    (path := Path(_scratch().name, "run.jsonl")).write_bytes(data)
    reading = Reading(path)
    for event in reading:
        assert "\x1b]" not in "".join(render(event))
    assert reading.verification({}).state != "intact"


SEEDS = {
    shell: [
        b'for f in *.py; do cat "$f" | wc -l > /tmp/${f%.py}; done && git -C a log $((1+x[2]))',
        b"f() { eval \"$1\"; }; f 'ls ~' <<EOF\n$(id) `pwd`\nEOF\ncase $a in b) [[ -f {a,b} ]];; esac",
        b"find . -exec sh -c 'rm \"$@\"' _ {} + | xargs -I{} env -S 'a b' ${X:-ls} $'\\x41' <(ls)",
    ],
    reply: [shape.encode() for shape in SHAPES],
    frames: [struct.pack("!III", 1, 14, 2) + b'{"op":"reply"}ab'],
    transcript: (Path(__file__).parents[1] / "transcript/stored/version-1.jsonl")
    .read_bytes()
    .splitlines(True),
}
