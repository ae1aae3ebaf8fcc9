"""One pass over a transcript gives its summary, its verification and its findings."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from executor.review.detectors import DETECTORS
from executor.review.finding import SEVERITIES, Concern, Finding, Findings, Severity
from executor.review.trace import EndOfFile, Trace
from executor.transcript.events import Event
from executor.transcript.reader import Reading, State, Verification
from executor.transcript.summary import Summary

_INTEGRITY: dict[State, Concern] = {
    "altered": Concern("integrity", "high", "The transcript was altered"),
    "unreadable": Concern("integrity", "high", "The transcript cannot be read"),
    "unsealed": Concern("integrity", "medium", "The transcript has no seal"),
    "unknown signer": Concern("integrity", "medium", "The transcript's signer is not trusted"),
}
_REDACTED = Concern("integrity", "low", "The transcript is redacted, so most checks cannot see into it")


class RunReview(Struct):
    summary: Summary
    verification: Verification
    severity: Severity | None
    findings: list[Finding]
    """The worst first."""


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
    trace, reading, summary = Trace(), Reading(path), Summary.of(path)
    for detector in DETECTORS:
        trace.listen(detector(trace).listeners())
    for event in reading:
        summary.add(event)
        trace.emit(event)
        if also:
            also(event)
    trace.emit(EndOfFile())
    summary.finish(reading)
    verification = reading.verification(trusted)
    _note_integrity(trace.findings, verification)
    findings = trace.findings.worst_first()
    return RunReview(summary, verification, findings[0].severity if findings else None, findings)


def _note_integrity(findings: Findings, verification: Verification) -> None:
    if concern := _INTEGRITY.get(verification.state):
        findings.add(concern, verification.bad_event, verification.detail)
    if verification.withheld:
        findings.add(_REDACTED, None, "Ask for the original if anything else here stands out.")


def rank(reviews: Iterable[RunReview]) -> list[RunReview]:
    """Altered runs first, then by kinds of high finding, of medium and of low. Repeats break ties."""

    def weight(review: RunReview) -> list[int]:
        kinds = {(finding.severity, finding.kind) for finding in review.findings}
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
    return any(review.severity in serious for review in reviews)
