"""Asking a person whether something may go ahead."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, Literal

from msgspec import Struct

from executor import progress
from executor.text import one_line, visible


class ApprovalRequest(Struct, frozen=True):
    tool: str
    arguments: dict[str, Any]
    subject: str
    """What the policy asks about."""
    reason: str
    detail: str
    """Exactly what will happen: the whole command, or a plan's diff."""
    rules: tuple[str, ...]
    """What an approval for the whole run would cover. Empty if it can be given only once."""


class Approval(Struct, frozen=True):
    approved: bool
    scope: Literal["once", "run"] = "once"
    message: str = ""
    """For the model, with a refusal."""
    approver: str = "callback"
    person: str = ""
    """Who answered, if not the account that executor runs as."""


Approver = Callable[[ApprovalRequest], bool | Approval]


def has_terminal() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))


def approve_at_terminal(
    request: ApprovalRequest, save: Callable[[Sequence[str]], None] | None = None
) -> Approval:
    """`save` adds rules to those that the policy counts as approved."""
    save = save if request.rules else None
    choices = "y/" + "r/" * bool(request.rules) + "s/" * bool(save) + "N"
    # Each line of untrusted text is behind a bar, so none can pass for the prompt's own.
    lines = [
        f"\nApproval needed for {one_line(request.tool)}:",
        *(f"  | {line}" for line in visible(request.detail).split("\n")),
        f"  {one_line(request.reason)}",
        "  y  yes, once",
        *([f"  r  yes, for this run: {one_line(', '.join(request.rules))}"] if request.rules else []),
        *(["  s  yes, and save that in this project's policy"] if save else []),
        "  n  no; add words for the model if you like",
    ]
    progress.clear()
    print("\n".join(lines), file=sys.stderr)
    while True:
        choice, _, message = _read_line(f"Allow? [{choices}] ").partition(" ")
        choice = choice.lower().rstrip(",.:")
        if choice in ("y", "yes") and not message:
            return Approval(True, approver="terminal")
        if choice in ("r", "run") and request.rules and not message:
            return Approval(True, "run", approver="terminal")
        if choice in ("s", "save") and save and not message:
            save(request.rules)
            return Approval(True, "run", approver="terminal")
        if choice in ("", "n", "no"):
            return Approval(False, message=message.strip(), approver="terminal")


def ask_at_terminal(question: str) -> str:
    quoted = "\n".join(f"  | {line}" for line in visible(question).split("\n"))
    return _read_line(f"\nThe model asks:\n{quoted}\nYour answer: ")


def _read_line(prompt: str) -> str:
    import termios

    # Keys pressed before the question was shown must not answer it.
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    print(prompt, end="", file=sys.stderr, flush=True)
    return sys.stdin.buffer.readline().decode(errors="replace").strip()
