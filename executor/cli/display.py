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


class Display(Listener):
    """Plain text, for a pipe or a log."""

    context_used = 0
    tokens_per_second = 0.0

    def __init__(self, to_stderr: bool = False) -> None:
        self._stream = sys.stderr if to_stderr else sys.stdout
        self._lock = threading.RLock()  # Events also come from the sandbox's threads.
        self._in_line = False

    def output(self, text: str) -> None:
        """More of a running command's output."""

    def pause(self) -> None:
        """Leave the screen alone until there is more to show."""

    def event(self, event: e.Event) -> None:
        if isinstance(event, e.CallRequested) and event.verdict == "deny":
            event = replace(event, reason="")  # Its result follows at once, and gives the reason.
        if not isinstance(event, _UNSHOWN) and (lines := render(event)):
            self._write("\n".join(lines) + "\n")

    def status(self, line: str) -> None:
        self._write("")
        click.secho(one_line(line), dim=True, err=True)

    def text(self, piece: str) -> None:
        self._write(visible(piece), in_line=True)

    def reply_ended(self) -> None:
        self._write("")

    def _write(self, text: str, in_line: bool = False) -> None:
        with self._lock:
            click.echo("\n" * (self._in_line and not in_line) + text, self._stream, nl=False)
            self._in_line = in_line


def summarise(result: RunResult, in_chat: bool = False) -> None:
    """How the task ended, what it changed and what to type next."""
    figures = f"{count(result.steps, 'step')}, {count(result.reply_tokens, 'token')}, {result.seconds:.1f} s"
    status = click.style(result.status, fg="red" if result.reason else "green", bold=True)
    lines = (
        [f"{status} {click.style(figures, dim=True)}"]
        if in_chat
        else ["", f"Run {result.run_id}: {status} ({figures})"]
    )
    if result.reason:
        lines.append(one_line(result.reason))
    elif result.verified or result.changed or result.claimed:
        unverified = "No check ran, so the answer is the model's own word." + " No file changed." * (
            not result.changed
        )
        lines.append(
            f"Verified: `{one_line(result.verified)}` passes, with the tests as you wrote them."
            if result.verified
            else unverified
        )
    if result.reason and not in_chat:
        lines.append(f"Go on with: executor resume {result.run_id}")
    if result.changed:
        names = ", ".join(map(one_line, result.changed[:_LISTED_PATHS]))
        more = ", ..." if len(result.changed) > _LISTED_PATHS else ""
        lines.append(
            f"{'Held changes to' if result.held else 'Changed'} {count(len(result.changed), 'file')}: "
            f"{names}{more}"
        )
        purpose, command = ("See or bring in", "apply") if result.held else ("See or take back", "undo")
        ways = (
            f"/diff, /{command}"
            if in_chat
            else f"executor diff {result.run_id}, executor {command} {result.run_id}"
        )
        lines.append(click.style(f"{purpose}: {ways}", dim=True))
    click.echo("\n".join(lines), err=True)
