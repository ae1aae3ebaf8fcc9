"""Judges what a recorded run asked for again, under another policy. Nothing runs."""

import pkgutil
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from executor.launch import Launch
from executor.policy import LaunchDecision, Policy
from executor.policy.decision import Decision, Verdict
from executor.policy.terraform.plan import Difference, ResourceChange
from executor.policy.terraform.verdicts import judge_change
from executor.session.catalog import BUILT_IN
from executor.tools.base import Tool, ToolError
from executor.transcript.events import (
    CallRequested,
    ConnectionJudged,
    PlanJudged,
    PlannedChange,
    ProgramJudged,
)
from executor.transcript.reader import read_events


class Replayed(Struct, frozen=True):
    call: int
    request: CallRequested | ProgramJudged | ConnectionJudged | PlannedChange
    decision: Decision
    """The new verdict. The request holds the recorded one."""

    @property
    def recorded(self) -> Verdict:
        return self.request.verdict


def replay(path: Path, policy: Policy) -> Iterator[Replayed]:
    """Every verdict that can be given again. An export keeps too little of a redacted call for that."""
    own_programs: set[int] = set()
    launches: dict[tuple[int, int | None], LaunchDecision] = {}
    for event in read_events(path):
        if isinstance(event, CallRequested):
            # What the other built-in tools start is their own business, not the command rules'.
            if event.tool != "bash" and (event.tool in BUILT_IN or event.parent is not None):
                own_programs.add(event.call)
            if event.parent is None and (decision := _judge_call(event, policy)):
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
            layers = [layer.terraform for layer in policy.layers]
            for planned in event.changes:
                differences = tuple(Difference(name, None, None) for name in planned.attributes)
                change = ResourceChange(planned.address, planned.type, tuple(planned.actions), differences)
                yield Replayed(event.call, planned, judge_change(layers, change, event.terraform_workspace))


def _judge_call(event: CallRequested, policy: Policy) -> Decision | None:
    if event.tool not in BUILT_IN:
        return policy.check_tool(event.tool) if event.rule or policy.tools.file else None
    if event.redacted and not event.arguments:
        return None
    tool: type[Tool] = pkgutil.resolve_name(BUILT_IN[event.tool])
    try:
        return msgspec.convert(event.arguments, tool, strict=False).judge(policy)
    except (msgspec.ValidationError, ToolError):
        return None  # It was refused for its arguments, which no policy changes.


def _judge_connection(event: ConnectionJudged, policy: Policy) -> Decision:
    decision = policy.check_host(event.host, event.port, network_list(event))
    if decision.verdict == "allow" and event.address:
        return policy.check_address(event.address, event.port, network_list(event))
    return decision


def network_list(event: ConnectionJudged) -> str:
    return event.tool if event.tool in ("terraform", "setup") else "bash"
