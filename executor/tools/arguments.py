"""Turns a call's raw arguments into a tool, or says what is wrong with them."""

from collections.abc import Callable
from typing import Any

import msgspec

from executor.tools.base import Tool, ToolError

MAX_BYTES = 16 << 20
_MAX_DEPTH = 32


def as_json(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments as plain JSON values, which is how they are judged, recorded and sent."""
    try:
        encoded = msgspec.json.encode(arguments, enc_hook=str)
        if len(encoded) > MAX_BYTES:
            raise ToolError(f"The arguments exceed {MAX_BYTES >> 20} MiB. Do the work in smaller pieces.")
        return msgspec.json.decode(encoded, type=dict[str, Any])
    except (ValueError, TypeError, OverflowError, RecursionError, msgspec.MsgspecError) as error:
        raise ToolError(
            f"The arguments must be a JSON object of valid Unicode ({type(error).__name__})."
        ) from None


def map_text(value: Any, change: Callable[[str], Any], depth: int = 0) -> Any:
    """`value` with `change` applied to every string in it."""
    if isinstance(value, str):
        return change(value)
    if depth > _MAX_DEPTH:
        raise ToolError(f"The arguments are nested more than {_MAX_DEPTH} deep.")
    if isinstance(value, dict):
        return {change(key): map_text(inner, change, depth + 1) for key, inner in value.items()}
    return [map_text(inner, change, depth + 1) for inner in value] if isinstance(value, list) else value


def build(tool: type[Tool], arguments: dict[str, Any]) -> Tool:
    # Models write null for an argument that they mean to leave out.
    given = {name: value for name, value in arguments.items() if value is not None}
    try:
        return msgspec.convert(given, tool, strict=False)
    except msgspec.ValidationError as error:
        fields = msgspec.structs.fields(tool)
        usage = ", ".join(field.encode_name + ("" if field.required else " (optional)") for field in fields)
        raise ToolError(
            f"Bad arguments: {error}. {tool.tool_name} takes: {usage or 'no arguments'}."
        ) from None
