"""What a run did beyond the workspace, which no undo takes back."""

from collections.abc import Iterable

from executor.transcript.events import ConnectionJudged, Event, PlanJudged, RunStarted


def remaining_effects(events: Iterable[Event], after_call: int) -> list[str]:
    """One line for each effect of the calls after this one. The text is untrusted."""
    lines = []
    for event in events:
        if isinstance(event, RunStarted) and event.resumes and not after_call:
            lines.append(f"This run resumed {event.resumes}, whose changes have an undo of their own")
        elif isinstance(event, PlanJudged) and event.applying and event.call > after_call:
            where = f"Terraform, step {event.call} in {event.dir}"
            lines += [
                f"{where}: {' and '.join(change.actions)} {change.address}"
                for change in event.changes
                if set(change.actions) - {"no-op", "read"}
            ]
        elif isinstance(event, ConnectionJudged) and _connected(event) and event.call > after_call:
            lines.append(f"Network, step {event.call}: whatever was sent to {event.host}:{event.port}")
    return list(dict.fromkeys(lines))


def _connected(event: ConnectionJudged) -> bool:
    return event.verdict != "deny" and event.address is not None
