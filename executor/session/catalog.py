"""Which tools there are, and what each is handed. Those that few calls need are imported on first use."""

import pkgutil
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from executor.policy import Policy
from executor.tool_spec import ToolSpec
from executor.tools.base import Tool, ToolError

BUILT_IN = {
    "bash": "executor.tools.bash:Bash",
    "read_file": "executor.tools.files:ReadFile",
    "write_file": "executor.tools.files:WriteFile",
    "edit_file": "executor.tools.files:EditFile",
    "replace_function": "executor.tools.files:ReplaceFunction",
    "search": "executor.tools.search:Search",
    "list_files": "executor.tools.files:ListFiles",
    "rename_file": "executor.tools.files:RenameFile",
    "make_temp_dir": "executor.tools.files:MakeTempDir",
    "terraform": "executor.terraform.tool:Terraform",
    "http_get": "executor.tools.http:HttpGet",
    "ask_user": "executor.tools.ask:AskUser",
}
THIN_COMMAND = "executor.terraform.tool:TerraformCommand"
USERS_OWN = {"recover": "executor.terraform.recovery:Recover"}


class Catalog:
    def __init__(self, policy: Policy, equipment: Mapping[str, Callable[[], object]]) -> None:
        """`equipment` gives what a tool `uses`. One whose equipment is missing is not offered."""
        self._policy, self._equipment = policy, equipment
        self._tools: dict[str, type[Tool]] = {}
        if policy.tools.file:
            from executor.tools.operator.definitions import operator_tools

            self._tools = {tool.tool_name: tool for tool in operator_tools(policy, BUILT_IN)}

    def find(self, name: str, nested: bool = False, by_user: bool = False) -> type[Tool]:
        """A nested call comes from a thin command, with a command line for arguments."""
        if nested or (by_user and name in USERS_OWN):
            tool: type[Tool] = pkgutil.resolve_name(THIN_COMMAND if nested else USERS_OWN[name])
            return tool
        if name not in self._tools and name in BUILT_IN:
            self._tools[name] = pkgutil.resolve_name(BUILT_IN[name])
        if name not in self._tools:
            offered = ", ".join(spec.name for spec in self.specs)
            raise ToolError(f"There is no tool named {name[:100]!r}. The tools are: {offered}.")
        return self._tools[name]

    def equipment(self, tool: Tool) -> Any:
        return self._equipment[tool.uses]() if tool.uses in self._equipment else None

    @cached_property
    def specs(self) -> list[ToolSpec]:
        tools = [self.find(name) for name in {**BUILT_IN, **self._tools}]
        usable = [tool for tool in tools if not tool.uses or tool.uses in self._equipment]
        return [tool.spec() for tool in usable if tool.offered(self._policy)]
