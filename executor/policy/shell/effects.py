"""What the analysis finds in a command."""

from typing import Literal

from msgspec import Struct

from executor.policy.files import Use


class Run(Struct, frozen=True):
    argv: tuple[str, ...]
    folder: str
    kind: Literal["program", "builtin", "script"] = "program"
    """A `script` is a file that a shell reads."""
    parent: "Run | None" = None
    """The wrapper that starts it."""


class Access(Struct, frozen=True):
    """A redirect."""

    path: str
    use: Use


class SearchFolder(Struct, frozen=True):
    """A folder put into PATH or a variable like it."""

    variable: str
    folder: str


class UnknownProgram(Struct, frozen=True):
    """The command is understood, but what it starts is decided at run time, as in `$tool` or `... | sh`."""

    argv: tuple[str, ...]
    reason: str


class Refusal(Struct, frozen=True):
    """What cannot be read, or can never be allowed."""

    subject: str
    reason: str


Effect = Run | Access | SearchFolder | UnknownProgram | Refusal
