"""A tool as a model or an MCP client is told of it."""

from typing import Any

from msgspec import Struct


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema."""
