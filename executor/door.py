"""The one path that every action takes, whoever asks for it.

call -> validate -> verdict -> record -> approval -> sandbox -> mask -> record -> result
"""

import threading
import time
from typing import Any

import msgspec

from executor.policy.decision import Decision
from executor.result import Result
from executor.sandbox.channel import RunnerError
from executor.sandbox.types import ContainerLost
from executor.secrets import MaskedValueError
from executor.text import one_line
from executor.tools import arguments as arguments_of
from executor.tools.base import Outcome, Tool, ToolError, ToolSpec
from executor.tools.call import Call, Refusal
from executor.tools.catalog import Catalog
from executor.tools.output import present
from executor.tools.run import Run
from executor.transcript.events import CallFinished, CallRequested


class Door:
    def __init__(self, run: Run) -> None:
        self.run_id = run.id
        self.record = run.record
        self.mask = run.secrets.mask
        self._run = run
        self._catalog = Catalog(run)
        self._one_at_a_time = threading.Lock()

    def specs(self) -> list[ToolSpec]:
        """The tools that the policy could allow."""
        return self._catalog.specs

    def call(self, name: str, arguments: dict[str, Any]) -> Result:
        """A refused or failed call is a result. Only a fault of the run itself is raised."""
        with self._one_at_a_time:
            return self._pass(name, arguments, None)[0]

    def interrupt(self) -> None:
        """Stop the running call as Ctrl-C does, from any thread."""
        for container in self._run.sandboxes.busy():
            container.interrupt()

    def _pass(self, name: str, arguments: dict[str, Any], parent: Call | None) -> tuple[Result, Outcome]:
        started = time.perf_counter()
        call = Call(self._run, self.mask(one_line(name))[:100], parent, self._serve)
        tool, decision = self._judge(call, name, arguments)
        self.record(
            CallRequested(
                call=call.number,
                tool=call.tool,
                arguments=call.arguments,
                verdict=decision.verdict,
                reason=self.mask(decision.reason),
                rule=decision.rule,
                origin=decision.origin,
                subject="" if decision.verdict == "allow" else self.mask(decision.subject),
                parent=parent.number if parent else None,
            )
        )
        self._run.latest_call = call
        try:
            outcome, refused = self._perform(call, tool, decision), False
        except Refusal as refusal:
            outcome, refused = Outcome("", ok=False, errors=str(refusal)), True
        finally:
            self._run.latest_call = parent or call
        return self._conclude(call, outcome, refused, time.perf_counter() - started), outcome

    def _judge(self, call: Call, name: str, arguments: dict[str, Any]) -> tuple[Tool | None, Decision]:
        try:
            arguments = arguments_of.as_json(arguments)
            call.arguments = arguments_of.map_text(arguments, self.mask)
            if call.parent and isinstance(arguments.get("env"), dict):
                # Which of Terraform's variables are sensitive is not known yet.
                call.arguments["env"] = sorted(call.arguments["env"])
            tool = arguments_of.build(self._catalog.find(name, nested=call.parent is not None), arguments)
            if not tool.restores_masks:
                arguments_of.map_text(arguments, self._run.secrets.refuse_masks)
            return tool, tool.judge(call.policy)
        except (ToolError, MaskedValueError) as error:
            return None, Decision("deny", call.tool, str(error))

    def _perform(self, call: Call, tool: Tool | None, decision: Decision) -> Outcome:
        try:
            call.require(decision, tool.detail() if tool and decision.verdict == "ask" else "")
            assert tool, "a call that cannot be built is denied"
            with call.tracked(tool.role):
                return tool.run(call)
        except (ToolError, MaskedValueError) as error:
            return Outcome("", ok=False, errors=str(error))
        except RunnerError as error:
            return Outcome("", ok=False, errors=f"{error.strerror}.")
        except ContainerLost as error:
            return Outcome("", ok=False, errors=f"{error} The call may have been done in part; check first.")
        except KeyboardInterrupt:
            call.interrupted = True
            return Outcome("", ok=False, note="Interrupted by the user.")

    def _conclude(self, call: Call, outcome: Outcome, refused: bool, seconds: float) -> Result:
        if call.exposed:
            outcome.output = outcome.tail = outcome.errors = ""
            outcome.ok, outcome.skipped = False, 0
            outcome.note = f"The output is withheld: {call.exposed[0]} was uncovered while the call ran."
        if call.role:
            outcome.note = " ".join([*self._run.sandboxes[call.role].take_notices(), outcome.note]).strip()
        output, truncated = present(outcome, self._run.secrets, call.policy.limits.output_bytes)
        facts: dict[str, Any] = {
            "ok": outcome.ok,
            "output": output,
            "exit_code": outcome.exit_code,
            "denied": list(call.denied),
            "changed": list(call.changed),
            "timed_out": outcome.timed_out,
            "truncated": truncated or outcome.partial,
        }
        self.record(CallFinished(call=call.number, seconds=round(seconds, 6), **facts))
        return Result(verdict=call.verdict, refused=refused, interrupted=call.interrupted, **facts)

    def _serve(self, request: bytes, parent: Call) -> bytes:
        """A thin command in the shell's container asks for Terraform. That is a call like any other."""
        try:
            arguments = msgspec.json.decode(request, type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return b""
        if parent.role == "terraform":
            return b""
        result, outcome = self._pass("terraform", arguments, parent)
        parent.changed.update(dict.fromkeys(result.changed))
        for denied in [result.output] if result.refused else result.denied:
            parent.note_denied(denied)
        if result.interrupted:
            raise KeyboardInterrupt
        return msgspec.json.encode(
            {
                "output": self.mask(outcome.output),
                "errors": "".join(
                    f"{self.mask(text).rstrip()}\n" for text in (outcome.errors, outcome.note) if text
                ),
                "exit_code": int(not result.ok) if result.exit_code is None else result.exit_code,
            }
        )
