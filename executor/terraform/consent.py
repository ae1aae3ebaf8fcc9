"""The verdict on a saved plan, its approval, and its record."""

import posixpath
from collections.abc import Iterator

from msgspec import structs

from executor.policy.decision import Decision, strictness
from executor.policy.loader import shipped_set
from executor.policy.terraform import diff
from executor.policy.terraform.plan import ResourceChange
from executor.policy.terraform.roots import without_login
from executor.policy.terraform.rulebook import Outcomes, Rulebook
from executor.terraform.memory import SavedPlan
from executor.terraform.project import Project
from executor.terraform.refusals import combined
from executor.terraform.rego import judge_with_rego
from executor.transcript.events import PlanJudged, PlannedChange


class JudgedPlan:
    def __init__(self, project: Project, saved: SavedPlan) -> None:
        self._project = project
        self._saved = saved
        self.plan = saved.plan
        self.mask = project.call.mask
        judge, site = project.judge, saved.site
        self._outcomes: list[Outcomes] = [{} for _ in self.plan.changes]
        self.verdicts = [
            max((judge.change(change, outcomes), *self._file_refusals(change)), key=strictness)
            for change, outcomes in zip(self.plan.changes, self._outcomes, strict=True)
        ]
        self._total = project.memory.applied.total_with(site.state, self.plan.changes)
        self._rego = judge_with_rego(project.memory.helpers, saved.clear_json, saved.secrets)
        self._parts = [*judge.whole(self.plan, self._total), *self._rego, *self.verdicts]
        self.decision = combined(self._parts)
        self.where = (f" in {site.dir}" if site.dir != "." else "") + (
            f" for workspace {site.workspace}" if site.workspace != "default" else ""
        )

    def require_consent(self) -> None:
        """An approval names the plan's hash, and covers no other plan."""
        call, decision = self._project.call, self.decision
        subject = f"plan {self._saved.hash[:16]}{self.where}"
        lines = [f"Apply {subject}: {diff.counts(self.plan)}", f"State: {self._saved.site}"]
        if decision.verdict == "ask":
            lines += diff.listing(self.plan, self.verdicts, self.mask, most=None, values=True)
            subjects: dict[str, list[str]] = {}
            for part in self._parts:
                if part.verdict == "ask":
                    subjects.setdefault(part.reason, []).append(part.subject)
            reasons = (
                f"{first}{f' and {len(more)} more' * bool(more)}: {reason}"
                for reason, (first, *more) in subjects.items()
            )
            decision = structs.replace(decision, reason="\n".join(reasons))
        elif decision.verdict == "deny":
            decision = structs.replace(decision, reason=f"Nothing was applied.\n{decision.reason}")
            for part in self._parts:
                if part.verdict == "deny":
                    call.note_denied(f"{part.subject}: {part.reason}")
        applying = False
        try:
            call.require(structs.replace(decision, subject=subject), "\n".join(lines), once=True)
            applying = True
            self._project.memory.applied.add(self._saved.site.state, self.plan.changes)
        finally:
            self.record(applying)

    def record(self, applying: bool) -> None:
        on_aws = applying and any(change.type.startswith("aws_") for change in self.plan.changes)
        guardrails = Rulebook(shipped_set("aws").terraform, self._saved.site) if on_aws else None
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
                conditions=outcomes,
                risks=guardrails.sure_reasons(change) if guardrails else [],
            )
            for change, decision, outcomes in zip(
                self.plan.changes, self.verdicts, self._outcomes, strict=True
            )
        ]
        site = self._saved.site
        self._project.call.record(
            PlanJudged(
                call=self._project.call.number,
                dir=site.dir,
                terraform_workspace=site.workspace,
                plan_hash=self._saved.hash,
                changes=changes,
                summary=diff.counts(self.plan),
                verdict=self.decision.verdict,
                applying=applying,
                provisioners=sorted(self.plan.provisioners),
                state=self.mask(str(site)),
                backend=site.backend,
                backend_settings={
                    key: self.mask(without_login(value)) for key, value in site.settings.items()
                },
                run_totals=(self._total.changes, self._total.deletes),
                secrets=[each.aws_profile or each.variable for each in self._project.own_secrets],
                rego=combined(self._rego).verdict,
                backend_config=list(map(self.mask, self._project.choices.backend_config)),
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
