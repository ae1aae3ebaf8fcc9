"""A verdict with its evidence."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, structs

Verdict = Literal["allow", "ask", "deny"]
STRICTNESS: dict[Verdict, int] = {"allow": 0, "ask": 1, "deny": 2}


class Decision(Struct, frozen=True):
    verdict: Verdict
    subject: str
    """What was judged: a command, a path, a host or a planned change."""
    reason: str = ""
    """Why, and for a refusal what may be done instead. The model reads this."""
    rule: str | None = None
    origin: str | None = None
    """The rule's `file:line`."""
    parts: tuple["Decision", ...] = ()
    """The single decisions behind a combined one."""

    def asking_rules(self) -> set[str]:
        """What an approval of this decision covers."""
        if self.parts:
            return {rule for part in self.parts for rule in part.asking_rules()}
        return {self.rule or self.subject} if self.verdict == "ask" else set()


def strictest(decisions: Iterable[Decision], otherwise: Decision) -> Decision:
    """The first of the strictest decisions, carrying all of them as its parts."""
    parts = tuple(decisions)
    if len(parts) < 2:
        return parts[0] if parts else otherwise
    return structs.replace(max(parts, key=lambda part: STRICTNESS[part.verdict]), parts=parts)
