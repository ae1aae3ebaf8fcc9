"""Judges what a recorded run asked for again, under another policy. Nothing runs."""

import pkgutil
import re
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec import Struct, structs

from executor.launch import Launch
from executor.policy import LaunchDecision, Policy
from executor.policy.decision import STRICTNESS, Decision, Verdict, strictest, strictness
from executor.policy.files import is_state
from executor.policy.terraform.patterns import matches_any, provider_addresses
from executor.policy.terraform.plan import Plan, Remembered, ResourceChange
from executor.policy.terraform.roots import Site
from executor.policy.terraform.sources import Kind, Use, judge_use
from executor.policy.terraform.verdicts import SiteJudge, Tally
from executor.session.catalog import BUILT_IN, THIN_COMMAND, USERS_OWN
from executor.tools.base import Tool, ToolError
from executor.transcript.events import (
    Blocked,
    CallRequested,
    ConnectionJudged,
    FileChanged,
    PlanJudged,
    PlannedChange,
    ProgramJudged,
)
from executor.transcript.reader import read_events


class Replayed(Struct, frozen=True):
    call: int
    request: (
        CallRequested | ProgramJudged | ConnectionJudged | PlannedChange | PlanJudged | FileChanged | Blocked
    )
    decision: Decision
    """The new verdict. The request holds the recorded one."""

    @property
    def recorded(self) -> Verdict:
        if isinstance(self.request, FileChanged | Blocked):
            return "allow" if isinstance(self.request, FileChanged) else "deny"
        return self.request.verdict


def replay(path: Path, policy: Policy) -> Iterator[Replayed]:
    """Every verdict that can be given again. An export keeps too little of a redacted call for that."""
    own_programs: set[int] = set()
    applied = Tally()
    launches: dict[tuple[int, int | None], LaunchDecision] = {}
    for event in read_events(path):
        if isinstance(event, CallRequested):
            # What the other built-in tools start is their own business, not the command rules'.
            if event.tool != "bash" and (event.tool in BUILT_IN | USERS_OWN or event.parent is not None):
                own_programs.add(event.call)
            if decision := _judge_call(event, policy):
                yield Replayed(event.call, event, decision)
        elif isinstance(event, ProgramJudged) and event.programs and event.call not in own_programs:
            programs = (structs.replace(event.programs[0], argv=event.argv), *event.programs[1:])
            launch = Launch(event.launch, event.parent, event.cwd, programs)
            judged = policy.check_launch(launch, launches.get((event.call, event.parent)))
            launches[event.call, event.launch] = judged
            yield Replayed(event.call, event, judged.decision)
        elif isinstance(event, ConnectionJudged):
            yield Replayed(event.call, event, _judge_connection(event, policy))
        elif isinstance(event, PlanJudged):
            applied = yield from _judge_plan(event, policy, applied)
        elif isinstance(event, FileChanged) and not is_state(event.path):
            yield Replayed(event.call, event, policy.check_path(event.path, "write"))
        elif isinstance(event, Blocked) and (decision := _judge_blocked(event, policy)):
            yield Replayed(event.call, event, decision)


def _judge_call(event: CallRequested, policy: Policy) -> Decision | None:
    if event.tool not in BUILT_IN:
        return (
            policy.check_tool(event.tool)
            if (event.rule or policy.tools.file) and event.tool != "setup" and not event.by
            else None
        )
    if event.redacted and not event.arguments:
        return None
    tool: type[Tool] = pkgutil.resolve_name(THIN_COMMAND if event.parent else BUILT_IN[event.tool])
    arguments: dict[str, Any] = {**event.arguments, "env": {}} if event.parent else event.arguments
    try:
        return msgspec.convert(arguments, tool, strict=False).judge(policy.with_links(event.links))
    except (msgspec.ValidationError, ToolError):
        return None  # It was refused for its arguments, which no policy changes.


def _judge_plan(event: PlanJudged, policy: Policy, earlier: Tally) -> Generator[Replayed, None, Tally]:
    """Returns the run's totals after it."""
    layers, changes = [layer.terraform for layer in policy.layers], []
    judge = SiteJudge(
        layers, Site(event.dir, event.terraform_workspace, event.backend, event.backend_settings)
    )
    for planned in event.changes:
        change = ResourceChange(
            planned.address,
            planned.type,
            tuple(planned.actions),
            Remembered(planned.attributes, planned.conditions),
            planned.previous_address,
            planned.provider or _likely_provider(planned.type, policy),
        )
        changes.append(change)
        files = (policy.check_path(path, use) for path, use in planned.files)
        yield Replayed(event.call, planned, max([judge.change(change), *files], key=strictness))
    total = Tally(*event.run_totals) if event.run_totals else earlier.plus(changes)
    whole = [
        judge.state(),
        *judge.whole(Plan(tuple(changes), (), frozenset(event.provisioners), False, False), total),
    ]
    if any(rules.rego for rules in layers):
        whole.append(Decision(event.rego, "Rego", "As recorded: a transcript has no values to try it on."))
    now = strictest(whole, whole[0])
    # Beside a change with that verdict, the record does not say whether the plan as a whole had it too.
    was_its_own = all(STRICTNESS[each.verdict] < STRICTNESS[event.verdict] for each in event.changes)
    if STRICTNESS[now.verdict] > STRICTNESS[event.verdict] or (was_its_own and event.verdict != "allow"):
        yield Replayed(event.call, event, now if now.verdict != "allow" else Decision("allow", "the plan"))
    return total if event.applying else earlier


def _likely_provider(resource_type: str, policy: Policy) -> str | None:
    """For a record that does not name it. None if a listed one has its name."""
    name = resource_type.partition("_")[0]
    listed = all(
        matches_any((each.rpartition("/")[2] for each in layer.terraform.providers), name)
        for layer in policy.layers
    )
    return None if listed or name == "terraform" else provider_addresses(name)[0]


def _judge_blocked(event: Blocked, policy: Policy) -> Decision | None:
    """Only what a rule stopped. A clash with the user's own edit, say, is no verdict."""
    if event.kind == "file" and event.subject and (event.rule or "is not writable" in event.reason):
        return policy.check_path(event.subject, "write")
    if event.kind == "terraform" and (use := recorded_use(event)):
        return judge_use([layer.terraform for layer in policy.layers], use)
    return None


def recorded_use(event: Blocked) -> Use | None:
    for kind in get_args(Kind):
        if found := re.fullmatch(rf"{kind} (\S+) in (.*)", event.subject):
            return Use(kind, provider_addresses(found[1])[0] if kind == "provider" else found[1], found[2])
    return None


def _judge_connection(event: ConnectionJudged, policy: Policy) -> Decision:
    decision = policy.check_host(event.host, event.port, network_list(event))
    if decision.verdict == "allow" and event.address:
        return policy.check_address(event.address, event.port, network_list(event))
    return decision


def network_list(event: ConnectionJudged) -> str:
    return event.tool if event.tool in ("terraform", "setup") else "bash"
