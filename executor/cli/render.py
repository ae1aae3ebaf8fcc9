"""An event as terminal text. `click.echo` drops the colours when the output is piped."""

import click

from executor.text import one_line, visible
from executor.transcript import events as e
from executor.transcript.describe import count, describe

_COLOURS = {"plain": None, "good": "green", "warn": "yellow", "bad": "red"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_TOP_LEVEL = (
    e.CallRequested,
    e.RunStarted,
    e.ContainerStarted,
    e.TaskStarted,
    e.TaskEnded,
    e.RunEnded,
    e.Message,
)
_BRIEF_LINES = 12
_BRIEF_WIDTH = 300


def render(event: e.Event, full: bool = False) -> list[str]:
    """The event's lines. Unless `full`, long bodies are cut and routine events have none."""
    if not full and _is_routine(event):
        return []
    entry = describe(event)
    # Every further line of untrusted text starts with a bar, so none can pass for an event.
    first, *more = visible(entry.title).rstrip("\n").split("\n")
    head = [click.style(one_line(entry.label), bold=True)]
    if entry.status:
        head.append(click.style(f"[{one_line(entry.status)}]", fg=_COLOURS[entry.tone]))
    head.append(first or ("(redacted)" if event.redacted else ""))
    if entry.note:
        head.append(click.style(f" # {one_line(entry.note)}", dim=True))
    body = entry.body if full or not isinstance(event, e.RunStarted | e.ContainerStarted) else ""
    rest = visible(body.replace("\r\n", "\n")).rstrip("\n").split("\n") if body else []
    if not full:
        rest = _brief(rest)
    if isinstance(event, e.FileChanged):
        rest = [click.style(line, fg=_DIFF_COLOURS.get(line[:1])) for line in rest]
    indent = "" if isinstance(event, _TOP_LEVEL) else "  "
    bar = indent + click.style("  | ", dim=True)
    return [indent + " ".join(filter(None, head)), *(bar + line for line in more + rest)]


def _is_routine(event: e.Event) -> bool:
    return isinstance(event, e.Message | e.ConnectionClosed) or (
        isinstance(event, e.ProgramJudged) and event.started
    )


def _brief(lines: list[str]) -> list[str]:
    if (left_out := len(lines) - _BRIEF_LINES) > 1:
        half = _BRIEF_LINES // 2
        lines = [*lines[:half], f"... {count(left_out, 'line')} left out ...", *lines[-half:]]
    return [line if len(line) <= _BRIEF_WIDTH else line[:_BRIEF_WIDTH] + "..." for line in lines]
