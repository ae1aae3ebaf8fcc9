"""A run in one line: what was asked, of which model, and how it went."""

from datetime import datetime
from pathlib import Path

from msgspec import Struct

from executor.text import path_text
from executor.transcript import events as e
from executor.transcript.reader import Reading
from executor.transcript.store import is_running

_MAX_TEXT = 500


class Summary(Struct):
    run_id: str
    path: str
    started: datetime | None = None
    seconds: float = 0
    workspace: str = ""
    policy: str = ""
    model: str = ""
    task: str = ""
    """The first task, or without one the first call."""
    status: str = ""
    """How the last task ended, or else the run: `running` and `killed` mean that it has no end."""
    events: int = 0
    calls: int = 0
    changes: int = 0
    user: str = ""
    machine: str = ""

    @classmethod
    def of(cls, path: Path) -> "Summary":
        return cls(path_text(path.stem), path_text(str(path)))

    def add(self, event: e.Event) -> None:
        self.events += 1
        self.started = self.started or event.time
        self.seconds = (event.time - self.started).total_seconds()
        if isinstance(event, e.CallRequested):
            self.calls += 1
            self.task = self.task or f"{event.tool} {event.main_argument()[1][:_MAX_TEXT]}".strip()
        elif isinstance(event, e.FileChanged):
            self.changes += 1
        elif isinstance(event, e.RunStarted):
            self.workspace, self.policy = event.workspace[:_MAX_TEXT], event.policy_name[:_MAX_TEXT]
            self.user, self.machine = event.user[:_MAX_TEXT], event.machine[:_MAX_TEXT]
        elif isinstance(event, e.TaskStarted):
            if not self.model:
                self.task, self.model = event.task[:_MAX_TEXT] or "(redacted)", event.model[:_MAX_TEXT]
            self.status = ""
        elif isinstance(event, e.TaskEnded):
            self.status = event.status[:_MAX_TEXT]
        elif isinstance(event, e.RunEnded) and (event.status != "closed" or not self.status):
            self.status = event.status

    def finish(self, reading: Reading) -> None:
        if reading.header:
            self.run_id, self.started = reading.header.run_id[:_MAX_TEXT], reading.header.time
        state = reading.verification({}).state
        if state == "unsealed":
            self.status = "running" if is_running(reading.path) else "killed"
        self.status = self.status or ("unreadable" if state == "unreadable" else "closed")
