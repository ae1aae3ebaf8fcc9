"""A recorded run's changes, and the paths that a command chooses among them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from executor.basics import load_basics
from executor.checkpoints.history import RunChanges, open_history
from executor.cli.runs import named_runs, shown
from executor.paths import is_within
from executor.transcript.events import CallRequested
from executor.transcript.reader import read_events


@contextmanager
def recorded_run(
    reference: str, step: int | None = None, doing: str = ""
) -> Iterator[tuple[RunChanges, Path]]:
    state_dir = load_basics().state_dir
    [transcript] = named_runs(state_dir, reference, local_only=True, doing=doing)
    if step:
        last = max(
            (event.call for event in read_events(transcript) if isinstance(event, CallRequested)), default=0
        )
        if step > last:
            raise click.UsageError(
                f"The run has no step {step}; it has {last}. `executor show` numbers them."
            )
    with open_history(state_dir, transcript.stem) as run:
        yield run, transcript


def chosen_paths(run: RunChanges, given: Sequence[str]) -> list[str]:
    """They start from the current folder if that is in the workspace, and otherwise from the workspace."""
    here, paths = os.getcwd() if is_within(os.getcwd(), run.root) else run.root, []
    changed = {change.path for step in run.steps for change in step.changes}
    for text in given:
        folder, name = os.path.split(os.path.normpath(os.path.join(here, text)))
        full = os.path.join(folder if is_within(folder, run.root) else os.path.realpath(folder), name)
        if not is_within(full, run.root):
            raise click.UsageError(f"{shown(text)} is outside the run's workspace, {shown(run.root)}.")
        paths.append(path := full[len(run.root) + 1 :])
        if path and not any(is_within(each, path) for each in changed):
            raise click.UsageError(
                f"The run did not change {shown(path)}. `executor diff --names` lists what it did."
            )
    return paths
