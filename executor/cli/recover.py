"""`executor recover`."""

import sys
from pathlib import Path

import click

from executor.basics import load_basics
from executor.cli.options import policy_option, workspace_option
from executor.cli.runs import note
from executor.locations import full_path
from executor.text import path_text, visible
from executor.transcript.events import ApplyEnded, PlanJudged, RunStarted
from executor.transcript.reader import Reading
from executor.transcript.store import is_running, local_runs, workspace_of


@click.command("recover", context_settings={"ignore_unknown_options": True})
@workspace_option
@click.option("--dir", "folder", help="Terraform's folder.  [default: that of the last apply]")
@click.option(
    "--terraform-workspace", "name", help="Terraform's workspace.  [default: that of the last apply]"
)
@click.option("--yes", is_flag=True, help="Take each step without asking.")
@policy_option
@click.argument("flags", nargs=-1)
def recover_command(
    workspace: str,
    folder: str | None,
    name: str | None,
    yes: bool,
    policy: str | None,
    flags: tuple[str, ...],
) -> None:
    """Put Terraform's state right after an apply was cut off, as by a lost engine or a power cut.

    It fetches state that stayed in the sandbox, frees the lock, pushes errored.tfstate, and lists the
    resources that may exist without being in the state. FLAGS go to `terraform init`.

    \b
    Examples:
      executor recover
      executor recover --dir envs/prod -- -backend-config=prod.hcl
    """
    from executor.api import Executor

    creating: list[str] = []
    if found := _last_apply(full_path(workspace), folder, name):
        start, plan, end = found
        note(f"The last apply is call {plan.call} of run {start.run_id}. {_ending(end)}")
        folder, name, policy = plan.dir, plan.terraform_workspace, policy or start.policy_source
        flags = flags or tuple(f"-backend-config={each}" for each in plan.backend_config)
        creating = [each.address for each in plan.changes if "create" in each.actions]
        creating = [
            each for each in creating if not end or (end.exit_code and each in end.completed + end.unfinished)
        ]
    elif folder is None:
        raise click.UsageError("No apply is recorded for this workspace. Name Terraform's folder with --dir.")
    arguments = {"dir": folder, "workspace": name or "default", "flags": list(flags), "creating": creating}
    with Executor(workspace, policy, (lambda request: True) if yes else None) as executor:
        for warning in executor.warnings:
            note(warning)
        result = executor.door.call("recover", arguments, by="user")
    click.echo(visible(result.output), err=not result.ok)
    sys.exit(not result.ok)


def _ending(end: ApplyEnded | None) -> str:
    return "It has no known end." if not end else "It did not finish." if end.exit_code else "It finished."


def _last_apply(
    root: Path, folder: str | None, name: str | None
) -> tuple[RunStarted, PlanJudged, ApplyEnded | None] | None:
    for path in local_runs(load_basics().state_dir):
        events = list(Reading(path)) if workspace_of(path) == path_text(str(root)) else []
        for plan in (event for event in reversed(events) if isinstance(event, PlanJudged) and event.applying):
            if Path(plan.dir) == Path(folder or plan.dir) and name in (None, plan.terraform_workspace):
                start = next(event for event in events if isinstance(event, RunStarted))
                end = next((e for e in events if isinstance(e, ApplyEnded) and e.call == plan.call), None)
                if not end and is_running(path):
                    raise click.ClickException(
                        f"The apply of run {path.stem} is still going. Wait for its end."
                    )
                return start, plan, end
    return None
