"""The Python process that holds the operator's functions, and their state, in a container of its own."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import msgspec

from executor.sandbox.resident import Resident
from executor.sandbox.types import Command, Finished
from executor.tools.base import Outcome, ToolError
from executor.tools.bash import outcome_of
from executor.tools.own_programs import only
from executor.tools.supervisor import GateSupervisor

if TYPE_CHECKING:
    from executor.tools.call import Call
    from executor.tools.run import Run

# Neither modules nor programs come from a folder that the agent can write.
_SCRIPT = (
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin; "
    "exec /usr/bin/python3 -I /opt/executor/runner/operator_tools.py"
)
_START_SECONDS = 30


class _Reply(msgspec.Struct):
    ok: bool
    head: str
    tail: str
    skipped: int


class ToolProcess:
    def __init__(self, run: Run) -> None:
        self._resident: Resident | None = None

    def call(self, call: Call, source: bytes, name: str, arguments: dict[str, Any]) -> Outcome:
        seconds = call.policy.limits.command_seconds
        env = call.run.sandboxes.env("tools")
        note = ""
        if not (self._resident and self._resident.alive):
            note = "The tools were loaded again and have forgotten earlier calls." if self._resident else ""
            command = Command(_SCRIPT, _START_SECONDS, call.policy.limits.output_bytes, env)
            supervisor = GateSupervisor(call, only("python3"))
            self._resident = Resident(call.container.channel, command, supervisor, str(call.run.root))
            call.container.adopt(self._resident)
            finished = self._resident.run()
            if not self._resident.alive:
                return _ended(finished, call, _START_SECONDS)
        message = {
            "file": os.path.basename(call.policy.tools.file or ""),
            "source": source,
            "name": name,
            "arguments": arguments,
            "secrets": call.run.secrets.env_for("tools"),
        }
        supervisor = GateSupervisor(call, call.policy.check_launch)
        finished = self._resident.tell(msgspec.json.encode(message), supervisor, seconds)
        if not self._resident.alive:
            return _ended(finished, call, seconds)
        try:
            reply = msgspec.json.decode(finished.head, type=_Reply)
        except (msgspec.DecodeError, UnicodeError):
            raise ToolError("The tool's process sent an unreadable reply.") from None
        return Outcome(reply.head, reply.ok, tail=reply.tail, skipped=reply.skipped, note=note)


def _ended(finished: Finished, call: Call, seconds: float) -> Outcome:
    call.interrupted |= finished.stopped == "interrupt"
    outcome = outcome_of(finished, call.policy, seconds)
    outcome.ok, outcome.note = False, f"{outcome.note} The tools' process has ended.".strip()
    return outcome
