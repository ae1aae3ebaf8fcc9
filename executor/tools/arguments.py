"""Turns a call's raw arguments into a tool, or says what is wrong with them."""

import os
from typing import Any

import msgspec

from executor.tools.base import Tool, ToolError

MAX_BYTES = 16 << 20
_BYTES = (bytes, bytearray, memoryview)


def as_json(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments as plain JSON values, which is how they are judged, recorded and sent."""
    try:
        # JSON would turn bytes into base64, and that would pass for the text.
        plain = msgspec.to_builtins(arguments, builtin_types=_BYTES, enc_hook=_path_text, str_keys=True)
        encoded = msgspec.json.encode(_without_bytes(plain))
        if len(encoded) > MAX_BYTES:
            raise ToolError(f"The arguments exceed {MAX_BYTES >> 20} MiB. Do the work in smaller pieces.")
        return msgspec.json.decode(encoded, type=dict[str, Any])
    except (ValueError, TypeError, OverflowError, RecursionError, msgspec.MsgspecError) as error:
        raise ToolError(
            f"The arguments must be a JSON object of valid Unicode ({type(error).__name__})."
        ) from None


def _path_text(value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise ToolError(
        f"An argument is of the type {type(value).__name__}. Give text, a number, a list or a dict."
    )


def _without_bytes(value: Any) -> Any:
    if isinstance(value, _BYTES):
        raise ToolError(
            "An argument is bytes, and tools take text. Decode it; for a binary file, use base64 in bash."
        )
    for inner in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    ):
        _without_bytes(inner)
    return value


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
