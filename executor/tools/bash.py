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
    needs_dependencies = True

    command: str
    background: Annotated[bool, Meta(description="Keep it running after the call, as for a server.")] = False
    timeout: (
        Annotated[float, Meta(gt=0, description="Seconds, for a command that needs more than the usual.")]
        | None
    ) = None

    @classmethod
    def offered(cls, policy: Policy) -> bool:
        return all(layer.commands.allow or layer.commands.ask for layer in policy.layers)

    def judge(self, policy: Policy) -> Decision:
        return policy.check(self.command)

    def detail(self) -> str:
        return self.command + "\n(as a background job)" * self.background

    def run(self, call: Call, hidden: Collection[str]) -> Outcome:
        limits = call.policy.limits
        longest = max(limits.command_seconds, limits.max_command_seconds)
        seconds = min(self.timeout or limits.command_seconds, longest)
        if not self.background:
            outcome = outcome_of(
                execute(call, self.command, seconds, live=call.live and call.live()), limits.memory, seconds
            )
            if outcome.timed_out:
                more = f"Set timeout, up to {longest:g}" if seconds < longest else "Do less in one call"
                outcome.note += (
                    f" {more}, or use background=true. The policy's "
                    f"`limits.command_seconds` and `max_command_seconds` set the limit."
                )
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
