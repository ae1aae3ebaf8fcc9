"""What a run has applied so far, for `max_changes` and `max_deletes`."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from executor.policy.terraform.plan import ResourceChange
from executor.policy.terraform.values import Values
from executor.policy.terraform.verdicts import Tally
from executor.transcript.events import PlanJudged, RunStarted
from executor.transcript.reader import read_events


class Applied:
    """Trying a change again, on a resource that is as it was, does not count twice."""

    def __init__(self, earlier: Tally) -> None:
        self._tally, self._counted = earlier, set[bytes]()

    def total_with(self, state: str, changes: Sequence[ResourceChange]) -> Tally:
        return self._tally.plus(
            each for each in changes if not self._counted or _key(state, each) not in self._counted
        )

    def add(self, state: str, changes: Sequence[ResourceChange]) -> None:
        self._tally = self.total_with(state, changes)
        self._counted.update(_key(state, change) for change in changes if change.actions != ("invoke",))


def _key(state: str, change: ResourceChange) -> bytes:
    before = change.values.before if isinstance(change.values, Values) else None
    return hashlib.sha256(msgspec.json.encode([state, change.address, change.actions, before])).digest()


def applied_before(runs: Path, resumed: str | None) -> Tally:
    """A resumed run goes on counting."""
    totals = None
    while resumed and not totals:
        path, resumed = runs / f"{resumed}.jsonl", None
        for event in read_events(path) if path.exists() else ():
            if isinstance(event, RunStarted):
                resumed = event.resumes
            elif isinstance(event, PlanJudged) and event.applying:
                totals = event.run_totals
    return Tally(*totals or ())
