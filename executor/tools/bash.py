"""The shell."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from executor.policy.decision import Decision
from executor.sandbox.types import Finished
from executor.tools.base import Outcome, Tool

if TYPE_CHECKING:
    from executor.policy import Policy
    from executor.tools.call import Call

_JOB_START_SECONDS = 1.0  # Long enough for a job that cannot start to say so.


class Bash(Tool):
    """Run a bash command. Each call is a fresh shell in /workspace with no terminal, and its processes end
    with it. /tmp lasts between calls."""

    tool_name = "bash"

    command: str
    background: Annotated[bool, Meta(description="Keep it running after the call, as for a server.")] = False

    @classmethod
    def offered(cls, policy: Policy) -> bool:
        return all(layer.commands.allow or layer.commands.ask for layer in policy.layers)

    def judge(self, policy: Policy) -> Decision:
        return policy.check(self.command)

    def detail(self) -> str:
        return self.command + "\n(as a background job)" * self.background

    def run(self, call: Call) -> Outcome:
        seconds = call.policy.limits.command_seconds
        if not self.background:
            return outcome_of(call.execute(self.command, seconds), call.policy, seconds)
        log = f"/tmp/job-{call.number}-{os.urandom(2).hex()}.log"
        script = f'{self.command}\n\nset -- $?; wait; exit "$1"'
        finished = call.execute(script, _JOB_START_SECONDS, log=log)
        if finished.exit_code is not None:
            return outcome_of(finished, call.policy, seconds)
        return Outcome(
            f"Running in the background. Its output goes to {log}. Stop it with: kill {finished.pid}"
        )


def outcome_of(finished: Finished, policy: Policy, seconds: float) -> Outcome:
    """A command's output, with a plain word on how it ended."""
    notes = {
        None: [],
        "timeout": [f"Timed out after {seconds:g} s; the command and all that it started were ended."],
        "interrupt": ["Interrupted by the user."],
        "disk": ["Stopped, because the disk was about to fill up."],
    }[finished.stopped]
    if finished.out_of_memory:
        notes.append(f"Out of memory: a process was killed at the limit of {policy.limits.memory >> 20} MiB.")
    if finished.left_processes:
        notes.append("Processes left running were ended. To keep one, call bash with background=true.")
    head, tail = (finished.head, finished.tail) if finished.skipped else (finished.head + finished.tail, b"")
    return Outcome(
        head.decode(errors="replace"),
        ok=finished.exit_code == 0 and not finished.stopped,
        exit_code=finished.exit_code,
        timed_out=finished.stopped == "timeout",
        tail=tail.decode(errors="replace"),
        skipped=finished.skipped,
        note=" ".join(notes),
    )
