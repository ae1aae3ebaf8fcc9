"""One pass over a transcript gives its summary, its verification and its findings."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from executor.review.detectors import DETECTORS
from executor.review.facts import Activity
from executor.review.finding import SEVERITIES, Concern, Finding, Findings, Severity
from executor.review.trace import EndOfFile, Trace
from executor.transcript.events import Event, Header
from executor.transcript.lines import MAX_FILE_BYTES
from executor.transcript.reader import Reading, State, Verification
from executor.transcript.summary import Summary

_INTEGRITY: dict[State, Concern] = {
    "altered": Concern("integrity/altered", "high", "The transcript was altered"),
    "unreadable": Concern("integrity/unreadable", "high", "The transcript cannot be read"),
    "unsealed": Concern("integrity/unsealed", "medium", "The transcript has no seal"),
    "unknown signer": Concern("integrity/signer", "medium", "The transcript's signer is not trusted"),
}
_REDACTED = Concern("integrity/redacted", "medium", "The transcript is redacted, so the run cannot be rated")


class RunReview(Struct):
    summary: Summary
    verification: Verification
    severity: Severity | Literal["unrated"] | None
    """Of its worst finding. An export with no high one is unrated: most checks cannot see into it."""
    findings: list[Finding]
    """The worst first."""
    header: Header | None
    hosts: dict[str, Counter[str]]
    """How often each had each verdict."""
    refusals: Counter[str]
    """By rule."""


class Group(Struct):
    """One finding, across all the runs that have it."""

    kind: str
    severity: Severity
    title: str
    count: int = 0
    runs: list[int] = []
    """Positions in the ranking."""


def review_run(
    path: Path, trusted: Mapping[str, str], also: Callable[[Event], None] | None = None
) -> RunReview:
    trace, reading, summary, activity = Trace(), Reading(path), Summary.of(path), Activity()
    for detector in DETECTORS:
        trace.listen(detector(trace).listeners())
    for event in reading:
        summary.add(event)
        activity.add(event)
        trace.emit(event)
        if also:
            also(event)
    trace.emit(EndOfFile())
    summary.finish(reading)
    verification = reading.verification(trusted)
    _note_integrity(trace.findings, verification)
    is_whole = verification.state not in ("altered", "unreadable")
    findings = trace.findings.worst_first(summary.run_id, reading.tip if is_whole else _digest(path))
    worst = findings[0].severity if findings else None
    severity = "unrated" if verification.withheld and worst != "high" else worst
    return RunReview(
        summary, verification, severity, findings, reading.header, activity.hosts, activity.refusals
    )


def _digest(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
    return os.fsencode(path.name)


def _note_integrity(findings: Findings, verification: Verification) -> None:
    if concern := _INTEGRITY.get(verification.state):
        findings.add(concern, verification.bad_event, verification.detail)
    if verification.withheld:
        findings.add(_REDACTED, None, "Ask for the original, or for its review.")


def rank(reviews: Iterable[RunReview]) -> list[RunReview]:
    """Altered runs first, then by kinds of high finding, of medium and of low. Repeats break ties."""

    def weight(review: RunReview) -> list[int]:
        kinds = {(finding.severity, finding.kind) for finding in review.findings if not finding.acknowledged}
        counts = [sum(severity == level for severity, _ in kinds) for level in reversed(SEVERITIES)]
        repeats = sum(finding.count for finding in review.findings)
        return [review.verification.state == "altered", *counts, repeats]

    return sorted(reviews, key=weight, reverse=True)


def group_findings(ranked: list[RunReview]) -> list[Group]:
    groups: dict[str, Group] = {}
    for position, review in enumerate(ranked):
        for finding in review.findings:
            group = groups.setdefault(finding.title, Group(finding.kind, finding.severity, finding.title))
            group.count += finding.count
            group.runs.append(position)
    return sorted(groups.values(), key=lambda group: (-SEVERITIES.index(group.severity), -len(group.runs)))


def reaches(reviews: Iterable[RunReview], threshold: Severity) -> bool:
    serious = SEVERITIES[SEVERITIES.index(threshold) :]
    still_open = (finding for review in reviews for finding in review.findings if not finding.acknowledged)
    # What cannot be rated may be anything.
    return any(finding.severity in serious or finding.rule == _REDACTED.name for finding in still_open)
