"""Acting on verdicts that are reached while a Terraform call runs."""

from collections.abc import Sequence
from typing import NoReturn

from msgspec import structs

from executor.policy.decision import Decision, strictest
from executor.tools.call import Call
from executor.transcript.events import Blocked

_SHOWN_REASONS = 8


def combined(decisions: Sequence[Decision]) -> Decision:
    """The strictest verdict, with a reason that names everything behind it."""
    worst = strictest(decisions, Decision("allow", "terraform"))
    lines = [f"{each.subject}: {each.reason}" for each in decisions if each.verdict == worst.verdict]
    if len(lines) > _SHOWN_REASONS:
        lines[_SHOWN_REASONS:] = [f"... and {len(lines) - _SHOWN_REASONS} more."]
    return structs.replace(worst, reason="\n".join(lines))


def require(call: Call, decisions: Sequence[Decision]) -> None:
    """Go on only if none of these is a denial, and a person approves those that ask."""
    for decision in decisions:
        if decision.verdict == "deny":
            subject, reason = call.mask(decision.subject), call.mask(decision.reason)
            call.record(Blocked(call.number, "terraform", subject, reason, decision.rule))
            call.note_denied(f"{subject}: {reason}")
    call.require(combined(decisions), "\n".join(decision.subject for decision in decisions))


def refuse(call: Call, subject: str, reason: str) -> NoReturn:
    require(call, [Decision("deny", subject, reason)])
    raise AssertionError("a denial does not return")
