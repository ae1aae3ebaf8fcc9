"""A task with a check: attempt after attempt, each from a clean copy, until the check passes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

from executor.agent import test_output
from executor.agent.budget import Budget
from executor.agent.check import Check, CheckResult
from executor.agent.conversation import clip
from executor.agent.history import AFRESH
from executor.agent.listener import Listener
from executor.agent.outcome import Stop
from executor.agent.repair.candidates import Way, ways
from executor.agent.repair.places import Place, locate
from executor.agent.sources import Sources
from executor.agent.untouched_tests import with_users_tests
from executor.code.syntax import language_of
from executor.models.base import Reply, Request
from executor.session.door import Door

_CHECKS_IN_A_CONVERSATION = 3
_WAYS_BETWEEN_CONVERSATIONS = 6


class Worker(Protocol):
    """What an attempt needs of the agent."""

    is_small: bool
    continues: bool

    def start_afresh(self, attempt: int) -> None:
        """Forget all that was said since the task."""

    def answer(self, message: str) -> str:
        """Have the model work with its tools until it answers."""

    def ask_aside(self, request: Request) -> Reply:
        """Outside the conversation."""


class CheckedTask:
    def __init__(
        self, door: Door, worker: Worker, listener: Listener, budget: Budget, task: str, command: str
    ) -> None:
        self._door, self._worker, self._listener, self._budget = door, worker, listener, budget
        self._task = task
        self._check = Check(door, command, budget)
        self._base = self._best = door.latest_call, self._check.first
        """Each is a call, and the check's result at its end."""
        self._first_call = door.latest_call
        self._kept: int | None = None
        self._places: list[Place] = []
        self.attempts = 0

    def pursue(self, most_attempts: int) -> str:
        """The answer, once the check has passed. Otherwise the best attempt is left in the copy."""
        try:
            for attempt in self._plan():
                self.attempts += 1
                if (answer := attempt()) is not None:
                    return answer
                if self.attempts >= most_attempts:
                    break
            raise Stop("check_failed", f"That was the last of {most_attempts} attempts (--attempts).")
        except Stop as stop:
            self._go_to(self._kept or self._first_call)
            counts = self._best[1].counts
            figures = f" At best {counts[0]} tests passed and {counts[1]} failed." if counts else ""
            raise Stop("check_failed", f"`{self._check.command}` still fails.{figures} {stop}") from None

    def _plan(self) -> Iterator[Callable[[], str | None]]:
        """A small model does best when it only writes code. A larger one gets its tools first."""
        while True:
            repairs = self._repairs()
            while self._best[0] == self._base[0] or self.attempts % _WAYS_BETWEEN_CONVERSATIONS:
                turn = self.attempts % (_WAYS_BETWEEN_CONVERSATIONS * (5 if self._worker.is_small else 1))
                way = (
                    None if not turn and (self.attempts or not self._worker.is_small) else next(repairs, None)
                )
                yield partial(self._repair, way) if way else self._converse
            # What made more tests pass is kept, once the first failure has had its chance of a single cause.
            self._go_to(self._best[0])
            self._base = self._best

    def _repairs(self) -> Iterator[Way]:
        call, result = self._base
        if result.passed:
            return iter(())
        sources = Sources(self._door)
        if any(language_of(path) == "python" for path in sources.paths):
            self._base = call, (result := self._check.probe(result))
        failure = test_output.failure(result.output, 12)
        self._places = locate(sources, self._task, result.output, failure, self._check.suspicion)
        return ways(
            self._places,
            clip(self._task, 300),
            failure,
            self._worker.ask_aside,
            self._worker.continues,
            min(result.seconds, 3),
        )

    def _repair(self, way: Way) -> str | None:
        self._budget.take_step()
        self._listener.status(f"Attempt {self.attempts}: {way.where}, {way.how}")
        for text in way.candidates():
            self._go_to(self._base[0])
            written = self._door.call("write_file", {"path": way.path, "content": text}, by="controller")
            if written.ok and self._judge(self._check.screen).passed:
                return f"I changed {way.where}, and `{self._check.command}` now passes."
        return None

    def _converse(self) -> str | None:
        self._go_to(self._base[0])
        if self.attempts > 1:
            self._listener.status(f"Attempt {self.attempts}: with tools, from a clean copy")
            self._door.act(AFRESH, {}, "controller")
        self._worker.start_afresh(self.attempts)
        message = self._briefing()
        for _ in range(_CHECKS_IN_A_CONVERSATION):
            try:
                answer = self._worker.answer(message)
            except Stop as stop:
                if stop.status != "stuck":
                    raise
                # It may have done the work, and only failed to say so.
                changed = self._differs_from(self._base[0])
                return (
                    f"`{self._check.command}` now passes."
                    if changed and self._judge(self._check.run).passed
                    else None
                )
            if (result := self._judge(self._check.run)).passed:
                return answer
            message = (
                f"Not done: `{self._check.command}` fails. "
                f"{result.remark}\n{test_output.failure(result.output, 30)}\nFind the cause, and change "
                f"the code."
            )
        return None

    def _briefing(self) -> str:
        if (result := self._base[1]).passed:
            return (
                f"`{self._check.command}` passes now, and has to pass when you are done. The "
                f"existing tests stay as they are."
            )
        parts = [
            f"`{self._check.command}` fails, and has to pass with the existing tests as they are:",
            test_output.failure(result.output, 30),
        ]
        for place in self._places[: 1 if self._worker.is_small else 3]:
            code = "".join(place.text.splitlines(True)[place.definition.start : place.definition.end])
            parts += [
                f"It leads to {place.path}, line {place.definition.start + 1}:\n```\n{clip(code, 500)}```"
            ] * bool(code)
        return "\n".join(parts)

    def _judge(self, run: Callable[[], CheckResult]) -> CheckResult:
        """With the tests as the user wrote them."""
        result = with_users_tests(self._door, self._first_call, run)
        # With no figure to go by, the first attempt that changed something is the one to keep.
        is_first = (
            self._kept is None and result.counts == self._best[1].counts and self._differs_from(self._base[0])
        )
        if result.beats(self._best[1]):
            self._best = self._door.latest_call, result
        if is_first or self._best[1] is result:
            self._kept = self._door.latest_call
        return result

    def _differs_from(self, call: int) -> bool:
        with self._door.changes() as history:
            return bool(history.since(call))

    def _go_to(self, call: int) -> None:
        if self._differs_from(call):
            self._door.act(
                "/rewind",
                {"to": call},
                "controller",
                lambda workspace, number: workspace.rewind(call, number),
            )
