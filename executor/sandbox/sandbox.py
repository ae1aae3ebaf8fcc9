"""A place to run things that outlasts any one container."""

import threading
from collections.abc import Callable
from contextlib import suppress

from executor.errors import ExecutorError
from executor.sandbox.container import Container


class Sandbox:
    def __init__(self, start: Callable[[], Container], env: Callable[[], dict[str, str]]) -> None:
        self.container: Container | None = None
        self.env = env
        """The variables that a command gets."""
        self._notice = ""
        self._start = start
        self._changing = threading.Lock()
        self._starter: threading.Thread | None = None

    def start_soon(self, then: Callable[[], None]) -> None:
        """Start in the background. If that fails, `running` tries again and raises."""

        def start() -> None:
            with suppress(ExecutorError):
                self.running()
                then()

        self._starter = threading.Thread(target=start, name="executor-start")
        self._starter.start()

    def running(self) -> Container:
        with self._changing:
            if self.container and (why := self.container.channel.lost):
                self._notice = (
                    f"This is a new container. The last one ended because {why}; "
                    "/tmp is empty and background jobs have ended."
                )
                self.container.close()
                self.container = None
            self.container = self.container or self._start()
            return self.container

    def take_notice(self) -> str:
        """What the caller has yet to be told about a change of container."""
        notice, self._notice = self._notice, ""
        return notice

    def close(self) -> None:
        if self._starter:
            self._starter.join()
        with self._changing:
            if self.container:
                self.container.close()
                self.container = None
