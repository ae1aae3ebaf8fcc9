"""The one path that every action takes, whoever asks for it.

validate -> verdict -> record -> approval -> bring in -> run -> collect -> judge changes -> apply -> record
"""

import itertools
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import msgspec

from executor.checkpoints.entry import Change, net
from executor.checkpoints.history import RunChanges
from executor.checkpoints.report import file_events, worth_naming
from executor.checkpoints.undo import Effects
from executor.network.gateway import ConnectionLog
from executor.policy.decision import Decision
from executor.result import Result
from executor.sandbox.channel import RunnerError
from executor.sandbox.output import Outcome, present
from executor.sandbox.types import ContainerLost
from executor.secrets import MaskedValueError
from executor.session.catalog import Catalog
from executor.session.sandboxes import Sandboxes
from executor.text import TooDeep, legible, map_text, one_line, path_text
from executor.tool_spec import ToolSpec
from executor.tools import arguments as arguments_of
from executor.tools.base import Tool, ToolError
from executor.tools.call import Call, CallRefused, Oversight
from executor.tools.causes import with_missing_program
from executor.tools.paths import SeenFiles
from executor.transcript.events import Actor, Blocked, CallFinished, CallRequested
from executor.workspace import Workspace
from executor.workspace.copy import Copy

_MAX_BLOCKED = 200
_MAX_SOURCE_BYTES = 1 << 20
_LOST = "What the call changed in its last moments is lost; check what it did before you go on."


class Door:
    def __init__(
        self,
        run_id: str,
        oversight: Oversight,
        catalog: Catalog,
        sandboxes: Sandboxes,
        workspace: Workspace,
        connections: ConnectionLog,
        seen: SeenFiles,
    ) -> None:
        self.run_id, self.record, self.mask = run_id, oversight.record, oversight.secrets.mask
        self.policy, self.on_trial, self.always_holds = (
            oversight.policy,
            workspace.on_trial,
            workspace.always_holds,
        )
        self._oversight, self._catalog, self._sandboxes = oversight, catalog, sandboxes
        self._workspace, self._connections, self._seen = workspace, connections, seen
        self._numbers = itertools.count(1)
        self._latest: Call | None = None
        self._one_at_a_time = threading.Lock()

    def specs(self) -> list[ToolSpec]:
        """The tools that the policy could allow."""
        return self._catalog.specs

    def call(
        self, name: str, arguments: dict[str, Any], in_view: Collection[str] | None = None, by: Actor = ""
    ) -> Result:
        """A refused or failed call is a result. Only a fault of the run itself is raised.

        For a model's call, `in_view` holds what it has been shown, and what it has written itself.
        """
        with self._one_at_a_time:
            call = self._new_call(name, None)
            call.in_view, call.by = in_view, by
            return self._pass(call, name, arguments)[0]

    @property
    def latest_call(self) -> int:
        return self._latest.number if self._latest else 0

    def act(
        self,
        name: str,
        arguments: dict[str, Any],
        by: Actor,
        action: Callable[[Workspace, int], Effects] | None = None,
    ) -> Effects:
        """Record a step that is the user's or the controller's own, such as an undo. It gets the
        call's number."""
        with self._one_at_a_time:
            self._settle()
            self._latest = call = self._new_call(name, None)
            self.record(CallRequested(call.number, name, arguments, "allow", "", None, None, by=by))
            effects = action(self._workspace, call.number) if action else Effects()
            self._record_changes(call, effects.made)
            left = "".join(f"{path_text(path)}: {why}\n" for path, why in effects.left.items())
            self._conclude(call, Outcome(left, ok=not left), False, 0)
            return effects

    @contextmanager
    def changes(self) -> Iterator[RunChanges]:
        """This run's, so far."""
        with self._one_at_a_time:
            self._settle()
            yield self._workspace.history()

    def readable_files(self) -> list[str]:
        with self._one_at_a_time:
            return self._workspace.readable_files()

    def read(self, path: str) -> str:
        """A source file's text, masked, for the controller to show a model. The message is its record."""
        with self._one_at_a_time:
            return legible(
                self.mask(self._workspace.read(path, _MAX_SOURCE_BYTES).decode(errors="surrogateescape"))
            )

    def keep_in_step(self) -> None:
        """Between calls, let a background job's changes arrive and the user's saves reach it."""
        if self._sandboxes.has_jobs() and self._one_at_a_time.acquire(blocking=False):
            try:
                if self._latest:
                    self._tick(self._latest, self._workspace.copy, final=False)
            finally:
                self._one_at_a_time.release()

    def interrupt(self) -> None:
        """Stop the running call as Ctrl-C does, from any thread."""
        self._sandboxes.interrupt()

    def _new_call(self, name: str, parent: Call | None) -> Call:
        return Call(self._oversight, next(self._numbers), self.mask(one_line(name))[:100], parent)

    def _pass(self, call: Call, name: str, arguments: dict[str, Any]) -> tuple[Result, Outcome]:
        started, parent = time.perf_counter(), call.parent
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
                links=call.links,
                by=call.by,
            )
        )
        self._latest = self._connections.call = call
        try:
            outcome, refused = self._perform(call, tool, decision), False
        except CallRefused as refusal:
            outcome, refused = Outcome("", ok=False, errors=str(refusal)), True
        finally:
            self._latest = self._connections.call = parent or call
        return self._conclude(call, outcome, refused, time.perf_counter() - started), outcome

    def _judge(self, call: Call, name: str, arguments: dict[str, Any]) -> tuple[Tool | None, Decision]:
        try:
            arguments = arguments_of.as_json(arguments)
            call.arguments = map_text(arguments, self.mask)
            kind = self._catalog.find(name, nested=call.parent is not None, by_user=call.by == "user")
            call.arguments = kind.recorded(call.arguments)
            tool = arguments_of.build(kind, arguments)
            if not tool.restores_masks:
                map_text(arguments, call.secrets.refuse_masks)
            decision = tool.judge(call.policy)
            if decision.verdict == "deny":
                call.links = self._workspace.links_on_the_way(decision)
                decision = tool.judge(call.policy.with_links(call.links)) if call.links else decision
            if decision.unlisted and not self._sandboxes.has_program(decision.unlisted[0]):
                decision = with_missing_program(decision)
            return tool, decision
        except (ToolError, MaskedValueError, TooDeep) as error:
            return None, Decision("deny", call.tool, str(error))

    def _perform(self, call: Call, tool: Tool | None, decision: Decision) -> Outcome:
        try:
            call.require(decision, tool.detail() if tool and decision.verdict == "ask" else "")
            assert tool, "a call that cannot be built is denied"
            return self._run(call, tool) if tool.role else tool.run(call, self._catalog.equipment(tool))
        except (ToolError, MaskedValueError) as error:
            return Outcome("", ok=False, errors=str(error))
        except RunnerError as error:
            return Outcome("", ok=False, errors=f"{error.strerror}.")
        except ContainerLost as error:
            return Outcome("", ok=False, errors=f"{error} {_LOST}")
        except KeyboardInterrupt:
            call.interrupted = True
            return Outcome("", ok=False, note="Interrupted by the user.")

    def _run(self, call: Call, tool: Tool) -> Outcome:
        assert tool.role
        # What a background job, or the script around this call, has written so far comes first.
        self._settle(call.parent or call)
        call.complete = True
        if tool.needs_dependencies:
            self._sandboxes.update_dependencies(call, self._numbers)
        equipment = self._catalog.equipment(tool)
        call.sandbox, copy = self._sandboxes.bring_in(tool.role)
        call.collect, call.serve = partial(self._tick, call, copy), partial(self._serve, call)
        try:
            outcome = tool.run(call, equipment)
        finally:
            if tool.role != "bash" or copy.has_news() or copy.unsettled:
                self._take_changes(call, copy)
            if call.parent:
                self._workspace.bring_in(self._workspace.copy)
        if not call.complete:
            outcome.ok, outcome.output = False, outcome.output * (not tool.reports_a_change)
        return outcome

    def _settle(self, call: Call | None = None) -> None:
        if (call := call or self._latest) and (self._sandboxes.has_jobs() or self._workspace.copy.has_news()):
            self._take_changes(call, self._workspace.copy)

    def _tick(self, call: Call, copy: Copy, final: bool = True) -> None:
        self._take_changes(call, copy, final)
        # A save that came in mid-command could be overwritten from an older read. Only a server needs them.
        if call.policy.environment.ports and copy is self._workspace.copy and copy.is_attached and not final:
            self._workspace.bring_in(copy)

    def _take_changes(self, call: Call, copy: Copy, final: bool = True, last: bool = False) -> None:
        """Collect, judge, apply and record. While a command runs this is not `final`."""
        found = copy.collect(in_full=last, if_quiet=not final)
        if not (found or (final and copy.unsettled)) or not copy.is_attached:
            return
        judged = self._workspace.judge(copy, with_git=last or (final and not self._workspace.source.holds))
        delivered = self._workspace.apply(copy, judged, call.number, final)
        self._record_changes(call, delivered.changes)
        for path, stopped in itertools.islice(delivered.stopped.items(), _MAX_BLOCKED):
            subject, reason = self.mask(path_text(path)), self.mask(path_text(stopped.reason))
            self.record(Blocked(call.number, "file", subject, reason, stopped.rule))
            call.note_denied(f"{subject}: {reason}")
            call.complete = False

    def _record_changes(self, call: Call, changes: list[Change]) -> None:
        for event in file_events(self._workspace.store, changes, call.number, self.mask, call.record_diffs):
            self.record(event)
        for each in filter(None, (call, call.parent)):
            each.changes += changes
        self._seen.follow(changes)

    def _conclude(self, call: Call, outcome: Outcome, refused: bool, seconds: float) -> Result:
        notes = [call.sandbox.take_notice() if call.sandbox else "", *call.notes, outcome.note]
        outcome.note = " ".join(filter(None, notes))
        if not (outcome.ok or outcome.output or outcome.errors or outcome.exit_code is not None):
            outcome.errors = "\n".join(call.denied)
        output, truncated = present(outcome, call.secrets, call.policy.limits.output_bytes)
        facts: dict[str, Any] = {
            "ok": outcome.ok,
            "output": output,
            "exit_code": outcome.exit_code,
            "denied": list(call.denied),
            "changed": [self.mask(path_text(change.path)) for change in worth_naming(net(call.changes))],
            "timed_out": outcome.timed_out,
            "truncated": truncated or outcome.partial,
        }
        self.record(CallFinished(call=call.number, seconds=round(seconds, 6), **facts))
        return Result(
            verdict=call.verdict,
            refused=refused,
            interrupted=call.interrupted,
            note=self.mask(outcome.note),
            **facts,
        )

    def _serve(self, parent: Call, request: bytes) -> bytes:
        """A thin command in a container asks for a tool. That is a call like any other."""
        try:
            arguments = msgspec.json.decode(request, type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return b""
        name = self._catalog.find("", nested=True).tool_name
        if parent.tool == name:
            return b""
        result, outcome = self._pass(self._new_call(name, parent), name, arguments)
        for denied in [result.output] if result.refused else result.denied:
            parent.note_denied(denied)
        if result.interrupted:
            raise KeyboardInterrupt
        errors = "".join(f"{self.mask(text).rstrip()}\n" for text in (outcome.errors, outcome.note) if text)
        exit_code = result.exit_code or int(not result.ok)
        return msgspec.json.encode(
            {"output": self.mask(outcome.output), "errors": errors, "exit_code": exit_code}
        )

    def close(self) -> None:
        """Take what jobs wrote last, and what no event told of. What still has no room is held."""
        copy = self._workspace.copy
        if self._latest and copy.is_attached:
            self._sandboxes.end_jobs()
            with suppress(ContainerLost):
                self._take_changes(self._latest, copy, last=True)
                if copy.unsettled:
                    self._workspace.source.holds = True
                    self._take_changes(self._latest, copy, last=True)
                copy.put_back(list(copy.unsettled))
                copy.bring_in(only=lambda path: not copy.base(path))  # Refused files may be large.
