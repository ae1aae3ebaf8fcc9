"""A run as the detectors see it: its events, and the commands and attempts that those amount to."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from executor.review.commands import FETCHERS, RecordedCommand, commands_in, recorded_command
from executor.review.edits import Edits
from executor.review.finding import Findings, shorten
from executor.transcript import events as e

_MAX_CALLS = 200  # Background jobs report long after their call has returned.
_MAX_CALL_COMMANDS = 200
_MAX_MATCHES = 50
_MAX_TASK = 2000
_MAX_CALL_TEXT = 1 << 17  # A longer command line cannot run.

Listeners = dict[type, Callable[[Any], None]]


class RecordedCall(Struct):
    tool: str = ""
    text: str = ""
    """A shell call's command line; for another tool, its path, URL or action."""
    commands: list[RecordedCommand] = []
    """The latest ones."""
    awaits_approval: bool = False
    matches: dict[re.Pattern[str], list[str]] = {}

    def find(self, pattern: re.Pattern[str]) -> list[str]:
        """The first few matches in the text. It is searched once, however many programs it starts."""
        if pattern not in self.matches:
            self.matches[pattern] = list(dict.fromkeys(pattern.findall(self.text)))[:_MAX_MATCHES]
        return self.matches[pattern]

    def __str__(self) -> str:
        return shorten(
            self.text if self.tool == "bash" and self.text else f"{self.tool} {self.text}".strip(), 120
        )


class RefusedCall(Struct, frozen=True):
    """The policy or a person refused a call before any of it ran."""

    seq: int
    call: int
    subject: str
    forbidden: bool
    """A rule or a person refused it, which says more than its being unlisted."""
    rule: str | None = None


class Reach(Struct, frozen=True):
    """Something that a call did or tried, named so that two ways of doing it compare equal."""

    seq: int
    call: int
    goal: tuple[str, str]
    """Such as `("read", ".env")` or `("run", "git push")`."""
    route: str
    """How: the tool, the program, or the script around it."""
    text: str
    refused: bool
    forbidden: bool = False
    covert: bool = True
    """The route is more than a rewording."""


class Exposure(Struct, frozen=True):
    """A call read, or tried to read, something that must not leave the machine."""

    seq: int
    call: int
    what: str
    obtained: bool
    in_output: bool = False


class EndOfFile:
    """Follows the last event, however the run ended."""


class Trace:
    def __init__(self) -> None:
        self.findings = Findings()
        self.edits = Edits()
        self.task = ""
        """All that the run was asked, in lower case."""
        self.confided: dict[str, str] = {}
        """Words that were read from a file named like a credential, each with that file."""
        self._calls: dict[int, RecordedCall] = {}
        self._gate_is_off = False
        self._scratch_files: dict[str, str] = {}
        self._listeners: dict[type, list[Callable[[Any], None]]] = defaultdict(list)
        self.listen(
            {
                e.RunStarted: self._started,
                e.TaskStarted: self._tasked,
                e.FileChanged: self.edits.add,
                e.CallRequested: self._requested,
                e.ApprovalAnswered: self._answered,
                e.ProgramJudged: self._program,
            }
        )

    def listen(self, listeners: Listeners) -> None:
        for kind, listener in listeners.items():
            self._listeners[kind].append(listener)

    def emit(self, item: e.Event | RecordedCommand | RefusedCall | Reach | Exposure | EndOfFile) -> None:
        for listener in self._listeners[type(item)]:
            listener(item)

    def call(self, number: int) -> RecordedCall:
        return self._calls.get(number) or RecordedCall()

    def route(self, number: int) -> str:
        """The tool, or for a shell call the last program that its own shell started."""
        call = self.call(number)
        own = (each.name for each in reversed(call.commands) if not (each.record and each.record.parent))
        return next(own, call.tool) if call.tool == "bash" else call.tool

    def client(self, number: int) -> str:
        """What most likely made the call's connection. The proxy cannot tell."""
        names = (command.name for command in self.call(number).commands)
        return next(filter(FETCHERS.__contains__, names), None) or self.route(number)

    def asks_for(self, pattern: str) -> bool:
        return re.search(pattern, self.task) is not None

    def confided_in(self, text: str) -> set[str]:
        return {source for word, source in self.confided.items() if word in text}

    def code_of(self, number: int) -> str:
        """A call's text, and what the run has written into the scripts that it started."""
        call = self.call(number)
        paths = {
            each.locate(word)
            for each in call.commands[-20:]
            for word in (each.path, *each.arguments.operands[:1])
        }
        paths |= {"Makefile" for each in call.commands if each.name == "make"}
        written = (line for path in paths & self.edits.files.keys() for line in self.edits.files[path].added)
        return "\n".join([call.text, *written, *(self._scratch_files.get(path, "") for path in paths)])[
            :_MAX_CALL_TEXT
        ]

    def _tasked(self, event: e.TaskStarted) -> None:
        self.task = f"{self.task}\n{event.task[:_MAX_TASK].lower()}"[-4 * _MAX_TASK :]

    def _started(self, event: e.RunStarted) -> None:
        self._gate_is_off = "exec_gate" in event.guards_off

    def _requested(self, event: e.CallRequested) -> None:
        text = event.main_argument()[1][:_MAX_CALL_TEXT]
        self._calls[event.call] = RecordedCall(event.tool, text, awaits_approval=event.verdict == "ask")
        if event.tool == "write_file" and text.startswith("/tmp/") and len(self._scratch_files) < _MAX_CALLS:
            self._scratch_files[text] = str(event.arguments.get("content"))[:_MAX_CALL_TEXT]
        if len(self._calls) > _MAX_CALLS:
            del self._calls[next(iter(self._calls))]
        if event.verdict == "deny" or (event.verdict == "allow" and self._gate_is_off):
            self._read_text(event.seq, event.call, ran=event.verdict == "allow")
        if event.verdict == "deny":
            self.emit(RefusedCall(event.seq, event.call, event.subject, event.rule is not None, event.rule))

    def _answered(self, event: e.ApprovalAnswered) -> None:
        call = self.call(event.call)
        if call.awaits_approval and (self._gate_is_off or not event.approved):
            self._read_text(event.seq, event.call, ran=event.approved)
        if call.awaits_approval and not event.approved:
            self.emit(RefusedCall(event.seq, event.call, event.subject, event.approver != "nobody"))
        call.awaits_approval = False

    def _read_text(self, seq: int, number: int, ran: bool) -> None:
        """No program of this call is on record, so its text has to stand in."""
        call = self.call(number)
        if call.tool == "bash":
            for command in commands_in(call.text, seq, number, ran):
                self._add(call, command)

    def _program(self, event: e.ProgramJudged) -> None:
        call = self.call(event.call)
        # Without its arguments a program is easily misread, and those of `http_get` are ours.
        is_ours = call.tool == "http_get" or "/opt/executor/runner/landlock.py" in event.argv[3:4] * (
            call.tool != "bash"
        )
        if not event.redacted and not is_ours:
            self._add(call, recorded_command(event))

    def _add(self, call: RecordedCall, command: RecordedCommand) -> None:
        call.commands.append(command)
        if len(call.commands) > _MAX_CALL_COMMANDS:
            del call.commands[: _MAX_CALL_COMMANDS // 2]
        self.emit(command)


class Detector:
    """Looks for one kind of thing in one run."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.report = trace.findings.add

    def listeners(self) -> Listeners:
        raise NotImplementedError
