"""Whether the calls written in a reply are meant to run, or only quoted. In doubt, nothing runs."""

import re
from collections.abc import Collection, Iterable

from msgspec import Struct

from executor.agent.shapes import MARKER, Found, Planned, find_calls
from executor.models.base import UnreadableCall
from executor.transcript.events import ToolCall

_ANSWER = re.compile(r"^[ \t]*(?:ANSWER|Final Answer):\s*", re.MULTILINE)
_PACKAGING = re.compile(rf"(?:\s|[,;]|```\w*|{MARKER}|</tool_calls?>|</function_calls>|PAUSE)*+")
_OPEN_FENCE = re.compile(r"(?:<tool_call>\s*)?(?:```\w*\s*)?\Z")
_SENTENCE_END = re.compile(r"\n|[.!?] ")


def _phrases(pattern: str) -> re.Pattern[str]:
    """Matches whole words only, and none within a path."""
    pattern = pattern.replace("'", "['\u2019]")
    return re.compile(rf"(?<![\w./-])(?:{pattern})(?![\w/-]|\.\w)", re.IGNORECASE)


_INTENT = _phrases(r"I'll|I (will|should|need to|have to)|I('m| am) going to|let me|let's|calling|thought")
_EXAMPLE = _phrases(r"(an|for|this) example|examples?(?=:)|e\.g\.|for instance")
_SUPPOSING = _phrases(
    r"example|such as|like (this|so)|looks? like|would|could|you (can|may|might)|syntax|format(?= is|:)"
    r"|(says|said|reads|contains|contained)(?=:| this| the following)|(not|\w+n't|never) (run|call|execute)"
)


class Turn(Struct):
    """What a reply comes to: calls with the words that lead up to them, or else an answer."""

    text: str
    calls: list[Planned] = []


def read_turn(text: str, tools: Collection[str], outputs: Iterable[str] = ()) -> Turn:
    """Raises UnreadableCall if a call is meant but cannot be run as it stands."""
    answer = _ANSWER.search(text)
    as_answer = Turn(text[answer.end() if answer else 0 :].strip())
    group = _first_group(text, tools)
    if not group or (answer and answer.start() < group[0].start):
        return as_answer
    before, after = text[: group[0].start], text[group[-1].end :]
    lead_in = _OPEN_FENCE.sub("", before).strip()
    calls = [planned for found in group for planned in found.calls]
    if _is_quoted(before, lead_in, after, group[0].marked):
        return as_answer
    if copied_calls([planned.call for planned in calls], outputs):
        return as_answer
    if not all(found.calls for found in group):
        raise UnreadableCall("it is incomplete or not valid JSON")
    # What follows the calls is dropped: it was written without their results.
    return Turn(lead_in, calls)


def copied_calls(calls: Collection[ToolCall], outputs: Iterable[str]) -> list[ToolCall]:
    """Those of `calls` that are spelled out, in any shape, in a tool's output."""
    suspects = (output for output in outputs if any(call.name in output for call in calls))
    written = [planned.call for output in suspects for found in find_calls(output) for planned in found.calls]
    return [call for call in calls if call in written]


def _first_group(text: str, tools: Collection[str]) -> list[Found]:
    """The first call, and those that follow it with no words between."""
    group: list[Found] = []
    for found in find_calls(text):
        if group and not _PACKAGING.fullmatch(text, group[-1].end, found.start):
            break
        # Unannounced JSON that names no tool is data.
        if group or found.marked or not found.calls or found.calls[0].call.name in tools:
            group.append(found)
    return group


def _is_quoted(before: str, lead_in: str, after: str, marked: bool) -> bool:
    line = before.rpartition("\n")[2]
    if line.lstrip().startswith(">") or line.replace("```", "").count("`") % 2:
        return True
    trailing = _PACKAGING.sub("", after, count=1)
    last_sentence = "" if lead_in.startswith("Thought:") else _SENTENCE_END.split(lead_in)[-1]
    if _EXAMPLE.search(lead_in) or _SUPPOSING.search(last_sentence):
        return True
    if marked and before.count("```") % 2 == 0:
        in_sentence = bool(trailing) and line.rstrip()[-1:].isalnum()
        return in_sentence or bool(_SUPPOSING.search(trailing.partition("\n")[0]))
    return bool(trailing) or bool(lead_in and not _INTENT.search(lead_in))
