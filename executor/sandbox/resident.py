"""A command that stays for the whole run, and is waited for only while it works on a message."""

import time

from executor.sandbox.channel import Fields
from executor.sandbox.job import Exit, Job
from executor.sandbox.types import Finished, Supervisor

_READY = b"\0"


class Resident(Job):
    """It asks for each message as a thin command does, with a NUL and its reply to the last one.

    `run` and `tell` return that reply as the output, with no exit code. With one, the command has ended.
    """

    _client = 0
    _ended = False

    @property
    def alive(self) -> bool:
        return not (self._ended or self._stopped or self._channel.lost)

    def tell(self, message: bytes, supervisor: Supervisor, seconds: float) -> Finished:
        self._supervisor = supervisor
        self._deadline = time.monotonic() + seconds
        self.attended = True
        self._channel.send("response", self._client, {}, message)
        return self._attend()

    def on_request(self, client: int, request: bytes) -> None:
        if request.startswith(_READY):
            self._client = client
            self._events.put((Exit(exit_code=None, head_bytes=len(request)), request[1:]))
        else:
            super().on_request(client, request)

    def on_exit(self, fields: Fields, body: bytes) -> None:
        self._ended = True
        super().on_exit(fields, body)
