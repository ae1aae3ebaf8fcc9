"""Notes which lines of the project each test runs, and whether it failed. Any Python from 3.8 on loads it.

A test is a call of a function whose name starts with `test`, so it works under any test runner.
"""

from __future__ import annotations

import atexit
import json
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_REPORT = os.environ.pop("EXECUTOR_PROBE", "")  # Programs that a test starts are left alone.
_PATIENCE = float(os.environ.get("EXECUTOR_PROBE_PATIENCE", "inf"))
_MOST_EVENTS = 200_000  # After so many lines, a test only repeats them.


class _Probe:
    def __init__(self) -> None:
        self.counts: dict[tuple[str, int], list[int]] = {}
        self.tests = [0, 0]
        self.test: FrameType | None = None
        self.lines: set[tuple[str, int]] = set()
        self.outside = self.lines
        self.events, self.deadline, self.failed, self.raised = (
            0,
            time.monotonic() + 5 * _PATIENCE,
            False,
            False,
        )

    def call(self, frame: FrameType, event: str, argument: Any) -> Any:
        path = frame.f_code.co_filename
        if (path[:1] in "/<" and not path.startswith("/workspace/")) or "/site-packages/" in path:
            return None
        if not self.test and frame.f_code.co_name.startswith("test"):
            self.test, self.lines, self.events, self.failed = frame, set(), 0, False
            self.deadline = time.monotonic() + _PATIENCE / (1 + 3 * self.tests[1])
        return self.step if self.events < _MOST_EVENTS or _PATIENCE < 3600 else None

    def step(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            self.events += 1
            self.lines.add((frame.f_code.co_filename, frame.f_lineno))
            if not self.events % 1000 and time.monotonic() > self.deadline and self.events > 5000:
                if self.test:
                    self.end(failed=True)
                # Python stops tracing when a tracer raises. The profiler starts it again.
                sys.setprofile(self.resume)
                __tracebackhide__ = True
                raise TimeoutError("this code does not come to an end")
        if frame is self.test:
            if event == "return":
                self.end(self.failed or self.raised)
            self.raised = event == "exception" and "Skip" not in argument[0].__name__
            self.failed |= self.raised and issubclass(argument[0], AssertionError)
        return self.step if frame is self.test or self.events < _MOST_EVENTS or _PATIENCE < 3600 else None

    def resume(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "call":
            sys.setprofile(None)
            sys.settrace(self.call)

    def end(self, failed: bool) -> None:
        self.tests[failed] += 1
        for line in self.lines:
            self.counts.setdefault(line, [0, 0])[failed] += 1
        self.test, self.lines, self.events = None, self.outside, 0
        self.deadline = time.monotonic() + 5 * _PATIENCE

    def report(self) -> None:
        sys.settrace(None)
        if not any(self.tests):  # A script that is one test.
            self.end(failed=True)
        # Ochiai's measure: high for a line that failing tests run and passing ones do not.
        scores = [
            (
                round(failed / (self.tests[1] * (passed + failed)) ** 0.5, 3),
                os.path.relpath(path, "/workspace"),
                number,
            )
            for (path, number), (passed, failed) in self.counts.items()
            if failed
        ]
        with open(_REPORT, "a") as file:
            file.writelines(json.dumps(score) + "\n" for score in sorted(scores, reverse=True))


if _REPORT:
    _probe = _Probe()
    atexit.register(_probe.report)
    sys.settrace(_probe.call)
