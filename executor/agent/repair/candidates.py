"""The ways of asking for a repair, in the order in which they are worth their time."""

import itertools
import re
import textwrap
from collections.abc import Callable, Iterator
from functools import partial

from msgspec import Struct

from executor.agent.conversation import estimate
from executor.agent.repair import prompts
from executor.agent.repair.lines import LineSearch
from executor.agent.repair.places import Place
from executor.agent.repair.prompts import Listing
from executor.code.splice import fenced, indentation, with_definition
from executor.code.syntax import syntax_error
from executor.models.base import Reply, Request
from executor.transcript.events import Message

Ask = Callable[[Request], Reply]

_SYSTEM = Message(role="system", content="You fix code.")
_LINE_TOKENS = 48
_LONG_FUNCTION = 300  # In tokens. Writing out a longer one is slow, and adds more faults than it mends.
_BRANCHES = 8
_SECONDS_FOR_SWAPS = 6
# What a model adds after a function, which only takes time.
_ENDS_OF_PYTHON = ["\n#", "\nif ", "\nprint(", "\ndef test", "\nassert "]


class Way(Struct):
    where: str
    how: str
    path: str
    candidates: Callable[[], Iterator[str]]
    """Each is the whole file. It is valid, and none comes twice."""


def ways(
    places: list[Place], task: str, failure: str, ask: Ask, continues: bool, check_seconds: float
) -> Iterator[Way]:
    """Without end. A place gets its next turn the sooner the likelier it is. `continues` says that the server
    can go on with a reply that has been started."""
    turns = [
        (_Asking(place, task, failure, ask, continues, check_seconds).ways(), place.score**2, [0])
        for place in places
    ]
    while turns:
        own, _, taken = max(turns, key=lambda turn: turn[1] / (1 + turn[2][0] // 2 * 0.6))
        taken[0] += 1
        yield next(own)


class _Asking:
    def __init__(
        self, place: Place, task: str, failure: str, ask: Ask, continues: bool, check_seconds: float
    ) -> None:
        self._continues, self._swaps = continues, max(2, min(int(_SECONDS_FOR_SWAPS / check_seconds), 30))
        self._place, self._ask, self._listing = place, ask, Listing(place)
        self._situation = prompts.situation(task, failure, self._listing)
        self._tokens = estimate(self._listing.up_to(place.definition.end))
        self._seen = {_essence(place.text)}
        self._was_valid = not syntax_error(place.path, place.text)

    def ways(self) -> Iterator[Way]:
        where = f"{self._place.definition.name or 'the code'} in `{self._place.path}`"
        for how, candidates in self._plan():
            yield Way(where, how, self._place.path, partial(self._new_ones, candidates))

    def _plan(self) -> Iterator[tuple[str, Callable[[], Iterator[str]]]]:
        listing, function = self._listing, self._place.definition
        correct, write = prompts.correct(listing), prompts.write(listing)
        search = LineSearch(listing, partial(self._finish_line, correct))
        by_line = self._continues and self._was_valid and not listing.is_stub
        is_short = self._tokens < _LONG_FUNCTION or not by_line
        if by_line:
            yield "line by line", search.first_choices
            yield "with one word changed", partial(search.swaps, self._swaps)
        if is_short and not listing.is_stub and (search.first_doubt or not by_line):
            yield "as a whole", partial(self._whole, correct, 0, search.first_doubt or listing.first)
        for turn in itertools.count():
            heat = min(turn * 0.5, 1)
            if by_line:
                yield "with the model's second thoughts", partial(search.further_choices, _BRANCHES)
            if is_short and function.name:
                yield "written afresh", partial(self._whole, write, heat, listing.first)
            if by_line:
                yield "with one word changed", partial(search.swaps, 2 * self._swaps)
            if is_short and not listing.is_stub:
                yield "after an explanation", partial(self._whole, prompts.explain(listing), heat, None)
            if by_line and turn == 1:
                yield (
                    "line by line, unseen",
                    LineSearch(listing, partial(self._finish_line, write)).first_choices,
                )

    def _new_ones(self, candidates: Callable[[], Iterator[str]]) -> Iterator[str]:
        for text in candidates():
            if (essence := _essence(text)) not in self._seen and not syntax_error(self._place.path, text):
                self._seen.add(essence)
                yield text

    def _request(self, request: str, start: str, max_tokens: int, temperature: float) -> Request:
        messages = [_SYSTEM, Message(role="user", content=self._situation + request)]
        messages += [Message(role="assistant", content=start)] if start else []
        return Request(messages=messages, max_tokens=max_tokens, temperature=temperature, think=False)

    def _finish_line(self, request: str, start: str) -> Reply:
        asked = self._request(request, start, _LINE_TOKENS, 0)
        asked.stop, asked.alternatives = ["\n"], 20
        return self._ask(asked)

    def _whole(self, request: str, temperature: float, line: int | None) -> Iterator[str]:
        """With the reply started up to `line`, the model has nothing to do but write on."""
        listing, place = self._listing, self._place
        start = listing.fence + listing.up_to(line) if line is not None and self._continues else ""
        asked = self._request(request, start, 2 * self._tokens + 400, temperature)
        asked.stop = ["```"] if start else ["\n```\n\n"]
        if place.path.endswith(".py") and start.count("\n") > 1 and place.definition.name:
            asked.stop = ["```", *_ENDS_OF_PYTHON]
            if line == listing.first:  # Or it would begin with a long docstring.
                body = listing.up_to(place.definition.end).removeprefix(listing.up_to(line))
                asked.messages[-1].content += f'{indentation(body) or "    "}"""As above."""\n'
        for code in reversed(fenced(start + self._ask(asked).content)):
            if place.definition.name:
                yield from filter(None, [with_definition(place.path, place.text, place.definition, code)])
            else:
                code = textwrap.indent(
                    textwrap.dedent(code), indentation(listing.lines[place.definition.start])
                )
                yield "".join(
                    [*listing.lines[: place.definition.start], code, *listing.lines[place.definition.end :]]
                )


def _essence(text: str) -> str:
    """The same for code that differs only in comments and spacing."""
    return re.sub(r"(?m)(?<=\S)[ \t]+|^\s*(?:#|//) .*\n|  # .*|^\s*\n", "", text)
