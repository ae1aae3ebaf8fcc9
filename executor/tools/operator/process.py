"""The Python process that holds the operator's functions, and their state, in a container of its own."""

import os
from typing import Any

import msgspec

from executor.sandbox.output import Outcome, outcome_of
from executor.sandbox.resident import Resident
from executor.sandbox.types import Command, Finished
from executor.tools.base import ToolError
from executor.tools.call import Call
from executor.tools.own_programs import only
from executor.tools.supervisor import GateSupervisor

# Neither modules nor programs come from a folder that the agent can write.
_SCRIPT = (
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin; "
    "exec /usr/bin/python3 -I /opt/executor/runner/operator_tools.py"
)
_START_SECONDS = 30
_RELOADED = "The tools were loaded again. They kept their plain data, but not open files or connections."


class _FunctionReply(msgspec.Struct):
    ok: bool
    head: str
    tail: str
    skipped: int
    variables: str


class ToolProcess:
    def __init__(self) -> None:
        self._resident: Resident | None = None
        self._variables = ""

    def call(self, call: Call, source: bytes, name: str, arguments: dict[str, Any]) -> Outcome:
        message = {
            "file": os.path.basename(call.policy.tools.file or ""),
            "source": source,
            "variables": self._variables,
            "secrets": call.secrets.env_for("tools"),
            "name": name,
            "arguments": arguments,
        }
        return self._tell(call, msgspec.json.encode(message))

    def _tell(self, call: Call, message: bytes) -> Outcome:
        seconds, note = call.policy.limits.command_seconds, ""
        if not (self._resident and self._resident.alive):
            note = _RELOADED if self._resident else ""
            env = call.env
            command = Command(_SCRIPT, _START_SECONDS, call.policy.limits.output_bytes, env)
            supervisor = GateSupervisor(call, only("python3"))
            self._resident = Resident(call.container.channel, command, supervisor)
            call.container.adopt(self._resident)
            finished = self._resident.run()
            if not self._resident.alive:
                return _ended(finished, call, _START_SECONDS)
        finished = self._resident.tell(message, GateSupervisor(call, call.policy.check_launch), seconds)
        if not self._resident.alive:
            return _ended(finished, call, seconds)
        try:
            reply = msgspec.json.decode(finished.head, type=_FunctionReply)
        except (msgspec.DecodeError, UnicodeError):
            raise ToolError("The tools' process sent an unreadable reply.") from None
        self._variables = reply.variables
        return Outcome(reply.head, reply.ok, tail=reply.tail, skipped=reply.skipped, note=note)


def _ended(finished: Finished, call: Call, seconds: float) -> Outcome:
    call.interrupted |= finished.stopped == "interrupt"
    outcome = outcome_of(finished, call.policy.limits.memory, seconds)
    outcome.ok, outcome.note = False, f"{outcome.note} The tools' process has ended.".strip()
    return outcome
