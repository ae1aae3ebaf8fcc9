"""The terraform tool, and the call that `terraform` and `tofu` make from the shell."""

from __future__ import annotations

import posixpath
from typing import TYPE_CHECKING, Annotated, Literal, get_args

from msgspec import Meta

from executor.policy.decision import Decision
from executor.policy.terraform.rules import Engine, GuardedCommand
from executor.sandbox.types import WORKSPACE
from executor.tools.base import Outcome, Tool
from executor.tools.terraform.command_line import CommandLine, parse_command_line, split_words

if TYPE_CHECKING:
    from executor.policy import Policy
    from executor.tools.call import Call


class _TerraformCall(Tool):
    tool_name = "terraform"
    role = "terraform"

    @classmethod
    def offered(cls, policy: Policy) -> bool:
        return all(layer.terraform.in_use for layer in policy.layers)

    def command_line(self) -> CommandLine:
        raise NotImplementedError

    def judge(self, policy: Policy) -> Decision:
        if not self.offered(policy):
            reason = "The policy has no terraform section. The user can choose one that does: -p terraform."
            return Decision("deny", "terraform", reason)
        line = self.command_line()
        migrates = line.switch("migrate-state") or line.switch("force-copy")
        name = "init -migrate-state" if migrates else line.command
        if name not in get_args(GuardedCommand):
            return Decision("allow", str(line), "Its sources and its plan are judged as it runs.")
        if all(name in layer.terraform.commands for layer in policy.layers):
            return Decision("allow", str(line), rule=name)
        reason = (
            f"`{name}` bypasses the plan check, and the policy does not list it under terraform.commands."
        )
        return Decision("deny", str(line), reason)

    def _perform(self, call: Call, brief: bool) -> Outcome:
        from executor.tools.terraform.commands import perform

        line = self.command_line()
        output = perform(call, line)
        text = output.summary if brief and output.summary is not None else output.stdout
        has_changes = output.exit_code == 2 and line.switch("detailed-exitcode")
        return Outcome(
            text,
            ok=not output.exit_code or has_changes,
            exit_code=output.exit_code,
            timed_out=output.timed_out,
            errors=output.stderr,
            note=output.note.strip(),
        )


class Terraform(_TerraformCall):
    """Run Terraform on a folder's .tf files. `apply` makes the changes; it does init and plan by itself."""

    action: Literal["init", "validate", "fmt", "plan", "apply", "destroy", "output"]
    dir: str = "."
    workspace: Annotated[str, Meta(description="A Terraform workspace's name, if the task gives one.")] = ""
    flags: Annotated[str, Meta(description="Any -var, -var-file, -backend-config or -target flags.")] = ""

    def command_line(self) -> CommandLine:
        argv, folder = [self.action, *split_words(self.flags)], posixpath.join(WORKSPACE, self.dir)
        if folder.endswith((".tf", ".tf.json", ".tofu", ".tfvars")):  # Small models name the file.
            folder = posixpath.dirname(folder)
        return parse_command_line(None, argv, folder, {"TF_WORKSPACE": self.workspace})

    def run(self, call: Call) -> Outcome:
        return self._perform(call, brief=True)


class TerraformCommand(_TerraformCall):
    """A command line from the shell. It gets Terraform's own output and exit code."""

    program: Engine
    argv: list[str]
    cwd: str
    env: dict[str, str]

    def command_line(self) -> CommandLine:
        return parse_command_line(self.program, self.argv, self.cwd, self.env)

    def run(self, call: Call) -> Outcome:
        return self._perform(call, brief=False)
