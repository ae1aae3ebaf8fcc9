"""The thread that watches the workspace while the controller waits on a container or a model."""

import os
import select
import threading
import time
from collections.abc import Callable

from executor.workspace.inotify import Hints
from executor.workspace.presence import HEARTBEAT_SECONDS

# Events are taken in batches, so that a busy build does not keep the interpreter from the exec gate.
_BATCH_SECONDS = 0.002


class Lookout:
    def __init__(self, hints: Hints, on_round: Callable[[], None]) -> None:
        """`on_round` is called after each batch of events, and at least once a heartbeat."""
        self._hints, self._on_round = hints, on_round
        self._stop_reader, self._stop_writer = os.pipe()
        self._thread = threading.Thread(target=self._run, name="workspace", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while True:
            waiting = select.poll()
            waiting.register(self._stop_reader, select.POLLIN)
            if self._hints.working:
                waiting.register(self._hints.fd, select.POLLIN)
            if self._stop_reader in dict(waiting.poll(HEARTBEAT_SECONDS * 1000)):
                return
            self._hints.collect()
            self._on_round()
            time.sleep(_BATCH_SECONDS)

    def close(self) -> None:
        os.write(self._stop_writer, b"x")
        self._thread.join()
        os.close(self._stop_writer)
        os.close(self._stop_reader)
