"""Finds a moment to interrupt Terraform at which no request is under way.

An interrupt cancels requests at once. A cloud that has received one still makes the resource, and the state
never hears of it.
"""

import threading
import time
from collections.abc import Callable
from weakref import WeakSet

from executor.network.gateway import Gateway
from executor.network.link import Link
from executor.network.target import Target

_ANSWER_SECONDS = 15
_SETTLE_SECONDS = 0.5  # For the rest of an answer to arrive, and be read.
_CANCEL_SECONDS = 5


class Traffic:
    def __init__(self, gateway: Gateway) -> None:
        self.allows, self._gateway = gateway.allows, gateway
        self._links: WeakSet[Link] = WeakSet()
        self._changing = threading.Lock()
        self._holding = False
        self._held: list[tuple[Link, threading.Event]] = []

    def connect(self, target: Target, scheme: str) -> Link:
        link = self._gateway.connect(target, scheme)
        link.before_write = lambda: self._admit(link)
        with self._changing:
            self._links.add(link)
        return link

    def interrupt_between_requests(self, interrupt: Callable[[], None]) -> None:
        with self._changing:
            self._holding = True
        _wait(self._is_quiet, _ANSWER_SECONDS)
        # Later requests pass: Terraform saves its state before it has the providers cancel.
        with self._changing:
            self._holding, held, self._held = False, self._held, []
        interrupt()
        _wait(lambda: all(link.abandoned() for link, _ in held), _CANCEL_SECONDS)
        # One that is left may be such a save. Once that is through, the rest are cancelled.
        for link, release in held:
            release.set()
            if not link.abandoned():
                time.sleep(_SETTLE_SECONDS)
                _wait(lambda: not link.awaits_answer, _ANSWER_SECONDS)  # noqa: B023

    def _is_quiet(self) -> bool:
        with self._changing:
            settled = time.monotonic() - _SETTLE_SECONDS
            return not any(link.awaits_answer or link.last_active > settled for link in self._links)

    def _admit(self, link: Link) -> None:
        """The rest of a request that has begun goes on."""
        with self._changing:
            if link.awaits_answer or not self._holding:
                link.awaits_answer = True
                return
            self._held.append((link, release := threading.Event()))
        release.wait()
        if link.abandoned():
            link.abort()
            raise BrokenPipeError("its sender has taken the request back")
        link.awaits_answer = True


def _wait(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
