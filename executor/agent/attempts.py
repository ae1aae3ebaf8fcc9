"""The calls of one task, and what the model is told about each."""

from collections.abc import Sequence

from msgspec import Struct

from executor.result import Result
from executor.transcript.events import ToolCall

_LISTED_PATHS = 20


class Attempt(Struct):
    call: ToolCall
    result: Result
    repeated: bool = False
    """The same call came before, and nothing is different since."""


def file_listing(names: str) -> str:
    return f"Files in the workspace:\n{names}"


def task_text(task: str, shown: Sequence[str]) -> str:
    return "\n\n".join([*shown, f"Task: {task}"]) if shown else task


def report(result: Result) -> str:
    """Say plainly what happened: small models take silence for failure, and an error for success."""
    lines = [result.output.rstrip("\n")] if result.output.strip() else []
    lines += [f"Stopped: {entry}" for entry in result.denied if entry not in result.output]
    if result.exit_code and not result.refused:
        lines.append(f"Failed with exit code {result.exit_code}.")
    elif not result.ok:
        lines.insert(0, "Not run:" if result.refused else "Failed:")
    elif not lines:
        lines.append("Done." if result.changed else "Done, with no output. No file changed.")
    if result.changed:
        more = len(result.changed) - _LISTED_PATHS
        names = ", ".join(result.changed[:_LISTED_PATHS]) + (f" and {more} more" if more > 0 else "")
        lines.append(f"Files changed: {names}")
    return "\n".join(lines)


def same_as_before(call: ToolCall, attempts: list[Attempt]) -> Attempt | None:
    """The earlier attempt of this very call, if no other call has changed a file since."""
    for attempt in reversed(attempts):
        if attempt.call == call:
            return attempt
        if attempt.result.changed:
            break
    return None
