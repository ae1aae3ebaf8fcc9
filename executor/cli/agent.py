"""`executor run`, `chat` and `resume`."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click
import msgspec

from executor.agent import RunResult, open_agent
from executor.approval import Approval, ApprovalRequest, approve_at_terminal, ask_at_terminal, has_terminal
from executor.cli.display import Display, summarise
from executor.cli.init import approval_saver, offer_init
from executor.cli.options import hold_option, model_option, policy_option, workspace_option
from executor.cli.runs import named_runs

if TYPE_CHECKING:
    from executor.api import Executor
    from executor.policy import Policy
    from executor.settings import Settings
    from executor.transcript.events import Event

EXIT_CODES = {
    "completed": 0,
    "max_steps": 3,
    "max_tokens": 4,
    "max_seconds": 5,
    "stuck": 6,
    "model_error": 7,
    "check_failed": 8,
    "interrupted": 130,
}
_AGENT_OPTIONS = (
    policy_option,
    model_option,
    click.option("--max-steps", type=int, metavar="N", help="Replies that a task may take.  [default: 50]"),
    click.option("--max-tokens", type=int, metavar="N", help="Tokens it may generate.  [default: 200000]"),
    click.option("--max-seconds", type=float, metavar="N", help="Time that it may take.  [default: 3600]"),
    click.option("--attempts", type=int, metavar="N", help="Fresh starts at passing a check.  [default: 30]"),
    click.option("--think/--no-think", default=None, help="Have a model that can think do so, or not."),
    click.option("--context-tokens", type=int, metavar="N", help="The context's size.  [default: 16384]"),
    click.option(
        "--tool-calls",
        type=click.Choice(["auto", "native", "prompted", "guided"]),
        help="How the model is offered its tools.  [default: auto]",
    ),
    click.option("--no-tools", is_flag=True, help="Offer no tools, and get a plain answer."),
    click.option(
        "--openai-url", metavar="URL", help="Use this OpenAI-compatible endpoint instead of Ollama."
    ),
    click.option("--allow-cloud", is_flag=True, default=None, help="Allow a model that runs in a cloud."),
)
_check_option = click.option(
    "--check", metavar="COMMAND", help="The task is done when this passes. Changes are held until then."
)
_json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object, and show the run on stderr."
)


def agent_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_AGENT_OPTIONS):
        command = option(command)
    return command


@click.command("run")
@click.argument("task")
@workspace_option
@hold_option
@agent_options
@_check_option
@_json_option
def run_command(
    task: str, workspace: str, hold: bool, check: str | None, as_json: bool, **flags: Any
) -> None:
    """Have a model do one task. A TASK of - is read from stdin.

    It exits with 0 when the model has answered; 3, 4 or 5 at the limit on steps, tokens or time; 6 if the
    model is stuck; 7 if its server fails; 8 if the check still fails; 130 after Ctrl-C.

    \b
    Examples:
      executor run "Fix the failing test."
      executor run --check "make test" "Make the parser accept tabs."
      executor run -p terraform "Apply the Terraform configuration."
      executor run -p read-only --json "Where is the retry logic?" | jq -r .answer
    """
    task = (sys.stdin.read() if task == "-" else task).strip()
    if not task:
        raise click.UsageError("The task is empty. Say what the model should do.")
    settings = settings_from(flags)
    with (
        open_run(workspace, flags["policy"], settings, hold, as_json) as (executor, display),
        open_agent(executor.door, settings, display) as agent,
    ):
        result = agent.run(task, check)
    _finish(result, as_json)


@click.command("resume")
@click.argument("run")
@click.argument("task", required=False)
@agent_options
@_check_option
@_json_option
def resume_command(run: str, task: str | None, check: str | None, as_json: bool, **flags: Any) -> None:
    """Go on with a stopped or killed run, or give it a further TASK.

    This starts a new run with the old one's conversation, workspace, policy, model and held changes. A call
    whose outcome is unknown is never run again.

    \b
    Examples:
      executor resume last
      executor resume last --max-steps 100
      executor resume last "Now update the changelog."
    """
    from executor.agent.resume import find_stopped_run

    state_dir = settings_from(flags).state_dir
    stopped = find_stopped_run(state_dir, named_runs(state_dir, run, local_only=True)[0].stem)
    hold = stopped.start.hold
    check = stopped.check if check is None and not task else check
    task = task or stopped.unfinished_task()
    settings = settings_from(flags | {"model": flags["model"] or stopped.model})
    policy = flags["policy"] or stopped.policy()
    with (
        open_run(stopped.start.workspace, policy, settings, hold, as_json, stopped.start.run_id) as (
            executor,
            display,
        ),
        open_agent(executor.door, settings, display, stopped.events) as agent,
    ):
        result = agent.run(task, check)
    _finish(result, as_json)


def settings_from(flags: dict[str, Any]) -> Settings:
    from executor.settings import load_settings

    given = {name: value for name, value in flags.items() if name != "no_tools"}
    return load_settings(**given | ({"tool_calls": "none"} if flags["no_tools"] else {}))


@contextmanager
def open_run(
    workspace: str,
    policy: Policy | str | None,
    settings: Settings,
    hold: bool,
    to_stderr: bool = False,
    resumes: str | None = None,
    events: list[Event] | None = None,
) -> Iterator[tuple[Executor, Display]]:
    """A run that shows itself. `events` gets each of its events."""
    from executor.api import Executor

    if not policy:
        offer_init(workspace)
    display = open_display(to_stderr)

    def on_event(event: Event) -> None:
        display.event(event)
        if events is not None:
            events.append(event)

    def approve(request: ApprovalRequest) -> Approval:
        display.pause()
        return approve_at_terminal(request, approval_saver(executor.root, executor.policy))

    def ask(question: str) -> str:
        display.pause()
        return ask_at_terminal(question)

    attended = has_terminal()
    executor = Executor(
        workspace,
        policy,
        approve if attended else None,
        ask=ask if attended else None,
        settings=settings,
        on_event=on_event,
        on_output=display.output if (sys.stderr if to_stderr else sys.stdout).isatty() else None,
        resumes=resumes,
        hold=hold,
    )
    with executor:
        for warning in (*executor.policy.warnings, *executor.warnings):
            display.status(f"Warning: {warning}")
        try:
            yield executor, display
        finally:
            display.pause()


def open_display(to_stderr: bool) -> Display:
    if not (sys.stderr if to_stderr else sys.stdout).isatty():
        return Display(to_stderr)
    from executor.cli.terminal import TerminalDisplay

    return TerminalDisplay(to_stderr)


def _finish(result: RunResult, as_json: bool) -> None:
    summarise(result)
    if as_json:
        click.echo(json.dumps(msgspec.to_builtins(result)))
    sys.exit(EXIT_CODES[result.status])
