"""The commands that read transcripts. None needs a model, Docker or the network."""

import os
import sys
from collections import Counter
from pathlib import Path

import click
import msgspec

from executor.basics import load_basics
from executor.cli.options import trusted_option
from executor.cli.render import render
from executor.cli.review_text import as_json_text, gap_line, summary_line, verification_line
from executor.cli.runs import all_named, named_runs, note, save_private
from executor.errors import TranscriptError
from executor.locations import full_path
from executor.text import path_text
from executor.transcript.describe import count
from executor.transcript.export import export
from executor.transcript.gaps import find_gaps
from executor.transcript.keys import SigningKey, trusted_keys
from executor.transcript.ledger import Ledger, read_head
from executor.transcript.reader import Reading

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("show")
@click.argument("reference", metavar="[RUN]", default="last")
@click.option("--full", is_flag=True, help="Also print every program, model message and line of output.")
@click.option(
    "-e", "--event", "numbers", metavar="N", type=int, multiple=True, help="Print just this event, whole."
)
@trusted_option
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
@trusted_option
@click.option(
    "--complete", is_flag=True, help="Also fail if a run is missing. With no RUN, check this machine's."
)
@click.option("--head", "head_files", multiple=True, type=_FILE, help="Expect every run up to this head.")
@click.option(
    "--after", "after_files", multiple=True, type=_FILE, help="Expect no run up to this earlier head."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--print-key", is_flag=True, help="Print this machine's public key, for a reviewer to trust.")
@click.option("--print-head", is_flag=True, help="Print a signed note of this machine's latest run.")
def verify_command(
    references: tuple[str, ...],
    key_files: tuple[Path, ...],
    complete: bool,
    head_files: tuple[Path, ...],
    after_files: tuple[Path, ...],
    as_json: bool,
    print_key: bool,
    print_head: bool,
) -> None:
    """Check transcripts against their seals. Exits with 0 only if each is intact and its signer trusted.

    \b
    Examples:
      executor verify last
      executor verify --print-key > laptop.pub
      executor verify --print-head > laptop.head
      executor verify handed-over/ --trusted-keys laptop.pub --complete --head laptop.head
    """
    if print_key + print_head + bool(references or complete) != 1:
        raise click.UsageError(
            "Give runs to verify (such as `last`, a file or a folder), or --print-key, or --print-head."
        )
    state_dir = load_basics().state_dir
    if print_key or print_head:
        key = SigningKey(state_dir)
        click.echo(key.public() if print_key else msgspec.json.encode(Ledger(key).head()))
        return
    trusted, references = trusted_keys(state_dir, key_files), references or (str(state_dir / "runs"),)
    heads, after = ([read_head(path, trusted) for path in files] for files in (head_files, after_files))
    if state_dir / "runs" in map(full_path, references) and (ledger := Ledger(SigningKey(state_dir))).last():
        heads.append(ledger.head())
    readings = [Reading(path) for path in all_named(state_dir, references)]
    for reading in readings:
        reading.finish()
    found = {reading.path: reading.verification(trusted) for reading in readings}
    headers = [reading.header for reading in readings if reading.header]
    is_a_set = complete or heads or any(map(os.path.isdir, references)) or len(found) > 1
    gaps = find_gaps(headers, trusted, heads, after) if is_a_set else []
    states = Counter(verification.state for verification in found.values())
    if as_json:
        rows = [{"path": path_text(str(path))} | msgspec.to_builtins(found[path]) for path in found]
        click.echo(
            as_json_text(rows + [{"state": "missing"} | msgspec.to_builtins(gap) for gap in gaps] * complete)
        )
    else:
        for path, verification in found.items():
            click.echo(verification_line(path, verification))
    for gap in gaps:
        click.echo(gap_line(gap), err=as_json)
    if not as_json and len(found) > 1:
        click.echo(summary_line(states, gaps))
    if complete and (unchained := sum(not header.number for header in headers)):
        note(f"{count(unchained, 'transcript')} of version 1 cannot show a gap.")
    sys.exit(0 if set(states) == {"intact"} and not (gaps and (complete or head_files)) else 1)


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
    paths = all_named(load_basics().state_dir, references)
    if output is None and len(paths) > 1:
        raise click.UsageError("Several runs need a folder. Name it with -o.")
    for path in paths:
        lines = export(path, keep_commands)
        if output is None:
            sys.stdout.buffer.writelines(lines)
        else:
            save_private(
                output / path.name if len(paths) > 1 or output.is_dir() else output, lines, os.O_EXCL
            )
