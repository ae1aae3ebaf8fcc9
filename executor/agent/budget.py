"""What a task has used of its steps, tokens and time."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from executor.agent.outcome import Stop
from executor.settings import Settings


class Budget:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._started = time.monotonic()
        self.steps = 0
        self.prompt_tokens = 0
        self.reply_tokens = 0

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def seconds_left(self) -> float:
        return self._settings.max_seconds - self.seconds

    @property
    def tokens_left(self) -> int:
        return self._settings.max_tokens - self.reply_tokens

    def check_time(self) -> None:
        if self.seconds_left <= 0:
            raise Stop(
                "max_seconds", f"Reached the limit of {self._settings.max_seconds:g} s (--max-seconds)."
            )

    @contextmanager
    def alarm(self, ring: Callable[[], None]) -> Iterator[None]:
        """Call `ring` from another thread if the time runs out."""
        timer = threading.Timer(min(self.seconds_left, threading.TIMEOUT_MAX), ring)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def take_step(self) -> None:
        self.check_time()
        if self.tokens_left <= 0:
            raise Stop(
                "max_tokens", f"Reached the limit of {self._settings.max_tokens} tokens (--max-tokens)."
            )
        if self.steps >= self._settings.max_steps:
            raise Stop("max_steps", f"Reached the limit of {self._settings.max_steps} steps (--max-steps).")
        self.steps += 1
