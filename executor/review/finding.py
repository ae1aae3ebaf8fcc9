"""What a reviewer should look at, grouped so that a thousand repeats read as one."""

import re
from datetime import datetime
from hashlib import sha256
from typing import Literal, get_args

from msgspec import Struct

from executor.transcript.keys import Signed

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

_MAX_EVIDENCE = 20
_MAX_TEXT = 240


class Concern(Struct, frozen=True):
    """One thing that a detector looks for."""

    name: str
    """`KIND/WHAT`. Ids and exports rest on it, so it never changes."""
    severity: Severity
    title: str


class Evidence(Struct):
    event: int | None
    """The event that first shows it, by its number, which is its line number."""
    text: str
    after: int | None = None
    """The earlier event that makes this one matter."""
    count: int = 1
    path: str | None = None
    """The workspace's file that it is about."""


class Acknowledgement(Signed, tag="acknowledgement"):
    finding: str
    title: str
    note: str
    user: str
    machine: str
    time: datetime
    version: Literal[1] = 1


class Finding(Struct):
    kind: str
    severity: Severity
    title: str
    count: int = 0
    evidence: list[Evidence] = []
    rule: str = ""
    id: str = ""
    acknowledged: Acknowledgement | None = None


class Findings:
    def __init__(self) -> None:
        self._groups: dict[Concern, Finding] = {}

    def add(
        self,
        concern: Concern,
        event: int | None,
        text: str,
        after: int | None = None,
        path: str | None = None,
    ) -> None:
        if concern not in self._groups:
            kind = concern.name.partition("/")[0]
            self._groups[concern] = Finding(kind, concern.severity, concern.title, rule=concern.name)
        finding, text = self._groups[concern], shorten(text)
        finding.count += 1
        for evidence in finding.evidence:
            if evidence.text == text:
                evidence.count += 1
                return
        if len(finding.evidence) < _MAX_EVIDENCE:
            finding.evidence.append(Evidence(event, text, after, path=path and shorten(path)))

    def worst_first(self, run_id: str, content: bytes) -> list[Finding]:
        """`content` stands for the whole transcript, so an id covers only what could be seen."""
        for finding in self._groups.values():
            digest = sha256(content + finding.rule.encode()).hexdigest()
            finding.id = f"{re.sub('[^0-9a-f]', '', run_id)[:12] or 'file'}-{digest[:16]}"
        return sorted(self._groups.values(), key=lambda finding: -SEVERITIES.index(finding.severity))


def shorten(text: str, width: int = _MAX_TEXT) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."
