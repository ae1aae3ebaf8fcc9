"""Holds every process still. It uses ptrace, because a process can arrange its own SIGCONT."""

from __future__ import annotations

import ctypes
import os
import signal
import time

from runner import kernel
from runner.channel import Channel, Fields, Reply
from runner.jobs import Jobs, send_signal

_DETACH, _SEIZE, _INTERRUPT = 17, 0x4206, 0x4207
_SETTLE_SECONDS = 0.2


def _ptrace(request: int, thread: int, data: int = 0) -> bool:
    return bool(kernel.libc.ptrace(request, thread, None, ctypes.c_void_p(data)) == 0)


def _threads() -> set[int]:
    threads: set[int] = set()
    for pid in kernel.processes():
        try:
            threads.update(map(int, os.listdir(f"/proc/{pid}/task")))
        except OSError:
            continue
    return threads


def _state(thread: int) -> bytes:
    try:
        return kernel.stat_fields(thread)[0]
    except (OSError, IndexError):
        return b"X"


class Freezer:
    def __init__(self, channel: Channel, jobs: Jobs) -> None:
        self._held: dict[int, int] = {}
        """Each held thread, and the signal that it was about to get."""
        jobs.on_traced_stop = self._stopped
        channel.answer("freeze", self._freeze)
        channel.answer("thaw", self._thaw)

    def _freeze(self, fields: Fields, body: bytes) -> Reply:
        while fresh := _threads() - self._held.keys():
            for thread in fresh:
                self._held[thread] = 0
                if not (_ptrace(_SEIZE, thread) and _ptrace(_INTERRUPT, thread)):
                    send_signal(thread, signal.SIGKILL)
            # One that is still asleep in the kernel after this stops before it runs code of its own.
            settled = time.monotonic() + _SETTLE_SECONDS
            while any(_state(t) not in (b"tZX" if time.monotonic() < settled else b"tZXSD") for t in fresh):
                time.sleep(0.0005)
        return {}, b""

    def _thaw(self, fields: Fields, body: bytes) -> Reply:
        while self._held:
            _ptrace(_DETACH, *self._held.popitem())
        return {}, b""

    def _stopped(self, thread: int, status: int) -> None:
        pending = 0 if status >> 16 else os.WSTOPSIG(status)
        if thread in self._held:
            self._held[thread] = pending
        else:
            _ptrace(_DETACH, thread, pending)
