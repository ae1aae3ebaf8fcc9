"""Verdicts on planned changes. `layers` is a policy's terraform section, then its ceiling's."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from executor.policy.decision import Decision, Verdict, from_layer, of_layers, strictest, strictness
from executor.policy.terraform.patterns import matches, matches_address, provider_listed, without_keys
from executor.policy.terraform.plan import Plan, PlanError, ResourceChange, read_plan
from executor.policy.terraform.rules import ACTIONS, ChangeRule, TerraformRules

Layers = Sequence[TerraformRules]

PROGRAM_RUNNERS = frozenset({"external", "local_command", "shell_script", "toolbox_external"})
"""Types that run a program. Only a rule that spells one out covers it; the exec gate stops any other."""
_REMOVALS = {"delete", "forget"}


def check_plan(layers: Layers, plan_json: bytes, workspace: str = "default") -> Decision:
    """The verdict on the output of `terraform show -json PLAN`."""
    try:
        plan = read_plan(plan_json)
    except PlanError as error:
        return Decision("deny", "the plan", f"The plan cannot be judged: {error}.")
    changes = [judge_change(layers, change, workspace) for change in plan.changes]
    return strictest([*judge_whole(layers, plan), *changes], Decision("allow", "a plan with no changes"))


def judge_whole(layers: Layers, plan: Plan) -> Iterator[Decision]:
    """The refusals that concern a plan and not one of its changes."""
    if plan.errored:
        yield Decision("deny", "the plan", "Planning failed, so the plan is incomplete.")
    changed = sum(change.actions != ("read",) for change in plan.changes)
    removed = sum(not _REMOVALS.isdisjoint(change.actions) for change in plan.changes)
    for position, rules in enumerate(layers):
        for key, cap, count, verb in (
            ("terraform.max_changes", rules.max_changes, changed, "changes"),
            ("terraform.max_deletes", rules.max_deletes, removed, "deletes, replaces or forgets"),
        ):
            if cap is not None and count > cap:
                yield from_layer(
                    position,
                    Decision("deny", "the plan", f"It {verb} {count} resources, and {key} is {cap}.", key),
                )
        for name in sorted(plan.provisioners.difference(rules.provisioners)):
            yield from_layer(position, not_listed(f"provisioner {name}", "provisioners"))


def not_listed(subject: str, key: str) -> Decision:
    return Decision("deny", subject, f"The policy does not list it under terraform.{key}.")


def judge_change(layers: Layers, change: ResourceChange, workspace: str) -> Decision:
    subject = f"{' and '.join(change.actions)} {change.address}"
    decisions = (max(_decisions(rules, change, workspace), key=strictness) for rules in layers)
    return structs.replace(of_layers(decisions), subject=subject)


def _decisions(rules: TerraformRules, change: ResourceChange, workspace: str) -> Iterator[Decision]:
    if change.provider and not provider_listed(rules.providers, change.provider):
        yield Decision("deny", "", f"The policy does not list {change.provider} under terraform.providers.")
    for action in change.actions:
        yield _judge_action(rules, change, action, workspace)
    if change.previous_address:
        yield from _left_behind(rules, change, change.previous_address, workspace)


def _left_behind(
    rules: TerraformRules, change: ResourceChange, previous: str, workspace: str
) -> Iterator[Decision]:
    """A move must not carry a resource out of the rules that guard it."""
    type_then = without_keys(previous).rpartition(".")[0].rpartition(".")[2]
    then = structs.replace(change, address=previous, type=type_then)
    for verdict, rule in _guards(rules):
        if _selects(rule, then, workspace) and not _selects(rule, change, workspace):
            yield _by_rule(verdict, rule, f"The move takes {previous} out of a rule that guards it.")


def _judge_action(rules: TerraformRules, change: ResourceChange, action: str, workspace: str) -> Decision:
    if action not in ACTIONS:
        return Decision("deny", "", f"This version of executor does not know the action {action!r}.")

    def applies(rule: ChangeRule) -> bool:
        return _selects(rule, change, workspace) and (rule.actions is None or action in rule.actions)

    def names_it(rule: ChangeRule) -> bool:
        return change.type not in PROGRAM_RUNNERS or rule.type == change.type

    paths = [difference.path for difference in change.differences]
    guards = [
        (verdict, rule)
        for verdict, rule in _guards(rules)
        if applies(rule) and (rule.attributes is None or any(_touches(rule.attributes, p) for p in paths))
    ]
    if guards and guards[0][0] == "deny":
        return _by_rule(*guards[0], "A policy rule denies it.")
    # An ask rule permits too, but only the attributes that it names.
    permits = [rule for rule in (*rules.allow, *(r for _, r in guards)) if applies(rule) and names_it(rule)]
    if not permits and change.type in PROGRAM_RUNNERS:
        return Decision("deny", "", f"It runs a program, and no rule names the type {change.type}.")
    if all(rule.attributes for rule in permits):
        patterns = [pattern for rule in permits for pattern in rule.attributes or ()]
        uncovered = [path for path in paths if not _covers(patterns, path)]
        if not permits or not paths:
            return Decision("deny", "", f"No policy rule allows Terraform to {action} a {change.type} here.")
        if uncovered:
            return Decision("deny", "", f"No policy rule allows a change to {', '.join(uncovered[:5])}.")
    if guards:
        return _by_rule(*guards[0], "A policy rule asks for approval.")
    return _by_rule("allow", permits[0], "")


def _guards(rules: TerraformRules) -> Iterator[tuple[Verdict, ChangeRule]]:
    yield from (("deny", rule) for rule in rules.deny)
    yield from (("ask", rule) for rule in rules.ask)


def _by_rule(verdict: Verdict, rule: ChangeRule, otherwise: str) -> Decision:
    return Decision(verdict, "", rule.reason or otherwise, str(rule), rule.origin)


def _selects(rule: ChangeRule, change: ResourceChange, workspace: str) -> bool:
    return (
        matches(rule.type, change.type)
        and matches(rule.workspace, workspace)
        and matches_address(rule.address, change.address)
    )


def _touches(patterns: Sequence[str], path: str) -> bool:
    """The path is a named attribute, lies inside one, or holds one."""
    return any(all(map(matches, pattern.split("."), path.split("."))) for pattern in patterns) or not path


def _covers(patterns: Sequence[str], path: str) -> bool:
    return bool(path) and _touches([p for p in patterns if p.count(".") <= path.count(".")], path)
