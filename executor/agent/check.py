"""The command that says whether a task is done. The controller runs it, never the model."""

import json
import os
import re
from contextlib import suppress

from msgspec import Struct

from executor.agent import test_output
from executor.agent.budget import Budget
from executor.errors import CheckError
from executor.result import Result
from executor.session.door import Door

_PROBE = "/opt/executor/runner/probe"
_PROBE_SECONDS = 30  # A slower suite takes too long under a tracer.
_SLOW_SECONDS = 2.5
_CONFIRMATIONS = 4
_CONFIRMING_SECONDS = 10
_NOT_FOUND = 127


class CheckResult(Struct, frozen=True):
    passed: bool
    output: str
    counts: tuple[int, int] | None
    """Tests that passed and failed."""
    seconds: float
    timed_out: bool = False
    remark: str = ""

    def beats(self, other: "CheckResult") -> bool:
        return bool(self.counts and self.counts[0] > (other.counts or (0,))[0])


class Check:
    def __init__(self, door: Door, command: str, budget: Budget) -> None:
        """Runs it for the first time."""
        self.command, self._door, self._budget = command, door, budget
        self._known: dict[object, CheckResult] = {}
        self._first: CheckResult | None = None
        self._hangs = False
        self.suspicion: dict[tuple[str, int], float] = {}
        """By file and line number: from 0 to 1, how much more the failing tests run it than the
        passing ones."""
        self._seconds = max(budget.seconds_left / 15, 10)
        self.first = self._first = self.run()
        self._hangs = self.first.timed_out
        if self.first.counts:
            self._seconds = max(3 * self.first.seconds + 3, budget.seconds_left / 60)

    def run(self) -> CheckResult:
        """On the workspace as it is now. The same files are never tested twice."""
        if (state := self._state()) not in self._known:
            seconds = max(self._seconds, self._budget.seconds_left / 3) if self._hangs else self._seconds
            result = self._run(self.command, seconds)
            if self._first and not self._first.passed:
                result = self._confirmed(result, seconds)
            before = self._first and self._first.counts
            if result.passed and before and (result.counts or (0,))[0] < before[0] + bool(before[1]):
                cause = "error: fewer tests passed than there were at first. None may be skipped or left out."
                result = CheckResult(False, f"{cause}\n{result.output}", None, result.seconds)
            self._known[state] = self._known[self._state()] = result
        return self._known[state]

    def _confirmed(self, result: CheckResult, seconds: float) -> CheckResult:
        """Among many wrong attempts, one will pass a test of random data by luck."""
        affordable = min(_CONFIRMING_SECONDS, self._budget.seconds_left / 3) // max(result.seconds, 0.1)
        for _ in range(min(_CONFIRMATIONS, int(affordable))):
            if result.passed:
                result = self._run(self.command, seconds)
        return result

    def screen(self) -> CheckResult:
        """Like `run`, but it gives up early where that saves time."""
        quick = ""
        if self._hangs and self.suspicion:
            quick = self._probed(os.devnull, stop_early=True)
        elif self.first.seconds > _SLOW_SECONDS and self.first.counts and "pytest" in self.command:
            quick = f'export PYTEST_ADDOPTS="$PYTEST_ADDOPTS --last-failed"; {self.command}'
        if (
            quick
            and not (result := self._run(quick, self._seconds)).passed
            and (result.timed_out or (result.counts and not result.counts[0]))
        ):
            return CheckResult(False, result.output, None, result.seconds)
        return self.run()

    def probe(self, failed: CheckResult) -> CheckResult:
        """Find which lines of Python the failing tests run. A loop without end becomes a failure to
        look at."""
        if failed.seconds > _PROBE_SECONDS and not failed.timed_out:
            return failed
        report = f"/tmp/probe-{os.urandom(4).hex()}"
        traced = self._run(
            self._probed(report), self._seconds if failed.timed_out else 4 * failed.seconds + 5
        )
        self.suspicion, start = {}, 1
        for _ in range(4):
            page = self._door.call("read_file", {"path": report, "start_line": start}, by="controller")
            for line in page.output.split("\n") if page.ok else ():
                with suppress(ValueError, TypeError):
                    score, path, number = json.loads(line)
                    self.suspicion[str(path), int(number)] = float(score)
            if not page.truncated:
                break
            start += page.output.count("\n") - 1
        if failed.timed_out and not (traced.timed_out or traced.passed):
            self._seconds = min(self._seconds, 2 * traced.seconds + 3)
            return traced
        return failed

    def _probed(self, report: str, stop_early: bool = False) -> str:
        variables = f"EXECUTOR_PROBE={report} PYTHONPATH={_PROBE}${{PYTHONPATH:+:$PYTHONPATH}}"
        variables += (
            " EXECUTOR_PROBE_PATIENCE=0.7" * self._hangs + ' PYTEST_ADDOPTS="$PYTEST_ADDOPTS -x"' * stop_early
        )
        return f"export {variables}; {re.sub(r'(?<![$+])PYTHONPATH=', f'PYTHONPATH={_PROBE}:', self.command)}"

    def _state(self) -> object:
        with self._door.changes() as history:
            return tuple(
                (each.path, each.after and (each.after.mode, each.after.content)) for each in history.held()
            )

    def _run(self, command: str, seconds: float) -> CheckResult:
        started = self._budget.seconds
        result = self._door.call("bash", {"command": command, "timeout": round(seconds, 1)}, by="controller")
        self._budget.check_time()
        if result.interrupted:
            raise KeyboardInterrupt
        if not self._first and (result.exit_code in (None, _NOT_FOUND) or _lacks_its_runner(result)):
            raise CheckError(
                f"The check `{self.command}` cannot run. {result.output.strip()[-600:]}\nCorrect it, "
                f"or run `executor init`."
            )
        output = "\n".join([result.output, *result.denied])
        # A change that the check tried and was refused, such as a cache in a read-only folder, is no failure.
        passed = result.exit_code == 0 and not result.timed_out
        return CheckResult(
            passed, output, test_output.counts(output), self._budget.seconds - started, result.timed_out
        )


def _lacks_its_runner(result: Result) -> bool:
    return re.match(r"\S*python[\d.]*: No module named", result.output) is not None
