"""The verdict on a saved plan, its approval, and its record."""

import posixpath
from collections.abc import Iterator

from msgspec import structs

from executor.paths import WORKSPACE
from executor.policy.decision import STRICTNESS, Decision
from executor.policy.terraform import diff
from executor.policy.terraform.plan import ResourceChange
from executor.policy.terraform.verdicts import judge_change, judge_whole
from executor.terraform.memory import SavedPlan
from executor.terraform.project import Project
from executor.terraform.refusals import combined
from executor.terraform.screening import shown
from executor.transcript.events import PlanJudged, PlannedChange


class JudgedPlan:
    def __init__(self, project: Project, saved: SavedPlan) -> None:
        self._project = project
        self._saved = saved
        self.plan = saved.plan
        self.mask = project.call.mask
        layers = [layer.terraform for layer in project.call.policy.layers]
        self.verdicts = [
            max(
                (judge_change(layers, change, saved.workspace), *self._file_refusals(change)),
                key=lambda decision: STRICTNESS[decision.verdict],
            )
            for change in self.plan.changes
        ]
        self._parts = [*judge_whole(layers, self.plan), *self.verdicts]
        self.decision = combined(self._parts)
        self.where = (f" in {shown(project.folder)}" if project.folder != WORKSPACE else "") + (
            f" for workspace {saved.workspace}" if saved.workspace != "default" else ""
        )

    def require_consent(self) -> None:
        """An approval names the plan's hash, and covers no other plan."""
        call, decision = self._project.call, self.decision
        subject = f"plan {self._saved.hash[:16]}{self.where}"
        lines = [f"Apply {subject}: {diff.counts(self.plan)}"]
        if decision.verdict == "ask":
            lines += diff.listing(self.plan, self.verdicts, self.mask, most=None, values=True)
            reasons = dict.fromkeys(part.reason for part in self._parts if part.verdict == "ask")
            decision = structs.replace(decision, reason=" ".join(reasons))
        elif decision.verdict == "deny":
            decision = structs.replace(decision, reason=f"Nothing was applied.\n{decision.reason}")
            for part in self._parts:
                if part.verdict == "deny":
                    call.note_denied(f"{part.subject}: {part.reason}")
        applying = False
        try:
            call.require(structs.replace(decision, subject=subject), "\n".join(lines), once=True)
            applying = True
        finally:
            self.record(applying)

    def record(self, applying: bool) -> None:
        changes = [
            PlannedChange(
                address=self.mask(change.address),
                type=change.type,
                actions=list(change.actions),
                attributes=[self.mask(difference.path) for difference in change.differences],
                verdict=decision.verdict,
                rule=decision.rule,
                provider=change.provider,
                previous_address=change.previous_address and self.mask(change.previous_address),
                files=[
                    (self.mask(posixpath.join(self._project.folder, name)), use) for name, use in change.files
                ],
            )
            for change, decision in zip(self.plan.changes, self.verdicts, strict=True)
        ]
        self._project.call.record(
            PlanJudged(
                call=self._project.call.number,
                dir=shown(self._project.folder),
                terraform_workspace=self._saved.workspace,
                plan_hash=self._saved.hash,
                changes=changes,
                summary=diff.counts(self.plan),
                verdict=self.decision.verdict,
                applying=applying,
                provisioners=sorted(self.plan.provisioners),
            )
        )

    def _file_refusals(self, change: ResourceChange) -> Iterator[Decision]:
        """The local provider is held to the file rules."""
        project = self._project
        for name, use in change.files:
            real = project.container.resolve(posixpath.join(project.folder, name))
            if real is None:
                yield Decision("deny", change.address, f"{name} is outside the workspace. Use a path in it.")
            elif (decision := project.call.policy.check_path(real, use)).verdict == "deny":
                yield structs.replace(decision, subject=change.address)
