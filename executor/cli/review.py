"""`executor review` and `executor acknowledge`."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from executor.basics import load_basics
from executor.cli.options import trusted_option
from executor.cli.review_text import as_json_text, review_lines
from executor.cli.runs import all_named, note, save_private
from executor.errors import TranscriptError
from executor.review.acknowledgements import Acknowledgements
from executor.review.finding import SEVERITIES, Severity
from executor.review.runs import group_findings, rank, reaches, review_run
from executor.transcript.gaps import find_gaps
from executor.transcript.keys import trusted_keys

_FORMS = ("text", "json", "html", "sarif", "ocsf")
_file_option = click.option(
    "--acknowledgements",
    "shared",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A team's file of them.  [default: this machine's]",
)


@click.command("review")
@click.argument("references", metavar="RUN...", nargs=-1, required=True)
@click.option("--format", "form", type=click.Choice(_FORMS), help="[default: by -o, else text]")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
@click.option(
    "--fail-on", type=click.Choice(SEVERITIES), help="Exit with 1 on an open finding this serious or worse."
)
@trusted_option
@_file_option
def review_command(
    references: tuple[str, ...],
    form: str | None,
    output: Path | None,
    fail_on: Severity | None,
    key_files: tuple[Path, ...],
    shared: Path | None,
) -> None:
    """Verify runs, and rank them by what a security reviewer should read first.

    \b
    Examples:
      executor review last
      executor review handed-over/ --trusted-keys team.pub --format html -o report.html
      executor review last --fail-on high --format sarif -o executor.sarif
    """
    from executor.review.html import Page
    from executor.review.ocsf import ocsf_events
    from executor.review.sarif import sarif_log

    state_dir = load_basics().state_dir
    trusted, paths = trusted_keys(state_dir, key_files), all_named(state_dir, references)
    if output and output.exists() and any(path.exists() and output.samefile(path) for path in paths):
        raise TranscriptError(f"{output} is one of the transcripts. Choose another file for the report.")
    form = form or next((each for each in _FORMS if output and output.suffix == f".{each}"), "text")
    page, acknowledgements = Page(), Acknowledgements(state_dir, shared)
    reviews = [page.review(path, trusted) if form == "html" else review_run(path, trusted) for path in paths]
    for warning in acknowledgements.apply(reviews, trusted):
        note(warning)
    ranked, headers = rank(reviews), [review.header for review in reviews if review.header]
    gaps = find_gaps(headers, trusted) if any(map(os.path.isdir, references)) else []
    report: Iterable[str]
    if form == "html":
        report = page.render(ranked, gaps)
    elif form == "json":
        report = [
            as_json_text({"version": 1, "runs": ranked, "groups": group_findings(ranked), "gaps": gaps}),
            "\n",
        ]
    elif form == "sarif":
        report = [as_json_text(sarif_log(ranked, gaps)), "\n"]
    elif form == "ocsf":
        report = (f"{json.dumps(event)}\n" for event in ocsf_events(ranked))
    else:
        report = (f"{line}\n" for line in review_lines(ranked, group_findings(ranked), gaps))
    if output:
        save_private(output, (click.unstyle(piece).encode() for piece in report), os.O_TRUNC)
        note(f"Wrote {output}.")
    else:
        for piece in report:
            click.echo(piece, nl=False)
    sys.exit(1 if fail_on and reaches(ranked, fail_on) else 0)


@click.command("acknowledge")
@click.argument("findings", metavar="FINDING...", nargs=-1, required=True)
@click.option("--note", "why", metavar="TEXT", required=True, help="Why it is accepted.")
@_file_option
def acknowledge_command(findings: tuple[str, ...], why: str, shared: Path | None) -> None:
    """Accept findings by the ids that `review` shows. They are still listed, and `--fail-on` passes them.

    \b
    Example:
      executor acknowledge 3f2a91c07be4-9d41c2aa50e3b718 --note "The old fixtures were to go."
    """
    if not why.strip():
        raise click.UsageError("The note is empty. Say why the finding is accepted.")
    for each in Acknowledgements(load_basics().state_dir, shared).add(findings, why):
        note(f"Acknowledged {each.finding} as {each.user}: {each.title}.")
