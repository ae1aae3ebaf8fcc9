"""`executor diff`, `undo` and `prune`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from executor.basics import load_basics
from executor.errors import TranscriptError
from executor.text import one_line, path_text, visible
from executor.transcript.events import Blocked, CallRequested
from executor.transcript.reader import read_events
from executor.transcript.store import find_runs
from executor.workspace.diff import file_patch
from executor.workspace.entry import Change, is_dot_git, upwards
from executor.workspace.history import History, open_history
from executor.workspace.prune import prune
from executor.workspace.quarantine import quarantine_folder
from executor.workspace.remains import remaining_effects
from executor.workspace.report import worth_naming
from executor.workspace.undo import Undone, redo, undo

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_MAX_LISTED = 50


@contextmanager
def _history(run: str, step: int | None) -> Iterator[tuple[History, Path]]:
    state_dir = load_basics().state_dir
    [transcript] = find_runs(state_dir, run, local_only=True)
    if step:
        last = max(
            (event.call for event in read_events(transcript) if isinstance(event, CallRequested)), default=0
        )
        if step > last:
            raise click.UsageError(
                f"The run has no step {step}; it has {last}. `executor show` numbers them."
            )
    with open_history(state_dir, transcript.stem) as history:
        _note_recovered(history.recovered)
        yield history, transcript


def _note(text: str) -> None:
    click.echo(one_line(text), err=True)


def _note_recovered(recovered: list[Blocked]) -> None:
    for blocked in recovered:
        _note(blocked.reason)


def _name(path: str) -> str:
    return one_line(path_text(path or "."))


@click.command()
@click.argument("run", default="last")
@click.option(
    "--step", type=click.IntRange(1), metavar="N", help="Only this call, as `executor show` numbers them."
)
@click.option("--patch", is_flag=True, help="The exact bytes, binary files included, for `git apply`.")
@click.option("--names", is_flag=True, help="Only list the paths.")
def diff_command(run: str, step: int | None, patch: bool, names: bool) -> None:
    """Show what a run changed in its workspace.

    \b
    Examples:
      executor diff last
      executor diff last --step 3
      executor diff last --patch | git -C ../other apply
    """
    with _history(run, step) as (history, _):
        changes = worth_naming(history.changes(step))
        if not changes:
            _note("Nothing changed.")
        for change in changes:
            if names:
                click.echo(f"{change.kind:<8} {_name(change.path)}")
            elif why := _without_diff(change):
                click.echo(f"# {change.kind} {_name(change.path)} ({why})", err=patch)
            elif not (text := file_patch(change, history.read, binary=patch)):
                click.echo(f"# {change.kind} {_name(change.path)} ({_beyond_git(change)})", err=patch)
            elif patch and not sys.stdout.isatty():
                sys.stdout.buffer.write(text)
            else:
                lines = visible(text.decode(errors="backslashreplace")).split("\n")[:-1]
                click.echo("\n".join(click.style(line, fg=_COLOURS.get(line[:1])) for line in lines))


def _without_diff(change: Change) -> str:
    if change.secret:
        return "hidden"
    if any(map(is_dot_git, upwards(change.path))):
        return "git's own"
    return "too large to checkpoint" if any(entry.content is None for entry in change.entries) else ""


def _beyond_git(change: Change) -> str:
    if change.kind != "modified":
        return "a folder" if change.entries[0].is_folder else "a special file"
    return " to ".join(f"mode {each.mode & 0o7777:o}, owner {each.uid}:{each.gid}" for each in change.entries)


@click.command()
@click.argument("run")
@click.option(
    "--to", "--step", type=click.IntRange(0), metavar="N", help="Restore the end of this call instead."
)
@click.option("--redo", "again", is_flag=True, help="Take back the last undo.")
@click.option("--force", is_flag=True, help="Also replace files edited since. Your versions are kept.")
@click.option("-n", "--dry-run", is_flag=True, help="Only say what would be done.")
def undo_command(run: str, to: int | None, again: bool, force: bool, dry_run: bool) -> None:
    """Put the workspace back as it was when a run started.

    A file that you edited since is left and reported. Terraform's state is never rewound.

    \b
    Examples:
      executor undo last
      executor undo last --to 3
      executor undo last --redo
    """
    if again and to is not None:
        raise click.UsageError("Give either --redo or --to.")
    with _history(run, to) as (history, transcript):
        undone = redo(history, force, dry_run) if again else undo(history, to or 0, force, dry_run)
        _report(undone, history.root, dry_run)
        if again:
            return
        try:
            _list(
                "Not undone:",
                [one_line(line) for line in remaining_effects(read_events(transcript), to or 0)],
            )
        except TranscriptError as error:
            _note(f"Cannot tell which infrastructure and network effects remain. {error}")
        if undone.restored and not dry_run:
            click.echo(f"To take this back: executor undo {history.run_id} --redo")


def _report(undone: Undone, root: str, dry_run: bool) -> None:
    restored = [
        f"{'restored' if change.after else 'removed':<8} {_name(change.path)}"
        for change in worth_naming(undone.restored)
    ]
    if len(restored) > _MAX_LISTED and not dry_run:
        restored[_MAX_LISTED:] = [f"and {len(restored) - _MAX_LISTED} more"]
    _list(f"{'Would change' if dry_run else 'Changed'} in {_name(root)}:", restored)
    if not restored:
        click.echo(f"Nothing to change in {_name(root)}.")
    _list("Left:", [f"{_name(path)}: {why}" for path, why in sorted(undone.left.items())])
    _list("Kept:", [f"{_name(path)} is in {_name(str(place))}" for path, place in undone.set_aside.items()])


def _list(title: str, lines: list[str]) -> None:
    if lines:
        click.echo("\n  ".join([title, *lines]))


@click.command()
@click.option(
    "--days", type=click.FloatRange(0), default=7, show_default=True, help="Keep runs newer than this."
)
@click.option("--all", "everything", is_flag=True, help="Keep no run.")
def prune_command(days: float, everything: bool) -> None:
    """Free the space that checkpoints take. A pruned run keeps its transcript, but has no diff or undo.

    \b
    Examples:
      executor prune
      executor prune --days 1
      executor prune --all
    """
    state_dir = load_basics().state_dir
    pruned = prune(state_dir, 0 if everything else days)
    click.echo(f"Runs pruned: {pruned.runs}. Freed: {pruned.freed_bytes / 1e6:.1f} MB.")
    _list("Skipped:", [one_line(why) for why in pruned.skipped])
    _note_recovered(pruned.recovered)
    if quarantine_folder(state_dir).exists():
        click.echo(
            f"{_name(str(quarantine_folder(state_dir)))} may hold your work, so it is yours to delete."
        )
