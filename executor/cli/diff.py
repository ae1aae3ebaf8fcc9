"""`executor diff`."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from itertools import chain

import click

from executor.checkpoints.diff import file_patch, line_counts
from executor.checkpoints.entry import Change
from executor.checkpoints.history import RunChanges, is_chosen
from executor.checkpoints.report import worth_naming
from executor.cli.recorded import chosen_paths, recorded_run
from executor.cli.runs import note, shown
from executor.paths import repository_of
from executor.text import visible
from executor.transcript.describe import count

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_BAR_WIDTH = 40


@click.command()
@click.argument("run", default="last")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option(
    "--step", type=click.IntRange(1), metavar="N", help="Only this call, as `executor show` numbers them."
)
@click.option("--patch", is_flag=True, help="The exact bytes, binary files included, for `git apply`.")
@click.option("--names", is_flag=True, help="Only list the paths.")
@click.option("--stat", is_flag=True, help="Only count each file's added and removed lines.")
def diff_command(
    run: str, paths: tuple[str, ...], step: int | None, patch: bool, names: bool, stat: bool
) -> None:
    """Show what a run changed, or for a run that holds changes, what `apply` would do.

    \b
    Examples:
      executor diff last
      executor diff last src/app.py --step 3
      executor diff last --stat
      executor diff last --patch | git -C ../other apply
    """
    with recorded_run(run, step) as (history, _):
        chosen = chosen_paths(history, paths)
        changes = worth_naming([change for change in history.changes(step) if is_chosen(change.path, chosen)])
        held = bool(history.held())
        if not changes:
            note("Nothing changed.")
        elif names:
            _page(f"{change.kind:<8} {shown(change.path)}\n" for change in changes)
        elif stat:
            _page(_stat(history, changes))
        elif patch and not sys.stdout.isatty():
            for change in changes:
                pieces, remark = patch_of(history, change, binary=True)
                sys.stdout.buffer.writelines(pieces)
                click.echo(remark, err=True, nl=False)
        else:
            _page(piece for change in changes for piece in shown_patch(history, change))
    if held and changes:
        note(f"Held. Next: executor apply {history.run_id}, or executor discard {history.run_id}")


def _page(pieces: Iterable[str]) -> None:
    if not sys.stdout.isatty():
        for piece in pieces:
            click.echo(piece, nl=False)
        return
    os.environ.setdefault("LESS", "FRX")  # As git does: keep colours, and leave at once if it all fits.
    click.echo_via_pager(pieces, color=not os.environ.get("NO_COLOR"))


def coloured(text: bytes) -> str:
    shown_text = visible(text.decode(errors="backslashreplace"))
    if not sys.stdout.isatty():
        return shown_text
    return "".join(
        click.style(line, fg=_COLOURS.get(line[:1]), bold=line.startswith("diff ") or None) + "\n"
        for line in shown_text.split("\n")[:-1]
    )


def shown_patch(history: RunChanges, change: Change) -> Iterable[str]:
    pieces, remark = patch_of(history, change)
    return [remark] if remark else map(coloured, pieces)


def patch_of(history: RunChanges, change: Change, binary: bool = False) -> tuple[Iterable[bytes], str]:
    """A change's patch, or else a line that says why it has none."""
    why, pieces = _without_diff(change), file_patch(change, history.store.chunks, binary)
    if not why and (first := next(pieces, None)):
        return chain([first], pieces), ""
    return (), f"# {change.kind} {shown(change.path)} ({why or _beyond_git(change)})\n"


def _without_diff(change: Change) -> str:
    if change.secret:
        return "hidden"
    if repository_of(change.path):
        return "git's own"
    return "too large to checkpoint" if any(entry.content is None for entry in change.entries) else ""


def _beyond_git(change: Change) -> str:
    if change.kind != "modified":
        return "a folder" if change.entries[0].is_folder else "a special file"
    return " to ".join(f"mode {each.mode & 0o7777:o}, owner {each.uid}:{each.gid}" for each in change.entries)


def _stat(history: RunChanges, changes: list[Change]) -> Iterator[str]:
    counts = {
        shown(change.path): _without_diff(change) or line_counts(change, history.store.chunks) or change.kind
        for change in changes
    }
    numbers = [each for each in counts.values() if not isinstance(each, str)]
    most = max([_BAR_WIDTH, *map(sum, numbers)])
    width = min(max(map(len, counts)), shutil.get_terminal_size().columns // 2)
    for path, each in counts.items():
        if not isinstance(each, str):
            plus, minus = (
                sign * -(-number * _BAR_WIDTH // most) for sign, number in zip("+-", each, strict=True)
            )
            each = (
                f"{sum(each):>{len(str(most))}} {click.style(plus, fg='green')}{click.style(minus, fg='red')}"
            )
        yield f" {path:<{width}} | {each}\n"
    added, removed = (sum(each[side] for each in numbers) for side in (0, 1))
    totals = f"{count(added, 'insertion')}(+), {count(removed, 'deletion')}(-)"
    yield f" {count(len(changes), 'file')} changed, {totals}\n"
