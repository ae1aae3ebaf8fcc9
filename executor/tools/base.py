"""What a tool is: typed arguments that can judge and run themselves."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import msgspec
from msgspec import Struct

from executor.policy.decision import Decision

if TYPE_CHECKING:
    from executor.policy import Policy
    from executor.tools.call import Call

Role = Literal["bash", "terraform", "tools"]
"""Each has a container, secrets and a network allowance of its own."""


class ToolError(Exception):
    """A failure that the model can act on. It becomes the call's output."""


class Outcome(Struct):
    """What a tool hands back to the door, which masks, bounds and records it."""

    output: str
    ok: bool = True
    exit_code: int | None = None
    timed_out: bool = False
    tail: str = ""
    skipped: int = 0
    """Bytes already dropped between `output` and `tail`."""
    errors: str = ""
    """Follows the output, except for a thin command, which writes it to stderr."""
    partial: bool = False
    """The tool itself left something out, and its note says what."""
    note: str = ""
    """Follows the output and is never cut."""


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema."""


class Tool(Struct, forbid_unknown_fields=True):
    """A subclass's fields are the tool's arguments, and its docstring is what the model is told."""

    tool_name: ClassVar[str]
    role: ClassVar[Role | None] = "bash"
    """The container that it works in. None if it touches no file."""
    restores_masks: ClassVar[bool] = False
    """It deals with masks in its arguments itself. For any other tool the door refuses them."""

    @classmethod
    def offered(cls, policy: Policy) -> bool:
        """Whether the policy could allow any call of this tool."""
        return True

    @classmethod
    def spec(cls) -> ToolSpec:
        _, schemas = msgspec.json.schema_components([cls])
        schema = schemas[cls.__name__]
        parameters = {"type": "object", "properties": schema["properties"], "required": schema["required"]}
        return ToolSpec(cls.tool_name, " ".join((inspect.getdoc(cls) or "").split()), parameters)

    def judge(self, policy: Policy) -> Decision:
        raise NotImplementedError

    def detail(self) -> str:
        """What a person is shown when the policy asks."""
        return "\n".join(f"{name}: {value}" for name, value in msgspec.structs.asdict(self).items())

    def run(self, call: Call) -> Outcome:
        raise NotImplementedError
