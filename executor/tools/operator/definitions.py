"""Makes a tool of each function in the operator's file."""

from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from executor.errors import PolicyError
from executor.policy import Policy
from executor.policy.decision import Decision
from executor.policy.patterns import has_wildcard
from executor.sandbox.output import Outcome
from executor.tools.base import Tool
from executor.tools.call import Call
from executor.tools.operator.process import ToolProcess
from executor.tools.operator.signatures import Signature, ToolsFile, Unsuitable


class OperatorTool(Tool):
    role = "tools"
    uses = "tool process"
    source: ClassVar[bytes]
    """As read at the start, so what runs is what was described."""

    @classmethod
    def offered(cls, policy: Policy) -> bool:
        return policy.check_tool(cls.tool_name).verdict != "deny"

    def judge(self, policy: Policy) -> Decision:
        return policy.check_tool(self.tool_name)

    def detail(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self._arguments().items())
        return f"{self.tool_name}({arguments})"

    def run(self, call: Call, process: ToolProcess) -> Outcome:
        return process.call(call, self.source, self.tool_name, self._arguments())

    def _arguments(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))


def operator_tools(policy: Policy, taken_names: Collection[str]) -> list[type[Tool]]:
    """A function that cannot be a tool is passed over, unless the policy names it."""
    path = policy.tools.file or ""
    try:
        source = Path(path).read_bytes()
        module = ToolsFile(source, path)
    except (OSError, SyntaxError, ValueError) as error:
        raise PolicyError(
            f"Cannot read the tools in {path}: {error}. Correct the file or tools.file."
        ) from error
    named = {rule.tool: rule for rule in policy.tools.allow + policy.tools.ask if not has_wildcard(rule.tool)}
    for name in named.keys() - module.functions.keys():
        choices = get_close_matches(name, module.functions, n=1) or module.functions
        raise PolicyError(
            f"{named[name].origin}: {path} defines no function {name}. Name one of: {', '.join(choices)}."
        )
    tools = []
    for name, function in module.functions.items():
        try:
            if name in taken_names:
                raise Unsuitable("a built-in tool has that name. Rename it")
            tools.append(_define(name, module.signature(function), source))
        except Unsuitable as reason:
            if name in named:
                raise PolicyError(f"{path}:{function.lineno}: {name} cannot be a tool: {reason}.") from None
    return tools


def _define(name: str, signature: Signature, source: bytes) -> type[Tool]:
    # The prefix keeps a parameter such as `role` or `run` apart from the tool's own attributes.
    fields = [(f"given_{parameter}", *definition) for parameter, definition in signature.parameters.items()]
    tool: Any = msgspec.defstruct(
        name,
        fields,
        bases=(OperatorTool,),
        namespace={"tool_name": name, "source": source, "__doc__": signature.description},
        kw_only=True,
        rename=lambda field: field.removeprefix("given_"),
    )
    try:
        tool.spec()
    except TypeError as error:
        raise Unsuitable(f"its types are ambiguous in JSON ({error})") from None
    return tool  # type: ignore[no-any-return]
