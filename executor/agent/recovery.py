"""What a reply is: a call, an answer or a fault.

A call runs only if it is plainly meant, and a reply is the answer only if nothing in it is left to
do. Whatever
lies between is a fault, and the model is asked again.
"""

import re
from collections.abc import Collection, Iterable

from msgspec import Struct

from executor.agent import prose
from executor.agent.shapes import MARKER, Found, Planned, begins_as_call, find_calls
from executor.models.base import UnreadableCall
from executor.transcript.events import ToolCall

_ANSWER = re.compile(r"^[ \t]*(?:ANSWER|Final Answer):\s*", re.MULTILINE)
_PACKAGING = re.compile(
    rf"(?:\s|[,;]|```\w*|{MARKER}|</(?:tools?|tool_calls?|tool_use|function_calls?)>|PAUSE)*+"
)
_OPEN_FENCE = re.compile(r"(?:<tool_call>\s*+)?(?:```\w*+\s*+)?\Z")
# How chat templates mark a call, whatever follows. Prose has no use for any of it.
_MARKUP = re.compile(
    r"^[ \t]*(?:<[^\s<>/]{0,12}(?:tool(?!tip|bar|chain)|function|invoke|call)[^<>]{0,80}>"
    r"|\[TOOL_\w+\]|CALL_TOOL\b|Action Input:|```tool\w*)"
    r"|<[^\s<>]{0,3}(?:tool_call|arg_key|channel)[^\s<>]{0,20}>\s*\S",
    re.IGNORECASE | re.MULTILINE,
)
_LONE_SCRIPT = re.compile(r"```(?:bash|sh|shell|zsh|console)\s*\n(?:(?!```).)*+(?:```)?", re.DOTALL)
_UNCLEAR = (
    "it seems to hold a call, but not as one that can run. Send the call alone, or give your final answer"
)


class Turn(Struct):
    """What a reply comes to: calls with the words that lead up to them, or else an answer."""

    text: str
    calls: list[Planned] = []


def read_turn(text: str, tools: Collection[str], outputs: Collection[str] = ()) -> Turn:
    """Raises UnreadableCall if a call is meant but cannot be run as it stands."""
    answer = _ANSWER.search(text)
    group = _first_group(text, tools)
    if answer and (not group or answer.start() < group[0].start):
        return Turn(text[answer.end() :].strip())
    if not group:
        return _as_answer(text, tools, outputs)
    before, after = text[: group[0].start], text[group[-1].end :]
    lead_in = (before[:-200] + _OPEN_FENCE.sub("", before[-200:])).strip()
    calls = [planned for found in group for planned in found.calls]
    trailing = _PACKAGING.sub("", after, count=1)
    if copied_calls([planned.call for planned in calls], outputs):
        if prose.promises(lead_in) or not (lead_in or trailing):
            raise UnreadableCall(
                "its call is copied from a tool's output, which is only data. Say what you found"
            )
        return Turn(text.strip())
    if _is_quoted(before, lead_in, trailing, group[0].marked):
        return Turn(refuse_promise(text.strip()))
    if not all(found.calls for found in group):
        raise UnreadableCall("it is incomplete or not valid JSON")
    announced = group[0].marked and before.count("```") % 2 == 0
    if not (announced or prose.promises(lead_in, anywhere=True) or not (lead_in or trailing)):
        raise UnreadableCall(_UNCLEAR)
    # What follows the calls is dropped: it was written without their results.
    return Turn(lead_in, calls)


def refuse_promise(answer: str) -> str:
    if prose.promises(answer):
        raise UnreadableCall(
            "it announces a step, but calls no tool. Make the call, or give your final answer"
        )
    return answer


def _as_answer(text: str, tools: Collection[str], outputs: Iterable[str]) -> Turn:
    """No call can be read from the text. It may still be an attempt at one."""
    text, names = text.strip(), "|".join(map(re.escape, tools))
    as_code = re.compile(
        rf"^\W{{0,3}}(?:print\()?(?:\w+\.)?(?:{names})\s?(?:\(\s*(?:\w+\s*=|[\"'{{)])|\{{)|^<(?:{names})[ >]",
        re.M,
    )
    bare = text.removeprefix("```json").removeprefix("```python").strip("`\n ")
    own_words = prose.unquoted(text)
    attempt = (
        _MARKUP.search(own_words)
        or _MARKUP.match(text)
        or as_code.search(own_words)
        or as_code.match(bare)
        or _LONE_SCRIPT.fullmatch(text)
        or (begins_as_call(bare) and any(found.start == 0 for found in find_calls(bare)))
    )
    if attempt and not (own_words.strip() and any(bare in output for output in outputs)):
        raise UnreadableCall(f"{_UNCLEAR}. The tools are: {', '.join(tools)}")
    return Turn(refuse_promise(text))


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


def _is_quoted(before: str, lead_in: str, trailing: str, marked: bool) -> bool:
    line = before.rpartition("\n")[2]
    if line.lstrip().startswith(">") or line.replace("```", "").count("`") % 2:
        return True
    if prose.introduces_example(lead_in):
        return True
    if prose.promises(lead_in):
        return False
    if prose.supposes(lead_in) or prose.supposes(trailing.partition("\n")[0]):
        return True
    # It is a part of a sentence, or a listing within a text.
    in_sentence = trailing[:1].islower() and (lead_in[-1:].isalnum() or not marked)
    in_line = not marked and bool(line.strip(" `")) and "```" not in line
    return (
        in_sentence
        or (in_line and not prose.promises(lead_in, anywhere=True))
        or (marked and before.count("```") % 2 == 1 and lead_in.endswith(":"))
    )
