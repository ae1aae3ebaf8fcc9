"""The Python process that holds the operator's functions, and their state, in a container of its own."""

from __future__ import annotations

import os
from contextlib import ExitStack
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
_RELOADED = "The tools were loaded again. They kept their plain data, but not open files or connections."


class _Reply(msgspec.Struct):
    ok: bool
    head: str
    tail: str
    skipped: int
    variables: str


class ToolProcess:
    def __init__(self, run: Run) -> None:
        self._resident: Resident | None = None
        self._variables = ""
        self._frozen = ExitStack()

    def call(self, call: Call, source: bytes, name: str, arguments: dict[str, Any]) -> Outcome:
        message = {
            "file": os.path.basename(call.policy.tools.file or ""),
            "source": source,
            "variables": self._variables,
            "secrets": call.run.secrets.env_for("tools"),
            "name": name,
            "arguments": arguments,
        }
        self._frozen.close()
        try:
            return self._tell(call, msgspec.json.encode(message))
        finally:
            # Held still until the next call, so that what changes meanwhile is known not to be its work.
            self._frozen.enter_context(call.container.frozen())

    def _tell(self, call: Call, message: bytes) -> Outcome:
        seconds, note = call.policy.limits.command_seconds, ""
        if not (self._resident and self._resident.alive):
            note = _RELOADED if self._resident else ""
            env = call.run.sandboxes.env("tools")
            command = Command(_SCRIPT, _START_SECONDS, call.policy.limits.output_bytes, env)
            supervisor = GateSupervisor(call, only("python3"))
            self._resident = Resident(call.container.channel, command, supervisor, str(call.run.root))
            call.container.adopt(self._resident)
            finished = self._resident.run()
            if not self._resident.alive:
                return _ended(finished, call, _START_SECONDS)
        finished = self._resident.tell(message, GateSupervisor(call, call.policy.check_launch), seconds)
        if not self._resident.alive:
            return _ended(finished, call, seconds)
        try:
            reply = msgspec.json.decode(finished.head, type=_Reply)
        except (msgspec.DecodeError, UnicodeError):
            raise ToolError("The tools' process sent an unreadable reply.") from None
        self._variables = reply.variables
        return Outcome(reply.head, reply.ok, tail=reply.tail, skipped=reply.skipped, note=note)


def _ended(finished: Finished, call: Call, seconds: float) -> Outcome:
    call.interrupted |= finished.stopped == "interrupt"
    outcome = outcome_of(finished, call.policy, seconds)
    outcome.ok, outcome.note = False, f"{outcome.note} The tools' process has ended.".strip()
    return outcome
