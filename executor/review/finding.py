"""What a reviewer should look at, grouped so that a thousand repeats read as one."""

from typing import Literal, get_args

from msgspec import Struct

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

_MAX_EVIDENCE = 20
_MAX_TEXT = 240


class Concern(Struct, frozen=True):
    """One thing that a detector looks for."""

    kind: str
    severity: Severity
    title: str


class Evidence(Struct):
    event: int | None
    """The event that first shows it, by its number, which is its line number."""
    text: str
    after: int | None = None
    """The earlier event that makes this one matter."""
    count: int = 1


class Finding(Struct):
    kind: str
    severity: Severity
    title: str
    count: int = 0
    evidence: list[Evidence] = []


class Findings:
    def __init__(self) -> None:
        self._groups: dict[Concern, Finding] = {}

    def add(self, concern: Concern, event: int | None, text: str, after: int | None = None) -> None:
        finding = self._groups.setdefault(concern, Finding(concern.kind, concern.severity, concern.title))
        finding.count += 1
        text = shorten(text)
        for evidence in finding.evidence:
            if evidence.text == text:
                evidence.count += 1
                return
        if len(finding.evidence) < _MAX_EVIDENCE:
            finding.evidence.append(Evidence(event, text, after))

    def worst_first(self) -> list[Finding]:
        return sorted(self._groups.values(), key=lambda finding: -SEVERITIES.index(finding.severity))


def shorten(text: str, width: int = _MAX_TEXT) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."
