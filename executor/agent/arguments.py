"""A call's arguments as the model meant them: earlier outputs filled in, plain type slips mended."""

import json
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from executor.tools.base import ToolError
from executor.transcript.events import ToolCall

_TYPES: dict[str, tuple[type, ...]] = {
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
_REFERENCE = re.compile(r"\{\{\s*(\w+)\s*\}\}|\$?\{(\w+)\}|\$(\w+)")


def coerce(arguments: Mapping[str, Any], parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Fit `arguments` to the tool's schema where only one meaning is possible. The door refuses the rest."""
    properties, required = parameters.get("properties", {}), parameters.get("required", ())
    return {
        name: _coerce(value, properties.get(name, {}))
        for name, value in arguments.items()
        if name in required or not _left_out(value, properties.get(name, {}))
    }


def _kinds(schema: Mapping[str, Any]) -> list[str]:
    declared = [option.get("type", []) for option in schema.get("anyOf", [schema])]
    return [kind for entry in declared for kind in ([entry] if isinstance(entry, str) else entry)]


def _left_out(value: Any, schema: Mapping[str, Any]) -> bool:
    return value is None or (value in ("", "null") and "string" not in _kinds(schema))


def _coerce(value: Any, schema: Mapping[str, Any]) -> Any:
    kinds = _kinds(schema)
    accepted = [python_type for kind in kinds for python_type in _TYPES.get(kind, ())]
    if value is None or type(value) in accepted:
        return value
    if "string" in kinds:
        return value if isinstance(value, str | list) else json.dumps(value, ensure_ascii=False)
    if isinstance(value, str):
        with suppress(ValueError):
            parsed = json.loads(value.lower() if "boolean" in kinds else value)
            if type(parsed) in accepted:
                return parsed
    return value


def substitute(call: ToolCall, outputs: Mapping[str, str | None]) -> dict[str, Any]:
    """Fill in the named outputs of this turn's earlier calls. None stands for one that is not to be had."""

    def output(name: str) -> str:
        text = outputs[name]
        if text is None:
            raise ToolError(f"Not run: it needs {name}, and the call that makes it gave no complete result.")
        return text if "\n" in text.rstrip("\r\n") else text.rstrip("\r\n")

    def embedded(match: re.Match[str]) -> str:
        name = match[match.lastindex or 0]
        if name not in outputs:
            return match[0]
        if call.name == "bash" and match[0] != match.string:
            return _shell_word(output(name), match.string[: match.start()])
        return output(name)

    def fill(value: Any) -> Any:
        if isinstance(value, str):
            return output(value) if value in outputs else _REFERENCE.sub(embedded, value)
        if isinstance(value, dict):
            return {key: fill(item) for key, item in value.items()}
        return [fill(item) for item in value] if isinstance(value, list) else value

    return {name: fill(value) for name, value in call.arguments.items()}


def _shell_word(text: str, before: str) -> str:
    """`text` as data, whichever quotes are open at the end of `before`."""
    for quote in ("", '"', "'"):
        with suppress(ValueError):
            shlex.split(before + quote)
            return quote + shlex.quote(text) + quote
    raise ToolError("Not run: an earlier output cannot be placed safely in this command.")
