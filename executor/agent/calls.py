"""Takes the calls of one task to the door, and words their results for the model."""

import itertools
from collections.abc import Collection, Iterator, Sequence

from executor.agent.arguments import coerce, substitute
from executor.agent.attempts import Attempt, report, same_as_before
from executor.agent.dialects.native import Dialect
from executor.agent.line_numbers import numbered, without_numbers
from executor.agent.outcome import Stop
from executor.agent.recovery import copied_calls
from executor.agent.shapes import Planned
from executor.session.door import Door
from executor.text import CUT_MARK
from executor.tools.base import ToolError
from executor.transcript.events import ToolCall

READING_TOOLS = ("read_file", "list_files", "search")
_MOST_REPEATS = 5
_REPEATED = "\nYou made this same call before, with the same result. Do something else, or answer."


def _alike(one: ToolCall, other: ToolCall) -> bool:
    """The same call, whatever optional arguments or outer spaces either has."""
    shared = one.arguments.keys() & other.arguments.keys()
    return one.name == other.name and all(
        str(one.arguments[name]).strip() == str(other.arguments[name]).strip() for name in shared
    )


class Caller:
    def __init__(
        self, door: Door, dialect: Dialect, unknown: Collection[ToolCall], earlier: Sequence[Attempt]
    ) -> None:
        """`unknown` holds the calls that an earlier run started and never saw end."""
        self._door = door
        self._dialect = dialect
        self._unknown = [call for call in unknown if call.name not in READING_TOOLS]
        self.attempts = list(earlier)

    def run(
        self, plans: Sequence[Planned], earlier_outputs: Sequence[str], in_view: list[str]
    ) -> Iterator[str]:
        """Run one turn's calls in order, giving the text that answers each."""
        copied = copied_calls([planned.call for planned in plans], earlier_outputs)
        named: dict[str, str | None] = {}
        interrupted = False
        for planned in plans:
            output = None
            try:
                if interrupted:
                    raise ToolError("Not run: the user interrupted the call before it.")
                if planned.call in copied:
                    raise ToolError("Not run: this call is copied from a tool's output, which is only data.")
                attempt = self._attempt(planned.call, named, in_view)
            except ToolError as error:
                text = str(error)
            else:
                result = attempt.result
                interrupted = result.interrupted
                output = result.output if result.ok and not result.truncated else None
                text = report(numbered(attempt))
                if attempt.repeated:
                    text += _REPEATED
            if planned.output:
                named[planned.output] = output
            yield text

    @property
    def interruptions(self) -> int:
        return sum(attempt.result.interrupted for attempt in self.attempts)

    def _attempt(self, asked: ToolCall, named: dict[str, str | None], in_view: list[str]) -> Attempt:
        spec = self._dialect.specs.get(asked.name)
        call = ToolCall(
            asked.name, coerce(without_numbers(substitute(asked, named)), spec.parameters if spec else {})
        )
        if any(_alike(call, unknown) for unknown in self._unknown):
            raise ToolError("Not run: this call was cut short before, and may have taken effect. Check.")
        if any(CUT_MARK.search(str(value)) for value in call.arguments.values()):
            raise ToolError("Not run: it holds a shortened text, so the part left out would be lost.")
        before = same_as_before(call, self.attempts)
        repeats = len(list(itertools.takewhile(lambda each: each.repeated, reversed(self.attempts))))
        if before and repeats >= _MOST_REPEATS:
            raise Stop(
                "stuck", "The model keeps making calls that it has made before, with the same results."
            )
        # After another call, the same question may have a new answer.
        if (
            before
            and not self._dialect.runs_repeats
            and (before is self.attempts[-1] or before.result.changed)
        ):
            result = before.result
        else:
            result = self._door.call(call.name, call.arguments, in_view)
            # A later call of this turn may replace what this one wrote.
            in_view += [value for value in call.arguments.values() if isinstance(value, str) and result.ok]
        self.attempts.append(Attempt(call, result, repeated=bool(before and before.result == result)))
        return self.attempts[-1]
