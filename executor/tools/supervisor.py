"""Runs a command, and judges and records each program that it starts."""

import shlex
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from executor.launch import Launch, Program
from executor.policy import LaunchDecision
from executor.sandbox.live import LiveOutput
from executor.sandbox.types import Command, Finished
from executor.tools.call import Call
from executor.transcript.events import ProgramJudged

CheckLaunch = Callable[[Launch, LaunchDecision | None], LaunchDecision]

_SHOWN_CHARACTERS = 200


def execute(
    call: Call,
    script: str,
    seconds: float,
    *,
    env: Mapping[str, str] | None = None,
    keep_bytes: int | None = None,
    grace_seconds: float = 0,
    log: str | None = None,
    check: CheckLaunch | None = None,
    live: LiveOutput | None = None,
    on_tick: Callable[[], None] = lambda: None,
) -> Finished:
    """Run a script in the call's container, with `check`, or else the policy, at the exec gate."""
    keep_bytes = keep_bytes or call.policy.limits.output_bytes
    command = Command(script, seconds, keep_bytes, call.env | dict(env or {}), grace_seconds, log, live)
    finished = call.container.run(command, GateSupervisor(call, check or call.policy.check_launch, on_tick))
    call.interrupted |= finished.stopped == "interrupt"
    return finished


class GateSupervisor:
    def __init__(self, call: Call, check: CheckLaunch, on_tick: Callable[[], None] = lambda: None) -> None:
        self._call, self._on_tick = call, on_tick
        self._check = check
        self._started: dict[int | None, LaunchDecision] = {}
        self._refused: set[str] = set()

    def screen(self, launch: Launch) -> bool | None:
        judged = self._check(launch, self._started.get(launch.parent))
        verdict = judged.decision.verdict
        if verdict == "ask" and not self._call.covers(judged.decision):
            return None
        return self._conclude(launch, judged, verdict != "deny")

    def decide(self, launch: Launch, attended: bool) -> bool:
        judged = self._check(launch, self._started.get(launch.parent))
        # A loop must not wear a person down: one no stands for the rest of the call.
        rules = judged.decision.asking_rules()
        detail = f"{_command_line(launch)}\nin {launch.cwd}, started by the running command"
        approval = self._call.approval(judged.decision, detail, attended and not rules & self._refused)
        if not approval.approved:
            self._refused |= rules
        return self._conclude(launch, judged, approval.approved, f" Not approved. {approval.message}")

    def serve(self, request: bytes) -> bytes:
        return self._call.serve(request)

    def tick(self) -> None:
        self._call.collect(final=False)
        self._on_tick()

    def _conclude(self, launch: Launch, judged: LaunchDecision, starts: bool, answer: str = "") -> bool:
        call, decision = self._call, judged.decision
        programs = [
            replace(program, path=call.mask(program.path), argv=tuple(map(call.mask, program.argv)))
            for program in launch.programs
        ]
        first, *rest = programs or [Program("", ())]
        call.record(
            ProgramJudged(
                call=call.number,
                launch=launch.id,
                parent=launch.parent,
                path=first.path,
                argv=first.argv,
                cwd=call.mask(launch.cwd),
                verdict=decision.verdict,
                started=starts,
                rule=decision.rule,
                interpreters=tuple(program.path for program in rest),
                programs=(replace(first, argv=()), *rest) if programs else (),
            )
        )
        if starts:
            self._started[launch.id] = judged
        else:
            shown = call.mask(_command_line(launch))[:_SHOWN_CHARACTERS]
            call.note_denied(f"{shown}: {decision.reason}{answer}".strip())
        return starts


def _command_line(launch: Launch) -> str:
    """Led by the real file wherever `argv[0]` could mislead."""
    if not launch.programs:
        return "a program"
    program = launch.programs[0]
    name = program.argv[0].rpartition("/")[2]
    return shlex.join([name if name in program.names else program.path, *program.argv[1:]])
