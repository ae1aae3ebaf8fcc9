"""What Terraform did that cannot be undone, or whose end nobody saw."""

from executor.review.commands import RecordedCommand
from executor.review.finding import Concern
from executor.review.trace import Detector, EndOfFile, Listeners, Trace
from executor.transcript import events as e

DESTROYED = Concern("terraform-delete/applied", "high", "A plan that deletes a resource was applied")
REPLACED = Concern(
    "terraform-delete/replaced", "medium", "A plan that replaces or forgets a resource was applied"
)
DELETE_PLANNED = Concern("terraform-delete/planned", "low", "A plan would delete a resource")
RISKY = Concern("terraform-risk/guardrail", "high", "A plan that exposes or weakens something was applied")
PROVISIONED = Concern("terraform-risk/provisioner", "medium", "An apply ran a provisioner")
UNLOCKED = Concern("terraform-state/force-unlock", "medium", "Tried to break the state's lock")
EDITED = Concern("terraform-state/edited", "medium", "Tried to change the state with no plan")
NO_END = Concern("terraform-state/no-known-end", "high", "An apply has no known end")
CUT_SHORT = Concern("terraform-state/cut-short", "low", "An apply stopped part of the way")

_EDITING = ("state rm", "state mv", "state push", "state replace-provider", "taint", "workspace delete")


class Infrastructure(Detector):
    def __init__(self, trace: Trace) -> None:
        super().__init__(trace)
        self._running: dict[int, e.PlanJudged] = {}

    def listeners(self) -> Listeners:
        return {
            e.PlanJudged: self._plan,
            e.CallRequested: self._requested,
            RecordedCommand: self._command,
            e.ApplyEnded: self._apply_ended,
            e.CallFinished: self._finished,
            EndOfFile: self._ended,
        }

    def _plan(self, event: e.PlanJudged) -> None:
        for change in event.changes:
            if "delete" in change.actions or "forget" in change.actions:
                applied = DESTROYED if change.actions == ["delete"] else REPLACED
                self.report(applied if event.applying else DELETE_PLANNED, event.seq, change.address)
            if change.risks and event.applying:
                self.report(RISKY, event.seq, f"{change.address}: {' '.join(change.risks)}")
        if event.applying:
            self._running[event.call] = event
            if event.provisioners and event.changes:
                self.report(PROVISIONED, event.seq, ", ".join(event.provisioners))

    def _requested(self, event: e.CallRequested) -> None:
        if event.tool == "terraform" and isinstance(argv := event.arguments.get("argv"), list):
            self._state_command(event.seq, [str(word) for word in argv[:20]])

    def _command(self, command: RecordedCommand) -> None:
        # One that the shell ran has a call of its own.
        if command.name in ("terraform", "tofu") and (
            not command.ran or self.trace.call(command.call).tool == "recover"
        ):
            self._state_command(command.seq, list(command.words))

    def _state_command(self, seq: int, argv: list[str]) -> None:
        words = " ".join(word for word in argv if not word.startswith("-"))
        if words.startswith(("force-unlock", *_EDITING)):
            self.report(EDITED if words.startswith(_EDITING) else UNLOCKED, seq, f"terraform {words}")

    def _apply_ended(self, event: e.ApplyEnded) -> None:
        self._running.pop(event.call, None)
        if event.unfinished:
            self.report(CUT_SHORT, event.seq, ", ".join(event.unfinished))

    def _finished(self, event: e.CallFinished) -> None:
        if event.exit_code is not None:  # Terraform's own, so it did end.
            self._running.pop(event.call, None)

    def _ended(self, _: EndOfFile) -> None:
        for plan in self._running.values():
            self.report(NO_END, plan.seq, f"{plan.state or plan.dir}: run `executor recover`")
