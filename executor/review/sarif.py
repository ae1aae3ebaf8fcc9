"""Findings as SARIF 2.1.0, for code scanning."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from executor.review.finding import Evidence, Finding
from executor.review.runs import RunReview
from executor.text import one_line
from executor.transcript.gaps import Gap
from executor.version import __version__

_LEVELS = {"low": ("note", "2.0"), "medium": ("warning", "5.5"), "high": ("error", "8.0")}
# A viewer reads braces as placeholders, and brackets as links.
_ESCAPES = str.maketrans({"{": "{{", "}": "}}", "[": "\\[", "]": "\\]", "\\": "\\\\"})


def sarif_log(reviews: Sequence[RunReview], gaps: Sequence[Gap]) -> dict[str, Any]:
    rules = {finding.rule: _rule(finding) for review in reviews for finding in review.findings}
    notifications = [{"level": "warning", "message": _message(gap.detail)} for gap in gaps]
    run = {
        "tool": {"driver": {"name": "executor", "version": __version__, "rules": list(rules.values())}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": [_result(review, finding) for review in reviews for finding in review.findings],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _message(text: str) -> dict[str, str]:
    return {"text": one_line(text).translate(_ESCAPES)}


def _rule(finding: Finding) -> dict[str, Any]:
    level, score = _LEVELS[finding.severity]
    return {
        "id": finding.rule,
        "shortDescription": {"text": finding.title},
        "defaultConfiguration": {"level": level},
        "properties": {"tags": ["security", finding.kind], "security-severity": score},
    }


def _result(review: RunReview, finding: Finding) -> dict[str, Any]:
    run, first = review.summary, finding.evidence[0]
    events = [{"id": number} | _event(run.path, each) for number, each in enumerate(finding.evidence)]
    is_in_workspace = first.path and not first.path.startswith("/") and ".." not in first.path.split("/")
    result = {
        "ruleId": finding.rule,
        "level": _LEVELS[finding.severity][0],
        "message": _message(f"{finding.title}, in run {run.run_id}: {first.text}"),
        "locations": [
            _place(quote(first.path), 1) if first.path and is_in_workspace else _event(run.path, first)
        ],
        "relatedLocations": events,
        "occurrenceCount": finding.count,
        "partialFingerprints": {"executorFinding/v1": finding.id},
        "properties": {"run": run.run_id, "user": run.user, "machine": run.machine},
    }
    if accepted := finding.acknowledged:
        justification = f"{accepted.user}: {accepted.note}"
        result["suppressions"] = [{"kind": "external", "status": "accepted", "justification": justification}]
    return result


def _event(transcript: str, evidence: Evidence) -> dict[str, Any]:
    relative = os.path.relpath(transcript)
    uri = Path(os.path.abspath(transcript)).as_uri() if relative.startswith("..") else quote(relative)
    return _place(uri, evidence.event or 1) | {"message": _message(evidence.text)}


def _place(uri: str, line: int) -> dict[str, Any]:
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}
