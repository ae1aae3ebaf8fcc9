"""Finds a moment to interrupt Terraform at which no request is under way.

An interrupt cancels requests at once. A cloud that has received one still makes the resource, and the state
never hears of it.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

from executor.network.gateway import Gateway
from executor.network.link import Link
from executor.network.target import Target

_ANSWER_SECONDS = 15
_SETTLE_SECONDS = 0.5  # For the rest of an answer to arrive, and be read.
_CANCEL_SECONDS = 2  # For the providers to take back the requests that are held.


class Traffic:
    def __init__(self, gateway: Gateway) -> None:
        self.allows, self._gateway = gateway.allows, gateway
        self._links: WeakSet[Link] = WeakSet()
        self._changing = threading.Condition()
        self._holding = self._has_held = False

    def connect(self, target: Target, scheme: str) -> Link:
        link = self._gateway.connect(target, scheme)
        link.before_write = lambda: self._admit(link)
        with self._changing:
            self._links.add(link)
        return link

    @contextmanager
    def paused(self) -> Iterator[None]:
        """In the block, each request that went out has had its answer, and new ones are held."""
        with self._changing:
            self._holding, self._has_held = True, False
        try:
            deadline = time.monotonic() + _ANSWER_SECONDS
            while self._is_busy() and time.monotonic() < deadline:
                time.sleep(0.02)
            yield
            time.sleep(_CANCEL_SECONDS * self._has_held)
        finally:
            with self._changing:
                self._holding = False
                self._changing.notify_all()

    def _is_busy(self) -> bool:
        with self._changing:
            settled = time.monotonic() - _SETTLE_SECONDS
            return any(link.awaits_answer or link.last_active > settled for link in self._links)

    def _admit(self, link: Link) -> None:
        """The rest of a request that has begun goes on."""
        with self._changing:
            if self._holding and not link.awaits_answer:
                self._has_held = True
                self._changing.wait_for(lambda: not self._holding)
                if link.abandoned():
                    link.abort()
                    raise BrokenPipeError("its sender has taken the request back")
            link.awaits_answer = True
