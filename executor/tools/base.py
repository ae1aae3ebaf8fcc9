"""What a tool is: typed arguments that can judge and run themselves."""

import inspect
from typing import Any, ClassVar, Literal

import msgspec
from msgspec import Struct

from executor.policy import Policy
from executor.policy.decision import Decision
from executor.sandbox.output import Outcome
from executor.tool_spec import ToolSpec
from executor.tools.call import Call

Role = Literal["bash", "terraform", "tools"]
"""Each has a container, secrets and a network allowance of its own."""


class ToolError(Exception):
    """A failure that the model can act on. It becomes the call's output."""


class Tool(Struct, forbid_unknown_fields=True):
    """A subclass's fields are the tool's arguments, and its docstring is what the model is told."""

    tool_name: ClassVar[str]
    role: ClassVar[Role | None] = "bash"
    """The container that it works in. None if it touches no file."""
    uses: ClassVar[str] = ""
    """The name of what `run` is handed besides the call."""
    reports_a_change: ClassVar[bool] = False
    """Its output only says that a change was made, so it is dropped if that change does not arrive."""
    needs_dependencies: ClassVar[bool] = False
    """If the project's manifests have changed, the set-up step runs first."""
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

    @classmethod
    def recorded(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        """What the transcript gets of the masked arguments."""
        return arguments

    def judge(self, policy: Policy) -> Decision:
        raise NotImplementedError

    def detail(self) -> str:
        """What a person is shown when the policy asks."""
        return "\n".join(f"{name}: {value}" for name, value in msgspec.structs.asdict(self).items())

    def run(self, call: Call, equipment: Any, /) -> Outcome:
        raise NotImplementedError
