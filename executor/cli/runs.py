"""How commands name a run."""

import os
from collections.abc import Iterable
from pathlib import Path

import click

from executor.errors import TranscriptError
from executor.paths import is_within
from executor.text import one_line, path_text
from executor.transcript.store import find_runs, workspace_of


def note(text: str) -> None:
    click.echo(one_line(text), err=True)


def shown(path: str) -> str:
    return one_line(path_text(path or "."))


def named_runs(state_dir: Path, reference: str, local_only: bool = False, doing: str = "") -> list[Path]:
    """If `last` is another folder's run, say so, and ask before `doing` anything to it."""
    found = find_runs(state_dir, reference, local_only)
    if reference == "last" and not is_within(path_text(os.getcwd()), workspace := workspace_of(found[0])):
        note(f"The last run is {found[0].stem}, in {workspace}.")
        if doing and not click.confirm(f"{doing} it? Naming it by its id skips this question", err=True):
            raise click.Abort
    return found


def all_named(state_dir: Path, references: Iterable[str]) -> list[Path]:
    """Each transcript once, by whatever names."""
    found = (path for reference in references for path in named_runs(state_dir, reference))
    return list({os.path.realpath(path): path for path in found}.values())


def save_private(path: Path, chunks: Iterable[bytes], if_present: int) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | if_present, 0o600), "wb") as file:
            file.writelines(chunks)
    except OSError as error:
        raise TranscriptError(
            f"Cannot write {path}: {error.strerror}. Choose another path with -o."
        ) from error
