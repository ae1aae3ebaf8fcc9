"""One policy's verdicts on the changes at one site."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct, structs

from executor.policy.decision import Decision, Verdict, strictness
from executor.policy.terraform.patterns import matches, matches_address, provider_listed, without_keys
from executor.policy.terraform.plan import Remembered, ResourceChange
from executor.policy.terraform.roots import Site, is_certain
from executor.policy.terraform.rules import ACTIONS, ChangeRule, TerraformRules

PROGRAM_RUNNERS = frozenset({"external", "local_command", "shell_script", "toolbox_external"})
"""Types that run a program. Only a rule that spells one out covers it; the exec gate stops any other."""
_DEFAULT_REASONS = {"deny": "A policy rule denies it.", "ask": "A policy rule asks for approval."}
_MOST_REASONS = 4

Outcomes = dict[str, bool | None]
"""Whether each condition held for one change, by its key. None if that cannot be told."""


class _Match(Struct):
    verdict: Verdict
    rule: ChangeRule
    is_sure: bool


class Rulebook:
    def __init__(self, rules: TerraformRules, site: Site) -> None:
        self._rules, self._site, self._is_certain = rules, site, is_certain(rules.roots, site)
        kinds: list[tuple[Verdict, Sequence[ChangeRule]]] = [("deny", rules.deny), ("ask", rules.ask)]
        self._here = [
            (verdict, rule, rule.when and rule.condition())
            for verdict, listed in (*kinds, ("allow", rules.allow))
            for rule in listed
            if self._is_here(rule, verdict) or (verdict != "allow" and not self._is_certain)
        ]
        self._by_kind: dict[tuple[str, str], list[tuple[Verdict, ChangeRule, Any]]] = {}
        self._listed: dict[str, bool] = {}

    def judge(self, change: ResourceChange, outcomes: Outcomes) -> Decision:
        return max(self._decisions(change, outcomes), key=strictness)

    def sure_reasons(self, change: ResourceChange) -> list[str]:
        """Of the restrictions that match beyond doubt."""
        found = [
            each for action in change.actions for each in self._matches(change, action, {}) if each.is_sure
        ]
        return list(dict.fromkeys(each.rule.reason for each in found if _guard_is_touched(each.rule, change)))

    def judge_unplanned(self, action: str) -> Decision:
        """A command that changes state with no plan could be about any resource."""
        for verdict, rule, _ in self._here:
            if verdict != "allow" and rule.names_a_state and action in (rule.actions or ACTIONS):
                reason = f"{rule.reason or _DEFAULT_REASONS[verdict]} {self._state_doubt(rule)}".strip()
                return Decision(verdict, "", reason, str(rule), rule.origin)
        return Decision("allow", "")

    def _is_here(self, rule: ChangeRule, verdict: Verdict) -> bool:
        # On a Mac's disk, envs/PROD is envs/prod.
        fold = str if verdict == "allow" else str.casefold
        pattern, folder = fold(rule.dir), fold(self._site.dir)
        in_folder = matches(pattern, folder) or matches(f"{pattern}/*", folder)
        return in_folder and matches(rule.workspace, self._site.workspace)

    def _decisions(self, change: ResourceChange, outcomes: Outcomes) -> Iterator[Decision]:
        if provider := change.provider:
            if provider not in self._listed:
                self._listed[provider] = provider_listed(self._rules.providers, provider)
            if not self._listed[provider]:
                yield Decision("deny", "", f"The policy does not list {provider} under terraform.providers.")
        for action in change.actions:
            if action in ACTIONS:
                yield self._judge_action(change, action, list(self._matches(change, action, outcomes)))
            else:
                yield Decision("deny", "", f"This version of executor does not know the action {action!r}.")
        if change.previous_address:
            yield from self._left_behind(change, change.previous_address)

    def _matches(self, change: ResourceChange, action: str, outcomes: Outcomes) -> Iterator[_Match]:
        """The rules that match, or may."""
        if (kind := (change.type, action)) not in self._by_kind:
            self._by_kind[kind] = [
                (verdict, rule, condition)
                for verdict, rule, condition in self._here
                if matches(rule.type, change.type) and action in (rule.actions or ACTIONS)
                # A data source is read before there is a plan, and so before any value is known.
                if action != "read" or rule.actions or not (condition and _reads_values(rule))
            ]
        facts, values = self._facts(change), change.values
        for verdict, rule, condition in self._by_kind[kind]:
            if rule.address != "*" and not matches_address(rule.address, change.address):
                continue
            holds: bool | None = True
            if condition and isinstance(values, Remembered):
                told = values.conditions.get(condition.key)
                holds = condition.holds(None, facts) if told is None else told
            elif condition:
                holds = outcomes[condition.key] = condition.holds(values, facts)
            if holds is not False:
                yield _Match(verdict, rule, bool(holds) and (self._is_certain or not rule.names_a_state))

    def _judge_action(self, change: ResourceChange, action: str, found: list[_Match]) -> Decision:
        paths = [each.path for each in change.differences] if any(m.rule.attributes for m in found) else []
        found = [each for each in found if each.verdict == "allow" or _guard_is_touched(each.rule, change)]
        if denials := [each for each in found if each.verdict == "deny"]:
            return self._by_guards(change, denials)
        # An ask rule permits too, but only the attributes that it names.
        offers = [
            each
            for each in found
            if not each.rule.if_allowed
            and (change.type not in PROGRAM_RUNNERS or each.rule.type == change.type)
        ]
        permits = [each.rule for each in offers if each.is_sure]
        if all(rule.attributes for rule in permits):
            patterns = [pattern for rule in permits for pattern in rule.attributes or ()]
            uncovered = [path for path in paths if not _covers(patterns, path)]
            if uncovered or not (permits and paths):
                refusal = self._unpermitted(change, action, uncovered if permits else [], offers)
                return Decision("deny", "", refusal)
        if asking := [each for each in found if each.verdict == "ask"]:
            return self._by_guards(change, asking)
        return Decision("allow", "", permits[0].reason, str(permits[0]), permits[0].origin)

    def _unpermitted(
        self, change: ResourceChange, action: str, paths: list[str], offers: list[_Match]
    ) -> str:
        if paths:
            return f"No policy rule allows a change to {', '.join(paths[:5])}."
        if change.type in PROGRAM_RUNNERS and not offers:
            return f"It runs a program, and no rule names the type {change.type}."
        hints = [
            f"The rule {rule} would, but: {self._detail(change, rule)}"
            for verdict, rule, condition in self._by_kind[change.type, action]
            if verdict != "deny" and not rule.if_allowed and matches_address(rule.address, change.address)
            if condition or self._state_doubt(rule)
        ]
        refusal = f"No policy rule allows Terraform to {action} a {change.type} here."
        return " ".join([refusal, *hints[:_MOST_REASONS]])

    def _by_guards(self, change: ResourceChange, guards: list[_Match]) -> Decision:
        """Each reason is given, so that one correction can meet them all."""
        guards.sort(key=lambda each: not each.is_sure)
        reasons = (
            f"{each.rule.reason or _DEFAULT_REASONS[each.verdict]} {self._detail(change, each.rule)}".strip()
            for each in guards[:_MOST_REASONS]
        )
        first = guards[0]
        return Decision(
            first.verdict, "", " ".join(dict.fromkeys(reasons)), str(first.rule), first.rule.origin
        )

    def _detail(self, change: ResourceChange, rule: ChangeRule) -> str:
        if not rule.when:
            return self._state_doubt(rule)
        condition, values, facts = rule.condition(), change.values, self._facts(change)
        if isinstance(values, Remembered):
            is_told = values.conditions.get(condition.key) is not None
            detail = "" if is_told else "Its condition may hold: a transcript has no values to try it on."
        elif condition.holds(values, facts) is None:
            detail = f"Its condition may hold: {condition.doubt(values, facts)}."
        else:
            evidence = values and condition.evidence(values, facts)
            detail = f"It has {evidence}." if evidence else ""
        about_state = rule.names_a_state or not condition.mentions.keys().isdisjoint(("dir", "workspace"))
        return f"{detail} {self._pin_advice() * about_state}".strip()

    def _state_doubt(self, rule: ChangeRule) -> str:
        return self._pin_advice() * rule.names_a_state

    def _pin_advice(self) -> str:
        return (
            f"executor cannot tell whose state {self._site} is, so the stricter rule holds. The user can add "
            f"{self._site.pin()} to terraform.roots."
        ) * (not self._is_certain)

    def _facts(self, change: ResourceChange) -> dict[str, Any]:
        return {
            "address": change.address,
            "type": change.type,
            "actions": list(change.actions),
            "dir": self._site.dir if self._is_certain else None,
            "workspace": self._site.workspace if self._is_certain else None,
            "region": change.region,
        }

    def _left_behind(self, change: ResourceChange, previous: str) -> Iterator[Decision]:
        """A move must not carry a resource out of the rules that guard it."""
        type_then = without_keys(previous).rpartition(".")[0].rpartition(".")[2]
        then = structs.replace(change, address=previous, type=type_then)
        for verdict, rule, _ in self._here:
            if verdict != "allow" and self._guards(rule, then) and not self._guards(rule, change):
                reason = rule.reason or f"The move takes {previous} out of a rule that guards it."
                yield Decision(verdict, "", reason, str(rule), rule.origin)

    def _guards(self, rule: ChangeRule, change: ResourceChange) -> bool:
        """Whatever its values may come to be."""
        named = matches(rule.type, change.type) and matches_address(rule.address, change.address)
        facts = self._facts(change) | {"actions": None, "region": None}
        return named and (not rule.when or rule.condition().holds(None, facts) is not False)


def _guard_is_touched(rule: ChangeRule, change: ResourceChange) -> bool:
    return not rule.attributes or any(_touches(rule.attributes, each.path) for each in change.differences)


def _reads_values(rule: ChangeRule) -> bool:
    return not rule.condition().mentions.keys().isdisjoint(("before", "after", "region"))


def _touches(patterns: Sequence[str], path: str) -> bool:
    """The path is a named attribute, lies inside one, or holds one."""
    return any(all(map(matches, pattern.split("."), path.split("."))) for pattern in patterns) or not path


def _covers(patterns: Sequence[str], path: str) -> bool:
    return bool(path) and _touches([p for p in patterns if p.count(".") <= path.count(".")], path)
