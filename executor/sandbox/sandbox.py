"""A place to run things that outlasts any one container."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress

from executor.errors import ExecutorError
from executor.sandbox.channel import MAX_BODY_BYTES, RunnerError
from executor.sandbox.container import Container
from executor.sandbox.types import ContainerLost

_MAX_CARRIED_BYTES = MAX_BODY_BYTES - (1 << 20)


class Sandbox:
    def __init__(self, start: Callable[[], Container]) -> None:
        self.container: Container | None = None
        self._notices: list[str] = []
        self._start = start
        self._changing = threading.RLock()
        self._carried = b""
        self._starter: threading.Thread | None = None

    def start_soon(self, then: Callable[[], None]) -> None:
        """Start in the background. If that fails, `ensure_running` tries again and raises."""

        def start() -> None:
            with suppress(ExecutorError):
                self.ensure_running()
                then()

        self._starter = threading.Thread(target=start, name="executor-start")
        self._starter.start()

    def ensure_running(self) -> bool:
        """Whether a container had to be started."""
        with self._changing:
            if self.container and not self.container.channel.lost:
                return False
            if self.container:
                self._discard(f"{self.container.channel.lost}; /tmp is empty and background jobs have ended")
            self.container = self._start()
            if packed := self._carried:
                self._carried = b""
                try:
                    self.container.channel.request("load", module="scratch")
                    self.container.channel.request("unpack_tmp", packed)
                except RunnerError:
                    self._notices.append("Some files in /tmp were lost when the container was replaced.")
            return True

    def retire(self, reason: str) -> None:
        """End the container. The next one gets its /tmp, unless that is large or still being written."""
        with self._changing:
            if not self.container or self.container.channel.lost:
                return
            if not self.container.busy:
                with suppress(RunnerError, ContainerLost):
                    channel = self.container.channel
                    channel.request("load", module="scratch")
                    _, self._carried = channel.request("pack_tmp", max_bytes=_MAX_CARRIED_BYTES)
            self._discard("" if self._carried else f"{reason}; /tmp is empty and background jobs have ended")

    def take_notices(self) -> list[str]:
        """What the caller has yet to be told about a change of container."""
        notices, self._notices = self._notices, []
        return notices

    def close(self) -> None:
        if self._starter:
            self._starter.join()
        with self._changing:
            self._discard("")

    def _discard(self, reason: str) -> None:
        if self.container:
            self.container.close()
            self.container = None
        if reason:
            self._notices.append(f"This is a new container. The last one ended because {reason}.")
