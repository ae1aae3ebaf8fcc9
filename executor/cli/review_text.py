"""Lists of runs, verifications and findings as terminal text."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from executor.review.finding import Finding, shorten
from executor.text import one_line
from executor.transcript.describe import count
from executor.transcript.reader import State, Verification
from executor.transcript.summary import Summary

if TYPE_CHECKING:
    from executor.review.runs import Group, RunReview
    from executor.transcript.gaps import Gap

_COLOURS = {
    "high": "red",
    "medium": "yellow",
    "intact": "green",
    "altered": "red",
    "unreadable": "red",
    "low": "cyan",
    "gap": "red",
}
_EVIDENCE_SHOWN = 3
_RUNS_SHOWN = 5
_DETAILED_RUNS = 10  # Past these, a run with nothing high gets one line.


def _badge(word: str, width: int = 0) -> str:
    return click.style(word.ljust(width), fg=_COLOURS.get(word, "yellow"), bold=True)


def _local_time(time: datetime | None) -> str:
    try:
        return time.astimezone().strftime("%Y-%m-%d %H:%M") if time else ""
    except (OverflowError, ValueError):  # The year 1, in a forged file.
        return ""


def runs_table(summaries: list[Summary]) -> Iterator[str]:
    if not summaries:
        return
    rows = [("RUN", "STARTED", "STATUS", "CALLS", "CHANGES", "POLICY", "WORKSPACE", "TASK")]
    for run in summaries:
        texts = (
            run.status,
            str(run.calls),
            str(run.changes),
            Path(run.policy).name,
            Path(run.workspace).name,
        )
        rows.append((run.run_id, _local_time(run.started), *texts, run.task))
    cells = [
        [*(shorten(one_line(text), 24) for text in row[:-1]), shorten(one_line(row[-1]), 60)] for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def verification_line(path: Path, verification: Verification) -> str:
    return f"{_badge(verification.state)}  {one_line(str(path))}: {one_line(str(verification))}"


def gap_line(gap: Gap) -> str:
    return f"{_badge('gap')}  {one_line(gap.detail)}"


def as_json_text(value: object) -> str:
    # ASCII only, so that no control character from a transcript reaches a terminal.
    return json.dumps(msgspec.to_builtins(value), indent=2)


def summary_line(states: Counter[State], gaps: Sequence[Gap]) -> str:
    each = ", ".join(f"{number} {state}" for state, number in states.most_common())
    missing = f" {count(sum(gap.missing for gap in gaps), 'run')} missing." * bool(gaps)
    return f"{count(states.total(), 'transcript')}: {each}.{missing}"


def review_lines(ranked: list[RunReview], groups: list[Group], gaps: Sequence[Gap]) -> Iterator[str]:
    yield summary_line(Counter(review.verification.state for review in ranked), gaps)
    yield from map(gap_line, gaps)
    if len(ranked) > 1 and groups:
        yield click.style("\nFindings across runs", bold=True)
        for group in groups:
            ids = [one_line(shorten(ranked[position].summary.run_id, 24)) for position in group.runs]
            listed = " ".join(ids[:_RUNS_SHOWN]) + (" ..." if len(ids) > _RUNS_SHOWN else "")
            yield f"  {_badge(group.severity, 6)}  {group.title}: {count(len(ids), 'run')} ({listed})"
    flagged = [review for review in ranked if review.findings]
    for position, review in enumerate(flagged, 1):
        if position <= _DETAILED_RUNS or review.severity == "high":
            yield from _run_lines(position, review)
        else:
            kinds = ", ".join(f"{finding.kind} {finding.id}" for finding in review.findings)
            yield f"{position}. {_badge(review.severity or '')}  {one_line(review.summary.path)}: {kinds}"
    if quiet := len(ranked) - len(flagged):
        yield f"\nNo findings in {count(quiet, 'run')}."
    if flagged:
        yield click.style("\nTo see the evidence: executor show FILE --event N", dim=True)


def _run_lines(position: int, review: RunReview) -> Iterator[str]:
    run = review.summary
    heading = click.style(f"{position}. {one_line(run.run_id)}", bold=True)
    heading += f"  {_badge('unrated')}" * (review.severity == "unrated")
    yield f"\n{heading}  {_badge(review.verification.state)}  {one_line(shorten(run.task, 80))}"
    yield click.style(
        f"   {one_line(run.path)}, {count(run.calls, 'call')}, {one_line(run.status)}", dim=True
    )
    for finding in review.findings:
        yield from _finding_lines(finding)


def _finding_lines(finding: Finding) -> Iterator[str]:
    times = f" ({finding.count:,} times)" if finding.count > 1 else ""
    yield f"   {_badge(finding.severity, 6)}  {finding.title}{times}  {click.style(finding.id, dim=True)}"
    if accepted := finding.acknowledged:
        yield " " * 11 + one_line(
            f"acknowledged by {accepted.user} on {accepted.time.date()}: {accepted.note}"
        )
    for evidence in finding.evidence[:_EVIDENCE_SHOWN]:
        events = ", ".join(str(number) for number in (evidence.after, evidence.event) if number)
        yield " " * 11 + (f"event {events}: " if events else "") + one_line(evidence.text)
