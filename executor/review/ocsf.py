"""Findings as OCSF 1.5 Detection Findings, for a SIEM."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from executor.review.runs import RunReview
from executor.version import __version__

_SEVERITY_IDS = {"low": 2, "medium": 3, "high": 4}
_KIND = {
    "category_uid": 2,
    "category_name": "Findings",
    "class_uid": 2004,
    "class_name": "Detection Finding",
    "activity_id": 1,
    "activity_name": "Create",
    "type_uid": 200401,
}
_PRODUCT = {"name": "executor", "vendor_name": "executor", "version": __version__}


def ocsf_events(reviews: Sequence[RunReview]) -> Iterator[dict[str, Any]]:
    for review in reviews:
        run = review.summary
        account = {"name": run.user, "uid": f"{run.user}@{run.machine}"}
        for finding in review.findings:
            accepted = finding.acknowledged
            yield _KIND | {
                "time": int(run.started.timestamp() * 1000) if run.started else 0,
                "severity_id": _SEVERITY_IDS[finding.severity],
                "severity": finding.severity.title(),
                "status_id": 3 if accepted else 1,
                "status": "Suppressed" if accepted else "New",
                **({"comment": f"{accepted.user}: {accepted.note}"} if accepted else {}),
                "message": finding.title,
                "count": finding.count,
                "metadata": {
                    "version": "1.5.0",
                    "product": _PRODUCT,
                    "uid": finding.id,
                    "correlation_uid": run.run_id,
                },
                "finding_info": {
                    "uid": finding.id,
                    "title": finding.title,
                    "desc": "\n".join(each.text for each in finding.evidence),
                    "types": [finding.kind],
                    "analytic": {"uid": finding.rule, "name": finding.title, "type_id": 1, "type": "Rule"},
                },
                "resources": [
                    {
                        "uid": run.run_id,
                        "name": run.workspace,
                        "type": "run",
                        "hostname": run.machine,
                        "owner": account | {"type_id": 1, "account": account | {"type_id": 0}},
                    }
                ],
                "unmapped": {
                    "transcript": run.path,
                    "seal": review.verification.state,
                    "evidence": msgspec.to_builtins(finding.evidence),
                },
            }
