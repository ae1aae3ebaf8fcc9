"""The terraform tool, and the call that `terraform` and `tofu` make from the shell."""

import posixpath
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta

from executor.paths import WORKSPACE
from executor.policy import Policy
from executor.policy.decision import Decision, from_layer, of_layers
from executor.policy.terraform.rules import Engine, GuardedCommand
from executor.sandbox.output import Outcome
from executor.terraform.command_line import CommandLine, parse_command_line, split_words
from executor.terraform.memory import Memory
from executor.tools.base import Tool
from executor.tools.call import Call


class TerraformCall(Tool):
    tool_name = "terraform"
    role = "terraform"
    uses = "terraform memory"

    @classmethod
    def offered(cls, policy: Policy) -> bool:
        return all(layer.terraform.in_use for layer in policy.layers)

    def command_line(self) -> CommandLine:
        raise NotImplementedError

    def judge(self, policy: Policy) -> Decision:
        if not self.offered(policy):
            reason = "The policy has no terraform section. The user can choose one that does: -p terraform."
            if not policy.layers[-1].terraform.in_use and policy.layers[1:]:
                return from_layer(1, Decision("deny", "terraform", "The ceiling has no terraform section."))
            return Decision("deny", "terraform", reason)
        line = self.command_line()
        migrates = line.switch("migrate-state") or line.switch("force-copy")
        name = "init -migrate-state" if migrates else line.command
        if name not in get_args(GuardedCommand):
            return Decision("allow", str(line), "Its sources and its plan are judged as it runs.")
        reason = (
            f"`{name}` bypasses the plan check, and the policy does not list it under terraform.commands."
        )
        allowed, denied = Decision("allow", str(line), rule=name), Decision("deny", str(line), reason)
        return of_layers(allowed if name in layer.terraform.commands else denied for layer in policy.layers)

    def _perform(self, call: Call, memory: Memory, brief: bool) -> Outcome:
        from executor.terraform.commands import perform

        line = self.command_line()
        output = perform(call, memory, line)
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


class Terraform(TerraformCall):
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

    def run(self, call: Call, memory: Memory) -> Outcome:
        return self._perform(call, memory, brief=True)


class TerraformCommand(TerraformCall):
    """A command line from the shell. It gets Terraform's own output and exit code."""

    program: Engine
    argv: list[str]
    cwd: str
    env: dict[str, str]

    @classmethod
    def recorded(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        """Which of Terraform's variables are sensitive is not known yet."""
        return arguments | (
            {"env": sorted(arguments["env"])} if isinstance(arguments.get("env"), dict) else {}
        )

    def command_line(self) -> CommandLine:
        return parse_command_line(self.program, self.argv, self.cwd, self.env)

    def run(self, call: Call, memory: Memory) -> Outcome:
        return self._perform(call, memory, brief=False)
