"""`executor runs`."""

import os
import re
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from executor.basics import load_basics
from executor.cli.review_text import as_json_text, runs_table
from executor.cli.runs import all_named
from executor.locations import full_path
from executor.review.index import Query, search_runs

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _moment(context: click.Context, parameter: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    if ago := re.fullmatch(r"(\d{1,4})([mhdw])", text):
        return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    try:
        is_a_whole_day = parameter.name == "until" and len(text) == len("2027-01-31")
        return (datetime.fromisoformat(text) + timedelta(days=is_a_whole_day)).astimezone()
    except (ValueError, OverflowError):
        raise click.BadParameter("Write 2027-01-31, 2027-01-31T14:00, or an age such as 12h or 7d.") from None


@click.command("runs")
@click.argument("references", metavar="[RUN]...", nargs=-1)
@click.option(
    "--file", "files", metavar="PATH", multiple=True, help="It changed or named this file or folder."
)
@click.option("--host", "hosts", metavar="HOST[:PORT]", multiple=True, help="It tried to reach this host.")
@click.option("--program", "programs", metavar="NAME", multiple=True, help="It tried to start this program.")
@click.option(
    "--secret", "secrets", metavar="NAME", multiple=True, help="It was given this secret, or met it."
)
@click.option(
    "--verdict", type=click.Choice(["allow", "ask", "deny"]), help="That, or anything, had this verdict."
)
@click.option("-w", "--workspace", metavar="FOLDER", help="It worked in or below this folder.")
@click.option("--user", metavar="NAME", help="This account started it.")
@click.option("--since", metavar="TIME", callback=_moment, help="A date, a local time, or an age such as 7d.")
@click.option("--until", metavar="TIME", callback=_moment, help="The same. A date includes its day.")
@click.option("-n", "--limit", type=click.IntRange(min=1), help="List only this many, the latest first.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def runs_command(
    references: tuple[str, ...], workspace: str | None, limit: int | None, as_json: bool, **filters: Any
) -> None:
    """List this machine's runs, or the transcripts in the given folders. Names may hold * and ?.

    \b
    Examples:
      executor runs -n 10
      executor runs --file src/auth.py --since 7d
      executor runs --host '*.example.com' --verdict deny --json
    """
    state_dir = load_basics().state_dir
    if references:
        paths = list(map(str, all_named(state_dir, references)))
    else:
        entries = os.scandir(state_dir / "runs") if (state_dir / "runs").is_dir() else ()
        paths = [entry.path for entry in entries if entry.name.endswith(".jsonl")]
    # Another machine's folder is not to be found on this one.
    is_here = workspace and not workspace.startswith("*")
    query = Query(workspace=str(full_path(workspace)) if workspace and is_here else workspace, **filters)
    summaries = search_runs(state_dir, paths, query)[:limit]
    nothing = "No run matches." if paths else "No run is recorded yet. Start one with `executor run`."
    click.echo(as_json_text(summaries) if as_json else "\n".join(runs_table(summaries)) or nothing)
