"""The shapes in which models write a call as text. Finding one says nothing of whether it is meant."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from warnings import catch_warnings

from msgspec import Struct

from executor.models.base import recordable
from executor.transcript.events import ToolCall

MARKER = (
    r"<\|?(?:tool_calls?|tools?|tool_use|function_calls?)\|?>|<\|python_tag\|>|\[TOOL_CALLS\]|\bCALL_TOOL:"
    r"|\b(?:ACTION|Action):"
)
_START = re.compile(
    rf"""(?P<marker>(?:{MARKER})\s*+(?:```\w*\s*+)?)?
    (?: <function=(?P<xml>[\w.-]+)>
      | \b(?P<named>[\w.-]{{1,64}})\[ARGS\]\s*
      | \b(?P<keyed>[\w.-]{{1,64}})\s{{0,8}}(?=<arg_key>)
      | (?=(?:\[\s*+)?\{{\s*+["']) )""",
    re.VERBOSE,
)
_KEYED = re.compile(r"\s*<arg_key>([^<]*)</arg_key>\s*<arg_value>(.*?)</arg_value>", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=([\w.-]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_STRING_OR_BRACKET = re.compile(r""""(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])*+'?|[][{}]""", re.DOTALL)
_NAME_KEYS = ("name", "tool", "tool_name", "function_name", "function")
_ARGUMENT_KEYS = ("arguments", "args", "parameters", "params", "function_params")


class Planned(Struct):
    """A call that the model asked for."""

    call: ToolCall
    output: str = ""
    """The name by which later calls of the same turn may use its output."""


class Found(Struct):
    start: int
    end: int
    marked: bool
    """A tag or keyword announces it as a call."""
    calls: list[Planned]
    """Empty if it is announced, or begins as a call, but is incomplete or malformed."""


def find_calls(text: str) -> Iterator[Found]:
    position = 0
    while start := _START.search(text, position):
        marked = bool(start["marker"] or start["xml"] or start["named"] or start["keyed"])
        if start["keyed"]:
            value, end = _keyed(text, start.end())
        elif start["xml"]:
            value, end = _xml(text, start.end())
        else:
            value, end = _literal(text, start.end())
        if name := start["xml"] or start["named"] or start["keyed"]:
            value = value if value is None else {"name": name, "arguments": value}
        calls = _calls(value)
        if calls or marked or (value is None and begins_as_call(text[start.end() : end])):
            yield Found(start.start(), end, marked, calls)
        position = max(end, start.end() + 1)


def _xml(text: str, start: int) -> tuple[Any, int]:
    body, closed, _ = text[start:].partition("</function>")
    end = start + len(body) + len(closed)
    if not closed or body.count("<parameter=") != body.count("</parameter>"):
        return None, end
    return (_parse(body) if body.lstrip().startswith("{") else dict(_PARAMETER.findall(body))), end


def _keyed(text: str, start: int) -> tuple[Any, int]:
    arguments = {}
    while pair := _KEYED.match(text, start):
        arguments[pair[1].strip()], start = pair[2], pair.end()
    return (arguments, start) if text[start:].lstrip().startswith("</tool_call>") else (None, len(text))


def _literal(text: str, start: int) -> tuple[Any, int]:
    """The bracketed value at `start`, and where it ends."""
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth <= 0:
            return _parse(text[start : token.end()]), token.end()
    return None, len(text)


def _parse(source: str) -> Any:
    # Models break lines inside strings, and use Python's single quotes and trailing commas.
    for parse in (json.JSONDecoder(strict=False).decode, ast.literal_eval):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            catch_warnings(action="ignore"),
        ):
            return recordable(parse(source.strip()))
    return None


def begins_as_call(source: str) -> bool:
    return all(re.search(rf"""["']({"|".join(keys)})["']""", source) for keys in (_NAME_KEYS, _ARGUMENT_KEYS))


def _calls(value: Any) -> list[Planned]:
    if isinstance(value, dict) and isinstance(value.get("tool_calls"), list):
        value = value["tool_calls"]
    planned = [_call(entry) for entry in (value if isinstance(value, list) else [value])]
    return [entry for entry in planned if entry] if all(planned) else []


def _call(value: Any) -> Planned | None:
    if not isinstance(value, dict):
        return None
    if isinstance(value.get("function"), dict):
        value = value["function"]
    name_key = next((key for key in _NAME_KEYS if isinstance(value.get(key), str)), None)
    if name_key is None or "description" in value:  # With a description it defines a tool.
        return None
    beside_name = {key: item for key, item in value.items() if key not in (name_key, "output")}
    arguments = next((value[key] or {} for key in _ARGUMENT_KEYS if key in value), beside_name)
    if isinstance(arguments, str):
        arguments = _parse(arguments)
    if not isinstance(arguments, dict):
        return None
    output = value.get("output")
    return Planned(ToolCall(value[name_key], arguments), output if isinstance(output, str) else "")
