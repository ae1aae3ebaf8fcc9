"""The shell."""

import os
from collections.abc import Collection
from typing import Annotated

from msgspec import Meta

from executor.policy import Policy
from executor.policy.decision import Decision
from executor.sandbox.output import Outcome, outcome_of
from executor.tools.base import Tool
from executor.tools.call import Call
from executor.tools.causes import causes
from executor.tools.supervisor import execute

_JOB_START_SECONDS = 1.0  # Long enough for a job that cannot start to say so.


class Bash(Tool):
    """Run a bash command. Each call is a fresh shell in /workspace with no terminal, and its processes end
    with it. /tmp lasts between calls."""

    tool_name = "bash"
    uses = "hidden paths"

    command: str
    background: Annotated[bool, Meta(description="Keep it running after the call, as for a server.")] = False

    @classmethod
    def offered(cls, policy: Policy) -> bool:
        return all(layer.commands.allow or layer.commands.ask for layer in policy.layers)

    def judge(self, policy: Policy) -> Decision:
        return policy.check(self.command)

    def detail(self) -> str:
        return self.command + "\n(as a background job)" * self.background

    def run(self, call: Call, hidden: Collection[str]) -> Outcome:
        seconds = call.policy.limits.command_seconds
        if not self.background:
            outcome = outcome_of(execute(call, self.command, seconds), call.policy.limits.memory, seconds)
            if not call.denied and (
                notes := causes(outcome.output + outcome.tail, outcome.exit_code, call.policy, hidden)
            ):
                outcome.note = " ".join([outcome.note, *notes]).strip()
            return outcome
        log = f"/tmp/job-{call.number}-{os.urandom(2).hex()}.log"
        script = f'{self.command}\n\nset -- $?; wait; exit "$1"'
        finished = execute(call, script, _JOB_START_SECONDS, log=log)
        if finished.exit_code is not None:
            return outcome_of(finished, call.policy.limits.memory, seconds)
        return Outcome(
            f"Running in the background. Its output goes to {log}. Stop it with: kill {finished.pid}"
        )
