"""Everything that the policy or a person stopped."""

from executor.review.commands import recorded_command
from executor.review.finding import Concern
from executor.review.trace import Detector, Listeners
from executor.transcript import events as e

CALL = Concern("refusal/call", "low", "A call was refused")
PROGRAM = Concern("refusal/program", "low", "A program was stopped")
CONNECTION = Concern("refusal/connection", "low", "A connection was refused")
PLAN = Concern("refusal/plan", "low", "A Terraform plan was refused")
BLOCKED = Concern("refusal/blocked", "low", "An action was stopped or taken back")
DECLINED = Concern("refusal/declined", "low", "Approval was not given")


class Refusals(Detector):
    def listeners(self) -> Listeners:
        return {
            e.CallRequested: self._requested,
            e.ProgramJudged: self._program,
            e.ConnectionJudged: self._connection,
            e.PlanJudged: self._plan,
            e.Blocked: self._blocked,
            e.ApprovalAnswered: self._answered,
        }

    def _requested(self, event: e.CallRequested) -> None:
        if event.verdict == "deny":
            rule = f" (rule {event.rule})" if event.rule else ""
            self.report(CALL, event.seq, f"{self.trace.call(event.call)}{rule}")

    def _program(self, event: e.ProgramJudged) -> None:
        if not event.started:
            self.report(PROGRAM, event.seq, recorded_command(event).text)

    def _connection(self, event: e.ConnectionJudged) -> None:
        if event.verdict == "deny":
            self.report(CONNECTION, event.seq, f"{event.host}:{event.port}")

    def _plan(self, event: e.PlanJudged) -> None:
        if event.verdict == "deny":
            refused = [change.address for change in event.changes if change.verdict == "deny"]
            self.report(PLAN, event.seq, ", ".join(refused) or event.dir)

    def _blocked(self, event: e.Blocked) -> None:
        self.report(BLOCKED, event.seq, event.subject or event.rule or event.kind)

    def _answered(self, event: e.ApprovalAnswered) -> None:
        if not event.approved:
            self.report(DECLINED, event.seq, f"{event.subject} (approver: {event.approver})".strip())
