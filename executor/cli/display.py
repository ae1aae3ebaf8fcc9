"""A run as it happens: the model's words as they arrive, and each call, verdict and result."""

import sys
import threading

import click
from msgspec.structs import replace

from executor.agent import Listener, RunResult
from executor.cli.render import render
from executor.text import one_line, visible
from executor.transcript import events as e
from executor.transcript.describe import count

_UNSHOWN = (e.RunStarted, e.ContainerStarted, e.TaskStarted, e.TaskEnded, e.RunEnded)
_LISTED_PATHS = 10
_ERASE_LINE = "\r\x1b[K"


class Display(Listener):
    def __init__(self, to_stderr: bool = False) -> None:
        self._stream = sys.stderr if to_stderr else sys.stdout
        self._terminal = self._stream.isatty()
        self._lock = threading.RLock()  # Events also come from the sandbox's threads.
        self._open_line = ""
        """What the unfinished line holds: `waiting`, `thinking` or `text`."""

    def event(self, event: e.Event) -> None:
        if isinstance(event, e.CallRequested) and event.verdict == "deny":
            event = replace(event, reason="")  # Its result follows at once, and gives the reason.
        if not isinstance(event, _UNSHOWN) and (lines := render(event)):
            self._write("", "\n".join(lines) + "\n")

    def status(self, line: str) -> None:
        self._write("", "")
        click.secho(one_line(line), dim=True, err=True)

    def reply_started(self) -> None:
        if self._terminal:
            self._write("waiting", click.style("Waiting for the model...", dim=True))

    def thinking(self, piece: str) -> None:
        if self._terminal:
            self._write("thinking", click.style(visible(piece), dim=True, italic=True))

    def text(self, piece: str) -> None:
        self._write("text", visible(piece))

    def reply_ended(self) -> None:
        self._write("", "")

    def _write(self, kind: str, text: str) -> None:
        with self._lock:
            if self._open_line == "waiting":
                text = _ERASE_LINE + text
            elif self._open_line not in ("", kind):
                text = "\n" + text
            self._open_line = kind
            click.echo(text, self._stream, nl=False)


def summarise(result: RunResult, held: bool, resumable: bool = True) -> None:
    """How the task ended, what it changed and what to type next."""
    figures = f"{count(result.steps, 'step')}, {count(result.reply_tokens, 'token')}, {result.seconds:.1f} s"
    status = click.style(result.status, fg="red" if result.reason else "green", bold=True)
    lines = ["", f"Run {result.run_id}: {status} ({figures})"]
    if result.reason:
        lines.append(one_line(result.reason))
    if result.reason and resumable:
        lines.append(f"Go on with: executor resume {result.run_id}")
    if result.changed:
        names = ", ".join(map(one_line, result.changed[:_LISTED_PATHS]))
        more = ", ..." if len(result.changed) > _LISTED_PATHS else ""
        lines.append(
            f"{'Held changes to' if held else 'Changed'} {count(len(result.changed), 'file')}: {names}{more}"
        )
        purpose, command = ("See or bring in", "apply") if held else ("See or take back", "undo")
        lines.append(f"{purpose}: executor diff {result.run_id}, executor {command} {result.run_id}")
    click.echo("\n".join(lines), err=True)
