"""The carrier's way to the transcript: through the controller while there is one, and then its own."""

import itertools
import threading
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from executor.errors import TranscriptError
from executor.sandbox.channel import Channel
from executor.sandbox.types import ContainerLost
from executor.terraform.carrier import OWN
from executor.transcript.events import ConnectionClosed, ConnectionJudged, Event
from executor.transcript.writer import Appender, take_over

_DYING_SECONDS = 2  # A process does not close all its files at one instant.
_OWN_NUMBERS = 1 << 40  # Far from any that the controller gave out.


class Records:
    def __init__(self, controller: Channel, transcript: Path) -> None:
        self.call = 0
        self._controller, self._path = controller, transcript
        self._appender: Appender | None = None
        self._decided = threading.Event()
        self._masked: dict[str, str] = {}
        self._numbers = itertools.count(_OWN_NUMBERS)

    def take_over(self) -> bool:
        """False if the controller still has the transcript."""
        deadline = time.monotonic() + _DYING_SECONDS
        while not (appender := take_over(self._path)) and time.monotonic() < deadline:
            time.sleep(0.05)
        self._appender = appender
        self._decided.set()
        return bool(appender)

    def record(self, event: Event) -> None:
        self._decided.wait()
        if not self._appender:
            raise TranscriptError("The transcript cannot be written.")
        self._appender.record(event)

    def judged(self, event: ConnectionJudged) -> ConnectionJudged:
        try:
            reply = self._controller.request(f"{OWN}judged", msgspec.json.encode(event))[1]
        except ContainerLost:
            # Only the controller knew the secrets that a name could hold.
            host = self._masked.get(event.host, event.rule or "(withheld)")
            recorded = replace(event, call=self.call, connection=next(self._numbers), host=host, reason="")
            self.record(recorded)
        else:
            recorded = msgspec.json.decode(reply, type=ConnectionJudged)
            self._masked[event.host] = recorded.host
        return recorded

    def closed(self, event: ConnectionClosed, start: bytes = b"") -> None:
        if self._controller.lost:
            self.record(event)
        else:
            self._controller.send(f"{OWN}closed", 0, {}, msgspec.json.encode(event))
