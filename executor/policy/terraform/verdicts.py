"""Verdicts on plans. `layers` is a policy's terraform section, then its ceiling's."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct, structs

from executor.policy.decision import Decision, from_layer, of_layers, strictest
from executor.policy.terraform.plan import Plan, PlanError, ResourceChange, read_plan
from executor.policy.terraform.roots import Site, trespass
from executor.policy.terraform.rulebook import Outcomes, Rulebook
from executor.policy.terraform.rules import TerraformRules

Layers = Sequence[TerraformRules]


class Tally(Struct, frozen=True):
    """What the caps count."""

    changes: int = 0
    deletes: int = 0

    def plus(self, changes: Iterable[ResourceChange]) -> "Tally":
        counted = [change.actions for change in changes if change.actions != ("read",)]
        removed = sum("delete" in actions or "forget" in actions for actions in counted)
        return Tally(self.changes + len(counted), self.deletes + removed)


class SiteJudge:
    def __init__(self, layers: Layers, site: Site) -> None:
        self._layers, self._site = layers, site
        self._rulebooks = [Rulebook(rules, site) for rules in layers]

    def state(self) -> Decision:
        subject = f"the state {self._site}"
        reasons = (trespass(rules.roots, self._site) for rules in self._layers)
        return of_layers(
            Decision("deny", subject, reason, "terraform.roots") if reason else Decision("allow", subject)
            for reason in reasons
        )

    def change(self, change: ResourceChange, outcomes: Outcomes | None = None) -> Decision:
        """`outcomes` is filled in."""
        outcomes = {} if outcomes is None else outcomes
        decision = of_layers(rulebook.judge(change, outcomes) for rulebook in self._rulebooks)
        return structs.replace(decision, subject=f"{' and '.join(change.actions)} {change.address}")

    def unplanned(self, command: str, action: str) -> Decision:
        decision = of_layers(rulebook.judge_unplanned(action) for rulebook in self._rulebooks)
        return structs.replace(decision, subject=f"{command} on the state {self._site}")

    def whole(self, plan: Plan, total: Tally) -> Iterator[Decision]:
        """The refusals that concern a plan and not one of its changes. `total` is the run's, with it."""
        if plan.errored:
            yield Decision("deny", "the plan", "Planning failed, so the plan is incomplete.")
        own = Tally().plus(plan.changes)
        for position, rules in enumerate(self._layers):
            for key, cap, count, in_all, verb in (
                ("max_changes", rules.max_changes, own.changes, total.changes, "changes"),
                (
                    "max_deletes",
                    rules.max_deletes,
                    own.deletes,
                    total.deletes,
                    "deletes, replaces or forgets",
                ),
            ):
                if cap is not None and count and in_all > cap:
                    earlier = f", which makes {in_all} in this run" * (in_all != count)
                    reason = f"It {verb} {count} resources{earlier}, and terraform.{key} is {cap}."
                    yield from_layer(position, Decision("deny", "the plan", reason, f"terraform.{key}"))
            for name in sorted(plan.provisioners.difference(rules.provisioners)):
                yield from_layer(position, not_listed(f"provisioner {name}", "provisioners"))


def check_plan(layers: Layers, plan_json: bytes, site: Site | None = None) -> Decision:
    """The verdict on the output of `terraform show -json PLAN`, as a run's first."""
    try:
        plan = read_plan(plan_json)
    except PlanError as error:
        return Decision("deny", "the plan", f"The plan cannot be judged: {error}.")
    judge = SiteJudge(layers, site or Site())
    parts = [*judge.whole(plan, Tally().plus(plan.changes)), *map(judge.change, plan.changes)]
    return strictest(parts, Decision("allow", "a plan with no changes"))


def not_listed(subject: str, key: str) -> Decision:
    return Decision("deny", subject, f"The policy does not list it under terraform.{key}.")
