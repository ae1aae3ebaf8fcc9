"""A process between the controller and Terraform's container, so that Terraform outlives the controller.

It passes frames on, and makes Terraform's connections itself: one that died with the controller could lose
the answer that names a new resource. This is the controller's end of it, and process.py the other.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

import msgspec
from msgspec import Struct

from executor.network.gateway import ConnectionLog
from executor.policy import Policy
from executor.policy.schema import Network
from executor.sandbox.channel import Channel, Fields
from executor.transcript.events import ConnectionClosed, ConnectionJudged

OWN = "carrier "
"""How the `op` of a frame for or from the carrier itself starts."""


class Orders(Struct):
    networks: list[Network]
    transcript: bytes


class Entrusted(Struct):
    """The step that is about to run."""

    call: int
    stdout: str
    addresses: list[str] | None
    """What an apply is to change."""


class Carrier:
    def __init__(self, policy: Policy, log: ConnectionLog, transcript: Path, copy_lock: int) -> None:
        """It holds `copy_lock`, so that no other run clears the volume under Terraform."""
        self._log = log
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", f"{__name__}.process", str(theirs.fileno())],
                pass_fds=[theirs.fileno(), copy_lock],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )
        assert self._process.stdin
        with self._process.stdin as orders:
            networks = [layer.network for layer in policy.layers]
            orders.write(msgspec.msgpack.encode(Orders(networks, os.fsencode(transcript))))

    def connect(self, stdio: socket.socket, shortcut: socket.socket | None) -> Channel:
        """Hand over the runner's sockets."""
        sockets = [each for each in (stdio, shortcut) if each]
        socket.send_fds(self._socket, [b"."], [each.fileno() for each in sockets])
        # Should the carrier die, the runner must find its input closed.
        with socket.socket(socket.AF_UNIX) as unconnected:
            os.dup2(unconnected.fileno(), stdio.fileno(), inheritable=False)
        if shortcut:
            shortcut.close()
        self._channel = channel = Channel(self._socket, self._socket)
        channel.on(f"{OWN}judged", self._judged)
        channel.on(
            f"{OWN}closed",
            lambda id, fields, body: self._log.closed(msgspec.json.decode(body, type=ConnectionClosed)),
        )
        channel.on(f"{OWN}lost", lambda id, fields, body: channel.close(fields["reason"]))
        channel.when_lost(self._process.wait)
        return channel

    def dismiss(self) -> None:
        """For a container that did not start."""
        self._process.kill()
        self._process.wait()
        self._socket.close()

    def _judged(self, id: int, fields: Fields, body: bytes) -> None:
        recorded = self._log.judged(msgspec.json.decode(body, type=ConnectionJudged))
        self._channel.send("reply", id, {}, msgspec.json.encode(recorded))
