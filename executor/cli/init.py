"""`executor init`, and its offer in a project that has no policy."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from executor.approval import has_terminal
from executor.basics import load_basics
from executor.cli.options import workspace_option
from executor.cli.runs import note, shown
from executor.errors import ExecutorError, SetupError
from executor.locations import DEFAULT_POLICY, default_policy, full_path, project_policy
from executor.text import one_line, visible

if TYPE_CHECKING:
    from executor.environment.project.needs import Needs
    from executor.policy import Policy


@click.command("init")
@workspace_option
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def init_command(workspace: str, yes: bool) -> None:
    """Write a policy for this project from its manifests, and install what its tests need.

    The policy is kept outside the project, and is this folder's default from then on.

    \b
    Examples:
      executor init
      executor init --yes -w ~/project
    """
    root = full_path(workspace)
    if not (yes or has_terminal()):
        _propose(root, *_detect(root))
        raise ExecutorError("Nobody is here to agree to this. Run it at a terminal, or add --yes.")
    if not _initialise(root, *_detect(root), ask=not yes):
        raise click.Abort


def offer_init(workspace: str) -> None:
    """Once for a folder, and only where nobody has chosen a policy."""
    root, basics = full_path(workspace), load_basics()
    declined = project_policy(root).with_suffix(".declined")
    if (
        default_policy(root, basics) != DEFAULT_POLICY
        or os.environ.get("EXECUTOR_POLICY")
        or declined.exists()
    ):
        return
    try:
        base, parts = _detect(root)
    except ExecutorError:
        return  # The task may well be to mend that manifest.
    if not any(needs.name for needs in parts):
        return
    if not has_terminal():
        note("This project has no policy, so its dependencies are not installed. `executor init` writes one.")
    elif not _initialise(root, base, parts, ask=True):
        declined.parent.mkdir(parents=True, exist_ok=True)
        declined.touch()
        note("Going on without. `executor init` asks again.")


def approval_saver(root: Path, policy: Policy) -> Callable[[Sequence[str]], None] | None:
    """None unless the run is under the folder's own policy, which is the only one that executor writes."""
    file = project_policy(root)

    def save(rules: Sequence[str]) -> None:
        from executor.environment.project.policy_text import with_approved

        file.with_suffix(".saving").write_text(
            with_approved(file.read_text(encoding="utf-8-sig"), rules), encoding="utf-8"
        )
        file.with_suffix(".saving").replace(file.resolve())

    return save if policy.source == str(file.resolve()) else None


def _detect(root: Path) -> tuple[Policy, list[Needs]]:
    from executor.environment.project import detect
    from executor.policy import load_policy

    base = load_policy(load_basics().policy)
    return base, detect(root, base.files)


def _initialise(root: Path, base: Policy, parts: list[Needs], ask: bool) -> bool:
    from executor.environment.project.policy_text import policy_text

    _propose(root, base, parts)
    if ask and not click.confirm("Set it up?", default=True, err=True):
        return False
    file = project_policy(root)
    while True:
        text = policy_text(shown(str(root)), base.source, parts)
        try:
            _try_out(root, text, file.with_suffix(".new"), ask)
            break
        except SetupError as error:
            failed = next((needs for needs in parts if error.command in needs.run), None)
            if not failed or sum(bool(needs.test) for needs in parts) < 2:
                raise SetupError(
                    f"{error}\nThe draft is in {file.with_suffix('.new')}. To use it, correct it and "
                    f"rename it to {file.name}."
                ) from error
            click.secho(
                f"{visible(str(error))}\nGoing on without {one_line(failed.title)}.", fg="yellow", err=True
            )
            parts[parts.index(failed)] = type(failed)(
                name="", remarks=[f"{failed.title} is left out, as its set-up failed."]
            )
    if file.exists() and file.read_bytes() != text.encode():
        note(f"The earlier policy is kept as {file.replace(_free_name(file))}.")
    file.with_suffix(".new").replace(file)
    click.echo(f"Ready. The policy is {shown(str(file))}")
    if any(needs.test for needs in parts):
        click.echo('Next: executor run "Fix the failing test.", or executor chat')
    return True


def _free_name(file: Path) -> Path:
    return next(
        path for number in range(1, 10**6) if not (path := file.with_suffix(f".{number}.old")).exists()
    )


def _propose(root: Path, base: Policy, parts: list[Needs]) -> None:
    from executor.environment.indexes import package_index
    from executor.environment.project.policy_text import policy_text

    for line in visible(policy_text(shown(str(root)), base.source, parts)).splitlines():
        click.secho(f"  {line}", dim=line.startswith("#"), err=True)
    for manager in dict.fromkeys(each for needs in parts for each in needs.indexes):
        places = [urlsplit(url).netloc.rpartition("@")[2] for url in package_index(manager).urls]
        note(f"{manager} packages come from {', '.join(places) or 'its default index'}.")
    if project_policy(root).exists():
        note("This replaces the folder's policy, and keeps that beside it.")


def _try_out(root: Path, text: str, draft: Path, ask: bool) -> None:
    """Build the image and run the set-up step, so that the first task need not."""
    from executor.api import Executor
    from executor.approval import Approval

    draft.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft.write_text(text, encoding="utf-8")
    with Executor(root, draft, None if ask else lambda request: Approval(True, approver="--yes")) as executor:
        for warning in executor.warnings:
            note(f"Warning: {warning}")
