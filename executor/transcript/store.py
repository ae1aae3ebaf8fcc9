"""Finds transcripts: this machine's by id, and anyone's by path."""

import fcntl
import itertools
import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from executor.errors import TranscriptError
from executor.paths import is_within
from executor.text import path_text
from executor.transcript.events import NO_TIME, RunStarted
from executor.transcript.reader import Reading


def local_runs(state_dir: Path) -> list[Path]:
    """This machine's transcripts, the last to start first."""
    return latest_first((state_dir / "runs").glob("*.jsonl"))


def latest_first(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=_started, reverse=True)


def _started(path: Path) -> datetime:
    _, first = next(Reading(path).entries(), (b"", None))
    return first.time if first else NO_TIME


def workspace_of(path: Path) -> str:
    events = (event for _, event in itertools.islice(Reading(path).entries(), 2))
    return next((event.workspace for event in events if isinstance(event, RunStarted)), "?")


def _last_here(runs: list[Path]) -> Path:
    """The latest run of the innermost workspace around the current folder, or else the latest of all."""
    here, latest = path_text(os.getcwd()), dict[str, Path]()
    for run in runs:
        latest.setdefault(workspace := workspace_of(run), run)
        if workspace == here:
            break
    project = max((workspace for workspace in latest if is_within(here, workspace)), key=len, default=None)
    # `run -w infra` here, after a run on this whole folder, is still what `last` means.
    return next(
        run for workspace, run in latest.items() if project in (None, workspace) or is_within(workspace, here)
    )


def find_runs(state_dir: Path, reference: str, local_only: bool = False) -> list[Path]:
    """The transcripts that `last`, an id, a file, a folder or an id's prefix names, tried in that order."""
    if reference == "last":
        if runs := local_runs(state_dir):
            return [_last_here(runs)]
        raise TranscriptError(f"No run is recorded in {state_dir} yet. Start one with `executor run`.")
    local = {path.stem: path for path in (state_dir / "runs").glob("*.jsonl")}
    if reference in local:
        return [local[reference]]
    if not local_only and os.path.isdir(reference):
        if found := sorted(path for path in Path(reference).rglob("*.jsonl") if not path.is_dir()):
            return found
        raise TranscriptError(f"{reference} holds no transcript. Name a folder with .jsonl files in it.")
    if not local_only and os.path.exists(reference):
        return [Path(reference)]
    matches = sorted(run_id for run_id in local if reference and run_id.startswith(reference))
    if len(matches) > 1:
        raise TranscriptError(
            f"{reference} fits several runs ({', '.join(matches[:5])}). Give more of the id."
        )
    if not matches:
        what = "run on this machine" if local_only else "run, file or folder"
        raise TranscriptError(f"No {what} is called {reference!r}. `executor runs` lists the runs.")
    return [local[matches[0]]]


def is_running(path: Path) -> bool:
    """Whether a live process is still writing this transcript."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
