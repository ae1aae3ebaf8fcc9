"""A verdict with its evidence."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, structs

Verdict = Literal["allow", "ask", "deny"]
STRICTNESS: dict[Verdict, int] = {"allow": 0, "ask": 1, "deny": 2}
MACHINE_POLICY = "/etc/executor/policy.yaml"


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
    unlisted: tuple[str, ...] = ()
    """The command, if it is denied only because no rule lists it."""
    by_ceiling: bool = False

    def asking_rules(self) -> set[str]:
        """What an approval of this decision covers."""
        if self.parts:
            return {rule for part in self.parts for rule in part.asking_rules()}
        return {self.rule or self.subject} if self.verdict == "ask" else set()


def from_layer(position: int, decision: Decision) -> Decision:
    """A restriction from the second layer says so: changing the policy would not lift it."""
    if not position or decision.verdict == "allow":
        return decision
    reason = decision.reason.replace("he policy", "he ceiling").replace("policy rule", "ceiling rule")
    source = f"That comes from the machine-wide ceiling, {MACHINE_POLICY}, which no policy can widen."
    return structs.replace(decision, reason=f"{reason} {source}".strip(), unlisted=(), by_ceiling=True)


def strictness(decision: Decision) -> tuple[int, bool]:
    return STRICTNESS[decision.verdict], decision.by_ceiling and decision.verdict == "deny"


def of_layers(decisions: Iterable[Decision]) -> Decision:
    """The stricter of the policy's decision and the ceiling's."""
    return max((from_layer(*each) for each in enumerate(decisions)), key=strictness)


def strictest(decisions: Iterable[Decision], otherwise: Decision) -> Decision:
    """The first of the strictest decisions, carrying all of them as its parts."""
    parts = tuple(decisions)
    if len(parts) < 2:
        return parts[0] if parts else otherwise
    return structs.replace(max(parts, key=strictness), parts=parts)
