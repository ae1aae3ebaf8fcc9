"""`executor apply`, `discard`, `undo` and `prune`."""

import sys
from collections.abc import Callable, Iterable

import click

from executor.basics import load_basics
from executor.checkpoints.apply import apply, discard
from executor.checkpoints.diff import fits_a_window
from executor.checkpoints.entry import Change
from executor.checkpoints.history import RunChanges
from executor.checkpoints.hunks import hunks, with_hunks
from executor.checkpoints.prune import prune
from executor.checkpoints.quarantine import quarantine_folder
from executor.checkpoints.report import worth_naming
from executor.checkpoints.side_effects import remaining_effects
from executor.checkpoints.undo import Effects, redo, undo
from executor.cli.diff import coloured, patch_of, shown_patch
from executor.cli.recorded import chosen_paths, recorded_run
from executor.cli.runs import note, shown
from executor.errors import SandboxError, TranscriptError
from executor.text import one_line
from executor.transcript.describe import count
from executor.transcript.reader import read_events

_MAX_LISTED = 50
_paths_argument = click.argument("paths", metavar="[PATH]...", nargs=-1)


@click.command()
@click.argument("run")
@_paths_argument
@click.option("-i", "--interactive", is_flag=True, help="Choose hunk by hunk. The rest stays held.")
def apply_command(run: str, paths: tuple[str, ...], interactive: bool) -> None:
    """Bring the changes that a run with --hold kept back into its workspace.

    A file that you have changed since is refused, and the exit code is then 1. `undo` takes it back.

    \b
    Examples:
      executor apply last
      executor apply last src/app.py
      executor apply last -i
    """
    with recorded_run(run, doing="Apply") as (history, _):
        effects = apply(history, chosen_paths(history, paths), _Picker(history) if interactive else None)
        report_effects(effects, history.root, lambda change: change.kind)
        history.steps = history.store.steps(history.run_id)
        if held := worth_naming(history.held()):
            click.echo(
                f"Still held: {count(len(held), 'path')}. See them with: executor diff {history.run_id}"
            )
        if effects.made:
            click.echo(f"To take this back: executor undo {history.run_id}")
    sys.exit(bool(effects.left))


class _Picker:
    def __init__(self, history: RunChanges) -> None:
        self._history = history
        self._named = {change.path for change in worth_naming(history.held())}
        self._standing = ""

    def __call__(self, change: Change) -> bool | bytes:
        if change.path not in self._named:
            return change.after is None  # A folder comes and goes with what is in it.
        self._standing = self._standing if self._standing == "q" else ""
        sides = [each for each in change.entries if each.is_file and each.content is not None]
        if len(sides) < 2 or not all(fits_a_window(each, self._history.store.chunks) for each in sides):
            return self._ask(shown_patch(self._history, change), "change")
        heading, marker, _ = b"".join(patch_of(self._history, change)[0]).partition(b"\n@@ ")
        if not marker:
            return self._ask(shown_patch(self._history, change), "change")
        before, after = map(self._history.read, sides)
        offered, chosen = hunks(before, after), []
        for hunk in offered:
            if self._ask([coloured((heading + b"\n") * (hunk is offered[0]) + hunk.text)], "hunk"):
                chosen.append(hunk)
        return with_hunks(before, after, chosen) if 0 < len(chosen) < len(offered) else bool(chosen)

    def _ask(self, text: Iterable[str], what: str) -> bool:
        if self._standing:
            return self._standing == "a"
        for piece in text:
            click.echo(piece, nl=False)
        question = f"Apply this {what}? [y]es, [n]o, [a]ll or [d]rop the rest of this file, [q]uit"
        answer = click.prompt(
            question, type=click.Choice(list("ynadq"), case_sensitive=False), show_choices=False
        )
        self._standing = answer if answer in "adq" else ""
        return answer in "ya"


@click.command()
@click.argument("run")
def discard_command(run: str) -> None:
    """Drop the changes that a run with --hold kept back.

    \b
    Examples:
      executor discard last
    """
    with recorded_run(run, doing="Discard the changes in") as (history, _):
        dropped = worth_naming(discard(history))
    click.echo(f"Discarded the changes to {count(len(dropped), 'path')}. {shown(history.root)} is untouched.")


@click.command()
@click.argument("run")
@_paths_argument
@click.option(
    "--to", "--step", type=click.IntRange(0), metavar="N", help="Restore the end of this call instead."
)
@click.option("--redo", "again", is_flag=True, help="Take back the last undo.")
@click.option("--force", is_flag=True, help="Also replace files edited since. Your versions are kept.")
@click.option("-n", "--dry-run", is_flag=True, help="Only say what would be done.")
def undo_command(
    run: str, paths: tuple[str, ...], to: int | None, again: bool, force: bool, dry_run: bool
) -> None:
    """Take back what a run changed, or what it changed in the given paths.

    A file that you edited since is left and reported. Terraform's state is never rewound.

    \b
    Examples:
      executor undo last
      executor undo last src/app.py
      executor undo last --to 3
      executor undo last --redo
    """
    if again and to is not None:
        raise click.UsageError("Give either --redo or --to.")
    with recorded_run(run, to, doing="" if dry_run else "Redo" if again else "Undo") as (history, transcript):
        chosen = chosen_paths(history, paths)
        effects = (
            redo(history, force, dry_run, chosen) if again else undo(history, to or 0, force, dry_run, chosen)
        )
    report_effects(effects, history.root, lambda change: "restored" if change.after else "removed", dry_run)
    try:
        remaining = [] if again else remaining_effects(read_events(transcript), to or 0)
        _list("Not undone:", list(map(one_line, remaining)))
    except TranscriptError as error:
        note(f"Cannot tell which infrastructure and network effects remain. {error}")
    if effects.made and not (dry_run or again):
        click.echo(f"To take this back: executor undo {history.run_id} --redo")
    sys.exit(effects.failed)


def report_effects(effects: Effects, root: str, verb: Callable[[Change], str], dry_run: bool = False) -> None:
    made = [
        f"{verb(change):<8} {shown(change.path)}" for change in worth_naming(effects.made) if change.entries
    ]
    if len(made) > _MAX_LISTED and not dry_run:
        made[_MAX_LISTED:] = [f"and {len(made) - _MAX_LISTED} more"]
    _list(f"{'Would change' if dry_run else 'Changed'} in {shown(root)}:", made)
    if not made:
        click.echo(f"Nothing {'was changed' if effects.left else 'to change'} in {shown(root)}.")
    _list("Left:", [f"{shown(path)}: {one_line(why)}" for path, why in sorted(effects.left.items())])
    _list("Kept:", [f"{shown(path)} is in {shown(str(place))}" for path, place in effects.set_aside.items()])


def _list(title: str, lines: list[str]) -> None:
    if lines:
        click.echo("\n  ".join([title, *lines]))


@click.command()
@click.option(
    "--days", type=click.FloatRange(0), default=7, show_default=True, help="Keep what is newer than this."
)
@click.option("--all", "everything", is_flag=True, help="Keep no run and no copy.")
def prune_command(days: float, everything: bool) -> None:
    """Free the space that checkpoints and the sandbox's copies take.

    A pruned run keeps its transcript, but has no diff or undo. Only --all drops a run that holds changes.

    \b
    Examples:
      executor prune
      executor prune --days 1
      executor prune --all
    """
    from executor.sandbox.engine import connect, engine_errors
    from executor.workspace.slots import prune_copies

    state_dir, days = load_basics().state_dir, 0 if everything else days
    try:
        with connect() as client, engine_errors("remove the copies"):
            copies, skipped = prune_copies(client, state_dir, days), []
    except SandboxError as error:
        copies, skipped = 0, [str(error)]
    pruned = prune(state_dir, days, everything)
    click.echo(
        f"Runs pruned: {pruned.runs}. Freed: {pruned.freed_bytes / 1e6:.1f} MB. Copies removed: {copies}."
    )
    _list("Skipped:", [one_line(why) for why in (*pruned.skipped, *skipped)])
    if quarantine_folder(state_dir).exists():
        click.echo(
            f"{shown(str(quarantine_folder(state_dir)))} may hold your work, so it is yours to delete."
        )
    sys.exit(bool(pruned.skipped))
