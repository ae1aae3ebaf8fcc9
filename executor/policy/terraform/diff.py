"""A plan as a few readable lines."""

from collections.abc import Callable, Sequence

from executor.policy.decision import STRICTNESS, Decision
from executor.policy.terraform.plan import Plan, ResourceChange
from executor.policy.terraform.values import UNKNOWN, Difference
from executor.text import one_line

_VALUE_WIDTH = 70
_ATTRIBUTES_SHOWN = 8
# Most destructive first, which is the order of the listing.
_SYMBOLS = {
    "delete": "-",
    "replace": "-/+",
    "forget": ".",
    "invoke": "!",
    "update": "~",
    "import": "<-",
    "move": "->",
    "create": "+",
    "read": "<=",
}
_MARKS = {"allow": "", "ask": "  [needs approval]", "deny": "  [denied]"}


def counts(plan: Plan) -> str:
    """Such as `1 to delete, 2 to create`."""
    verbs = [verb for change in plan.changes for verb in _verbs(change)]
    parts = [f"{verbs.count(verb)} to {verb}" for verb in sorted(set(verbs), key=_rank)]
    if not parts and plan.outputs:
        return "only outputs change"
    return ", ".join(parts) or "no changes"


def listing(
    plan: Plan, verdicts: Sequence[Decision], mask: Callable[[str], str], *, most: int | None, values: bool
) -> list[str]:
    """The changes that matter most first. Values are masked before they are cut, so no part of one shows."""
    ranked = sorted(
        zip(plan.changes, verdicts, strict=True),
        key=lambda pair: (-STRICTNESS[pair[1].verdict], min(map(_rank, _verbs(pair[0])))),
    )
    lines = []
    for change, decision in ranked[:most]:
        verbs = _verbs(change)
        origin = f" (was {change.previous_address})" if change.previous_address else ""
        symbol = _SYMBOLS.get(min(verbs, key=_rank), "?")
        lines.append(f"{symbol} {' and '.join(verbs)} {change.address}{origin}{_MARKS[decision.verdict]}")
        if values:
            lines += _attributes(change, mask, everything=most is None and decision.verdict != "allow")
    if most is not None and len(ranked) > most:
        lines.append(f"... and {len(ranked) - most} more")
    return [one_line(line) for line in lines]


def _verbs(change: ResourceChange) -> list[str]:
    if {"create", "delete"}.issubset(change.actions):
        return [*(action for action in change.actions if action not in ("create", "delete")), "replace"]
    return list(change.actions)


def _rank(verb: str) -> int:
    return list(_SYMBOLS).index(verb) if verb in _SYMBOLS else -1


def _attributes(change: ResourceChange, mask: Callable[[str], str], everything: bool) -> list[str]:
    """An approver sees every attribute that is set or changed; a removal needs only enough to know it by."""
    known = [difference for difference in change.differences if difference.after != UNKNOWN]
    pending = [d.path for d in change.differences if d.after == UNKNOWN and d.before is not None]
    if set(change.actions) <= {"delete", "forget"}:
        known = [d for d in known if d.path in ("id", "name", "filename", "arn", "bucket")] or known
        everything = False
    shown = known if everything else known[:_ATTRIBUTES_SHOWN]
    lines = [f"    {difference.path}: {_transition(difference, mask)}" for difference in shown]
    if len(known) > len(shown):
        lines.append(f"    ... and {len(known) - len(shown)} more attributes")
    if pending:
        lines.append(f"    {UNKNOWN}: {', '.join(pending)}")
    return lines


def _transition(difference: Difference, mask: Callable[[str], str]) -> str:
    before, after = (mask(side or "") for side in (difference.before, difference.after))
    # Long values are shown from near where they part.
    pairs = enumerate(zip(before, after, strict=False))
    parting = next((index for index, (old, new) in pairs if old != new), min(len(before), len(after)))
    start = max(0, parting - _VALUE_WIDTH // 3)
    if not after:
        return f"{_cut(before, 0)} (removed)"
    return f"{_cut(before, start)} -> {_cut(after, start)}" if before else _cut(after, 0)


def _cut(value: str, start: int) -> str:
    if len(value) <= _VALUE_WIDTH:
        return value
    end = start + _VALUE_WIDTH
    rest = f"... ({len(value) - end} more characters)" if len(value) > end else ""
    return f"{'...' if start else ''}{value[start:end]}{rest}"
