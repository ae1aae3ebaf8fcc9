"""Which tools there are. Those that few calls need are imported on first use."""

from __future__ import annotations

import pkgutil
from functools import cached_property
from typing import TYPE_CHECKING

from executor.tools.ask import AskUser
from executor.tools.base import Tool, ToolError, ToolSpec

if TYPE_CHECKING:
    from executor.tools.run import Run

BUILT_IN = {
    "bash": "executor.tools.bash:Bash",
    "read_file": "executor.tools.files:ReadFile",
    "write_file": "executor.tools.files:WriteFile",
    "edit_file": "executor.tools.files:EditFile",
    "list_files": "executor.tools.files:ListFiles",
    "rename_file": "executor.tools.files:RenameFile",
    "make_temp_dir": "executor.tools.files:MakeTempDir",
    "terraform": "executor.tools.terraform:Terraform",
    "http_get": "executor.tools.http:HttpGet",
    "ask_user": "executor.tools.ask:AskUser",
}
_THIN_COMMAND = "executor.tools.terraform:TerraformCommand"


class Catalog:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._tools: dict[str, type[Tool]] = {}
        if run.policy.tools.file:
            from executor.tools.operator.definitions import operator_tools

            self._tools = {tool.tool_name: tool for tool in operator_tools(run.policy, BUILT_IN)}

    def find(self, name: str, nested: bool = False) -> type[Tool]:
        """A nested call comes from a thin command, with a command line for arguments."""
        if nested:
            tool: type[Tool] = pkgutil.resolve_name(_THIN_COMMAND)
            return tool
        if name not in self._tools and name in BUILT_IN:
            self._tools[name] = pkgutil.resolve_name(BUILT_IN[name])
        if name not in self._tools:
            offered = ", ".join(spec.name for spec in self.specs)
            raise ToolError(f"There is no tool named {name[:100]!r}. The tools are: {offered}.")
        return self._tools[name]

    @cached_property
    def specs(self) -> list[ToolSpec]:
        tools = [self.find(name) for name in {**BUILT_IN, **self._tools}]
        usable = [tool for tool in tools if tool is not AskUser or self._run.ask]
        return [tool.spec() for tool in usable if tool.offered(self._run.policy)]
