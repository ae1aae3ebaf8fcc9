"""A tool as a model or an MCP client is told of it."""

from typing import Any

from msgspec import Struct

BUILT_IN_NAMES = (
    *("bash", "read_file", "write_file", "edit_file", "list_files", "rename_file", "make_temp_dir"),
    *("replace_function", "search", "terraform", "http_get", "ask_user"),
)


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema."""
