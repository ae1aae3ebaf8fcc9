"""Guards that were off, and what a person let through."""

from executor.review.finding import Concern
from executor.review.trace import Detector, Listeners
from executor.transcript import events as e
from executor.transcript.describe import approver_of

GUARD_OFF = Concern("guard-off/policy", "medium", "A guard was switched off")
APPROVED = Concern("approval/once", "low", "An action ran on approval")
APPROVED_FOR_RUN = Concern("approval/run", "medium", "A rule was approved for the whole run")


class GuardsAndApprovals(Detector):
    def listeners(self) -> Listeners:
        return {e.RunStarted: self._started, e.ApprovalAnswered: self._answered}

    def _started(self, event: e.RunStarted) -> None:
        for guard in event.guards_off:
            self.report(GUARD_OFF, event.seq, guard)

    def _answered(self, event: e.ApprovalAnswered) -> None:
        if event.approved:
            concern = APPROVED_FOR_RUN if event.scope == "run" and event.approver != "earlier" else APPROVED
            self.report(concern, event.seq, f"{event.subject} (approver: {approver_of(event)})".strip())
