"""Work that goes on between calls."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from executor.errors import ExecutorError

_PAUSE_SECONDS = 0.2


@contextmanager
def repeating(action: Callable[[], None]) -> Iterator[None]:
    """A fault is left for the next call, which meets it too and has somebody to tell."""
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(_PAUSE_SECONDS):
            with suppress(ExecutorError, OSError):
                action()

    (thread := threading.Thread(target=repeat, name="executor-background", daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
