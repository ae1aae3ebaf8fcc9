"""The commands that read transcripts. None needs a model, Docker or the network."""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click
import msgspec

from executor.basics import load_basics
from executor.cli.render import render
from executor.cli.review_text import review_lines, runs_table, summary_line, verification_line
from executor.cli.runs import named_runs
from executor.errors import TranscriptError
from executor.review.finding import SEVERITIES, Severity
from executor.text import one_line, path_text
from executor.transcript.export import export
from executor.transcript.keys import SigningKey, trusted_keys
from executor.transcript.reader import Reading, verify
from executor.transcript.store import latest_first, local_runs
from executor.transcript.summary import summarize

_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_trusted_option = click.option(
    "--trusted-keys",
    "key_files",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A file of public keys, one a line, or a folder of .pub files. This machine's key needs none.",
)


@click.command("runs")
@click.argument("references", metavar="[RUN]...", nargs=-1)
@click.option("-n", "--limit", type=click.IntRange(min=1), help="List only this many, the latest first.")
@_json_option
def runs_command(references: tuple[str, ...], limit: int | None, as_json: bool) -> None:
    """List this machine's runs, or the transcripts in the given folders.

    \b
    Examples:
      executor runs -n 10
      executor runs handed-over/ --json
    """
    state_dir = load_basics().state_dir
    paths = latest_first(_find(state_dir, references)) if references else local_runs(state_dir)
    summaries = [summarize(path) for path in paths[:limit]]
    if as_json:
        click.echo(_json(summaries))
    else:
        click.echo(
            "\n".join(runs_table(summaries)) or "No run is recorded yet. Start one with `executor run`."
        )


@click.command("show")
@click.argument("reference", metavar="[RUN]", default="last")
@click.option("--full", is_flag=True, help="Also print every program, model message and line of output.")
@click.option(
    "-e", "--event", "numbers", metavar="N", type=int, multiple=True, help="Print just this event, whole."
)
@_trusted_option
def show_command(reference: str, full: bool, numbers: tuple[int, ...], key_files: tuple[Path, ...]) -> None:
    """Print a run, step by step. RUN is an id, an id's prefix, `last`, a file or a folder.

    \b
    Examples:
      executor show last
      executor show 3f2a --full | less
      executor show handed-over/3f2a91c07be4.jsonl --event 57
    """
    state_dir = load_basics().state_dir
    trusted = trusted_keys(state_dir, key_files)
    readable, missing = True, set(numbers)
    for path in named_runs(state_dir, reference):
        reading = Reading(path)
        for event in reading:
            if numbers and event.seq not in numbers:
                continue
            missing.discard(event.seq)
            if lines := render(event, full or bool(numbers)):
                click.echo(click.style(f"{event.seq:>5} ", dim=True) + "\n      ".join(lines))
        verification = reading.verification(trusted)
        click.echo(verification_line(path, verification))
        readable &= verification.state != "unreadable"
    if missing:
        raise TranscriptError(
            f"Line {min(missing)} holds no event to show. Leave out --event to see the numbers."
        )
    sys.exit(0 if readable else 1)


@click.command("verify")
@click.argument("references", metavar="RUN...", nargs=-1)
@_trusted_option
@_json_option
@click.option("--print-key", is_flag=True, help="Print this machine's public key, for a reviewer to trust.")
def verify_command(
    references: tuple[str, ...], key_files: tuple[Path, ...], as_json: bool, print_key: bool
) -> None:
    """Check transcripts against their seals. Exits with 0 only if each is intact and its signer trusted.

    \b
    Examples:
      executor verify last
      executor verify --print-key > laptop.pub
      executor verify handed-over/ --trusted-keys laptop.pub
    """
    if print_key == bool(references):
        raise click.UsageError(
            "Give either runs to verify (such as `last`, a file or a folder) or --print-key."
        )
    state_dir = load_basics().state_dir
    if print_key:
        click.echo(SigningKey(state_dir).public())
        return
    trusted = trusted_keys(state_dir, key_files)
    found = {path: verify(path, trusted) for path in _find(state_dir, references)}
    states = Counter(verification.state for verification in found.values())
    if as_json:
        click.echo(
            _json([{"path": path_text(str(path))} | msgspec.to_builtins(found[path]) for path in found])
        )
    else:
        for path, verification in found.items():
            click.echo(verification_line(path, verification))
        if len(found) > 1:
            click.echo(summary_line(states))
    sys.exit(0 if set(states) == {"intact"} else 1)


@click.command("review")
@click.argument("references", metavar="RUN...", nargs=-1, required=True)
@click.option(
    "--format", "form", type=click.Choice(["text", "json", "html"]), help="[default: by -o, else text]"
)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
@click.option(
    "--fail-on", type=click.Choice(SEVERITIES), help="Exit with 1 on a finding this serious or worse."
)
@_trusted_option
def review_command(
    references: tuple[str, ...],
    form: str | None,
    output: Path | None,
    fail_on: Severity | None,
    key_files: tuple[Path, ...],
) -> None:
    """Verify runs, and rank them by what a security reviewer should read first.

    \b
    Examples:
      executor review last
      executor review handed-over/ --trusted-keys team.pub --format html -o report.html
      executor review last --fail-on high
    """
    from executor.review.html import Page
    from executor.review.runs import group_findings, rank, reaches, review_run

    state_dir = load_basics().state_dir
    trusted, paths = trusted_keys(state_dir, key_files), _find(state_dir, references)
    if output and output.exists() and any(path.exists() and output.samefile(path) for path in paths):
        raise TranscriptError(f"{output} is one of the transcripts. Choose another file for the report.")
    form = form or {".html": "html", ".json": "json"}.get(output.suffix if output else "", "text")
    page = Page()
    ranked = rank(
        page.review(path, trusted) if form == "html" else review_run(path, trusted) for path in paths
    )
    report: Iterable[str]
    if form == "html":
        report = page.render(ranked)
    elif form == "json":
        report = [_json({"version": 1, "runs": ranked, "groups": group_findings(ranked)}), "\n"]
    else:
        report = (f"{line}\n" for line in review_lines(ranked, group_findings(ranked)))
    if output:
        _save(output, (click.unstyle(piece).encode() for piece in report), os.O_TRUNC)
        click.echo(f"Wrote {one_line(str(output))}.", err=True)
    else:
        for piece in report:
            click.echo(piece, nl=False)
    sys.exit(1 if fail_on and reaches(ranked, fail_on) else 0)


@click.command("export")
@click.argument("references", metavar="RUN...", nargs=-1, required=True)
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="A new file, or a folder for several runs."
)
@click.option("--keep-commands", is_flag=True, help="Keep command lines, which can hold file contents too.")
def export_command(references: tuple[str, ...], output: Path | None, keep_commands: bool) -> None:
    """Copy transcripts without their tasks, messages, commands, file contents and outputs.

    The copy still verifies. It keeps the policy, every verdict, and the names of files, programs and hosts.

    \b
    Examples:
      executor export last -o redacted.jsonl
      executor export 3f2a 91bc --keep-commands -o to-hand-over
    """
    paths = _find(load_basics().state_dir, references)
    if output is None and len(paths) > 1:
        raise click.UsageError("Several runs need a folder. Name it with -o.")
    for path in paths:
        lines = export(path, keep_commands)
        if output is None:
            sys.stdout.buffer.writelines(lines)
        else:
            _save(output / path.name if len(paths) > 1 or output.is_dir() else output, lines, os.O_EXCL)


def _find(state_dir: Path, references: Iterable[str]) -> list[Path]:
    found = (path for reference in references for path in named_runs(state_dir, reference))
    return list({os.path.realpath(path): path for path in found}.values())


def _json(value: object) -> str:
    # ASCII only, so that no control character from a transcript reaches a terminal.
    return json.dumps(msgspec.to_builtins(value), indent=2)


def _save(path: Path, chunks: Iterable[bytes], if_present: int) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | if_present, 0o600), "wb") as file:
            file.writelines(chunks)
    except OSError as error:
        raise TranscriptError(
            f"Cannot write {path}: {error.strerror}. Choose another path with -o."
        ) from error
