"""`executor exec`."""

import shlex
import sys
from contextlib import suppress

import click

from executor.cli.options import hold_option, policy_option, workspace_option
from executor.text import one_line, visible

REFUSED, TIMED_OUT = 77, 124


@click.command("exec", context_settings={"allow_interspersed_args": False})
@workspace_option
@policy_option
@hold_option
@click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="Up to the policy's cap."
)
@click.argument("command", nargs=-1, required=True)
def exec_command(
    workspace: str, policy: str | None, hold: bool, timeout: float | None, command: tuple[str, ...]
) -> None:
    """Run one bash call through the policy, with no model.

    It exits with the command's code, 77 if the command was refused, or 124 if it timed out.

    \b
    Examples:
      executor exec 'grep -rn TODO src | head'
      executor exec -p read-only git log --oneline
    """
    from executor.api import Executor

    def show(text: str) -> None:
        # A pipe gets the output as it is; a terminal must not be driven by it.
        text = visible(text.replace("\r\n", "\n")) if sys.stdout.isatty() else text
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
        sys.stdout.flush()

    def tell(lines: str) -> None:
        with suppress(OSError):  # A closed terminal has its own signal.
            click.echo(visible(lines), err=True, nl=False)

    with Executor(workspace, policy, hold=hold, on_output=show, on_progress=tell) as executor:
        for warning in executor.warnings:
            click.echo(f"Warning: {one_line(warning)}", err=True)
        result = executor.call(
            "bash",
            command=command[0] if len(command) == 1 else shlex.join(command),
            **{"timeout": timeout} if timeout else {},
        )
    if hold and result.changed:
        click.echo(f"Held. Next: executor diff {executor.run_id}, then apply or discard it.", err=True)
    if result.exit_code is None:
        click.echo(visible(result.output), err=True)
        sys.exit(REFUSED if result.refused else 1)
    if result.note:
        click.echo(visible(result.note), err=True)
    for denied in result.denied:
        click.echo(f"Stopped: {one_line(denied)}", err=True)
    sys.exit(TIMED_OUT if result.timed_out else result.exit_code or int(not result.ok))
