"""Candidates that change one line.

The model writes the function out again a line at a time, always after the original's lines. Where it writes
something else, that is a candidate. Where it copies, the tokens that it nearly chose lead to more.
"""

import builtins
import heapq
import itertools
import keyword
import math
import re
from collections.abc import Callable, Iterator

from executor.agent.repair.prompts import Listing
from executor.code.splice import indentation
from executor.models.base import Reply

Continue = Callable[[str], Reply]
"""Has the model finish the last line of a reply that starts so."""

_MOST_LINES = 25
_MOST_SUSPECT = 0.9  # These go first. Within each group the order is the file's, which keeps the cache warm.
_BRANCHES_AT_A_TOKEN = 6
_COMMON_WORDS = {*dir(builtins), *keyword.kwlist, "true", "false"}
_NO_CODE = re.compile(r"\s*(?:#|//|```|\"\"\"|$)")
_WORD = re.compile(r"\w+|[-+*/%<>=!&|^]+")


class LineSearch:
    def __init__(self, listing: Listing, complete: Continue) -> None:
        self._listing, self._complete = listing, complete
        self.first_doubt: int | None = None
        """The first line that the model would not copy."""
        self._starts: list[tuple[float, int, str]] = []
        self._swaps: list[tuple[float, int, str]] = []
        """Other starts of a line, and the line with one word changed. Both are heaps, the likeliest first."""
        self._words = set(_WORD.findall(listing.up_to(listing.place.definition.end)))

    def first_choices(self) -> Iterator[str]:
        listing = self._listing
        for number, weight in sorted(
            self._suspects().items(), key=lambda each: (each[1] < _MOST_SUSPECT, each[0])
        ):
            reply = self._complete(start := listing.fence + listing.up_to(number))
            if reply.content.lstrip().startswith(("#", "//")):  # It announces its fix.
                self.first_doubt = self.first_doubt or number
                reply = self._complete(f"{start}{reply.content}\n")
            self._note_alternatives(number, weight, reply)
            for candidate in self._with_line(number, reply.content):
                self.first_doubt = self.first_doubt or number
                yield candidate

    def swaps(self, most: int) -> Iterator[str]:
        """These cost the model nothing."""
        for _ in range(min(most, len(self._swaps))):
            _, number, line = heapq.heappop(self._swaps)
            yield from itertools.islice(self._with_line(number, line), 1)

    def further_choices(self, most: int) -> Iterator[str]:
        for _ in range(min(most, len(self._starts))):
            _, number, start = heapq.heappop(self._starts)
            rest = (
                ""
                if "\n" in start
                else self._complete(self._listing.fence + self._listing.up_to(number) + start).content
            )
            yield from self._with_line(number, start + rest)

    def _suspects(self) -> dict[int, float]:
        listing, ran = self._listing, self._listing.place.lines
        highest, weights = max(ran.values(), default=1), {}
        for number in range(listing.first, listing.place.definition.end):
            if re.search(r"\w", listing.lines[number]) and not _NO_CODE.match(listing.lines[number]):
                # A line that is skipped may be the fault too, so each counts as its neighbours do.
                weights[number] = (
                    max(ran.get(number + step, 0) for step in (-1, 0, 1)) / highest if ran else 1
                )
        return {
            number: weights[number]
            for number in sorted(weights, key=lambda each: -weights[each])[:_MOST_LINES]
            if weights[number]
        }

    def _note_alternatives(self, number: int, weight: float, reply: Reply) -> None:
        original, written = self._listing.lines[number].removeprefix(self._listing.indent), ""
        for token in reply.tokens:
            for rank, (text, logprob) in enumerate(token.alternatives):
                start, cost = written + text, -logprob - 2 * math.log(weight)
                if (
                    original.startswith(start)
                    or start.rstrip() == original.rstrip()
                    or re.search(r"#|`|^\s*(?:\n|//)", start)
                ):
                    continue
                if text != token.text and rank < _BRANCHES_AT_A_TOKEN:
                    # Rank counts too, or one doubtful spot would take every turn.
                    heapq.heappush(self._starts, (cost + rank / 2, number, start))
                if swapped := self._swapped(original, start):
                    heapq.heappush(self._swaps, (cost, number, swapped))
            if not original.startswith(written := written + token.text):
                break

    def _swapped(self, original: str, start: str) -> str | None:
        """The original line with the one word or operator in which `start` differs from it."""
        for old, new in zip(_WORD.finditer(original), _WORD.finditer(start), strict=False):
            if old[0] != new[0]:
                alike = (
                    old.start() == new.start()
                    and old[0].isidentifier() + old[0].isdigit() == new[0].isidentifier() + new[0].isdigit()
                )
                is_known = not new[0].isidentifier() or new[0] in self._words or new[0] in _COMMON_WORDS
                return (
                    original[: old.start()] + new[0] + original[old.end() :] if alike and is_known else None
                )
        return None

    def _with_line(self, number: int, written: str) -> Iterator[str]:
        """In place of that line. If it starts otherwise, it may also be one that is missing before it."""
        lines, written = self._listing.lines, written.partition("\n")[0]
        line, original = self._listing.indent + re.sub(r"  # .*", "", written).rstrip() + "\n", lines[number]
        if _NO_CODE.match(line) or line.split() == re.sub(r"  # .*", "", original).split():
            return
        yield "".join([*lines[:number], line, *lines[number + 1 :]])
        is_another = re.findall(r"\w+", line)[:1] != re.findall(r"\w+", original)[:1] or indentation(
            line
        ) != indentation(original)
        if is_another and line not in lines[number : number + 3]:
            yield "".join([*lines[:number], line, *lines[number:]])
