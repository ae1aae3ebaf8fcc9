"""The command line. A command's module is imported only when it runs, which keeps `--help` fast."""

import importlib
import signal
import sys

import click

from executor.errors import ExecutorError, Terminated
from executor.text import visible

# Command name: its module, and its line in the overview.
COMMANDS = {
    "init": ("init", "Write a policy for this project, and install what it needs."),
    "run": ("agent", "Have a model do one task."),
    "chat": ("chat", "Hold a conversation on one sandbox."),
    "resume": ("agent", "Go on with a stopped or killed run."),
    "exec": ("shell", "Run one bash call, with no model."),
    "recover": ("recover", "Put Terraform's state right after an apply was cut off."),
    "runs": ("listing", "List recorded runs."),
    "show": ("transcripts", "Print a run, step by step."),
    "diff": ("diff", "Show what a run changed."),
    "apply": ("changes", "Bring in the changes that a run holds."),
    "discard": ("changes", "Drop the changes that a run holds."),
    "undo": ("changes", "Take back what a run changed."),
    "prune": ("changes", "Free the space that old checkpoints and copies take."),
    "verify": ("transcripts", "Check that transcripts are unaltered, and none is missing."),
    "review": ("review", "Rank runs by what a security reviewer should read."),
    "acknowledge": ("review", "Record that a finding is accepted, and why."),
    "export": ("transcripts", "Write a redacted transcript that still verifies."),
    "policy": ("policy", "Check, test and draft policies."),
    "mcp": ("mcp", "Offer the guarded tools to another agent over stdio."),
    "doctor": ("setup", "Check the engine, the image, Ollama and the model."),
    "image": ("setup", "Build the sandbox image."),
}


def _terminate(number: int, frame: object) -> None:
    raise Terminated(128 + number)


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"executor.cli.{COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> object:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:  # nohup has SIGHUP ignored.
                signal.signal(number, _terminate)
        try:
            return super().invoke(ctx)
        except ExecutorError as error:
            raise click.ClickException(visible(str(error))) from error
        except KeyboardInterrupt:
            sys.exit(130)


@click.group("executor", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sandboxed-executor")
def main() -> None:
    """Let a local model do real work in a container, under a policy.

    \b
    Examples:
      executor init
      executor run "Fix the failing test."
      executor run -p terraform "Apply the Terraform configuration."
      executor diff last
      executor undo last
    """
