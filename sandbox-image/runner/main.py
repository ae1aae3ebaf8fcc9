"""Puts the runner's parts together."""

from __future__ import annotations

import importlib
import os
import signal

from runner import files, limits
from runner.channel import Fields, HostChannel, Reply
from runner.gate import Gate
from runner.jobs import Jobs
from runner.kernel import hide_from_other_processes, install_filter
from runner.loop import EventLoop
from runner.requests import Requests
from runner.workspace import MountedCopy


def main() -> None:
    hide_from_other_processes()
    # PID 1 receives only the signals that it handles, and Python handles this one.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with open("/proc/net/route") as routes:
        if len(routes.readlines()) > 1:
            raise SystemExit("a network, though it was to have none")
    os.makedirs(os.environ["HOME"], exist_ok=True)
    loop = EventLoop()
    channel = HostChannel(loop)
    jobs = Jobs(loop, channel)
    MountedCopy(channel)
    Requests(loop, channel, jobs)
    files.install(channel)

    def hello(fields: Fields, body: bytes) -> Reply:
        listener = install_filter(hold_execs=fields["gate"])
        if listener is not None:
            Gate(loop, channel, jobs, listener)
        jobs.prepare(fields["env"])
        return {"limits": limits.in_force()}, b""

    def load(fields: Fields, body: bytes) -> Reply:
        """Parts that few runs need are imported on request."""
        importlib.import_module(f"runner.{fields['module']}").install(loop, channel, jobs)
        return {}, b""

    channel.answer("hello", hello)
    channel.answer("load", load)
    loop.run()
