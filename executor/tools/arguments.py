"""Turns a call's raw arguments into a tool, or says what is wrong with them."""

from typing import Any

import msgspec

from executor.tools.base import Tool, ToolError

MAX_BYTES = 16 << 20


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
