"""What a call returns, whoever made it."""

from typing import Literal

from msgspec import Struct


class Result(Struct, kw_only=True):
    verdict: Literal["allow", "ask", "deny"]
    """The policy's verdict before anything ran. For an apply, the verdict on its plan."""
    ok: bool
    output: str
    exit_code: int | None = None
    note: str = ""
    """What executor has to add, such as why it timed out. `output` ends with it."""
    denied: list[str] = []
    """What was stopped while the call ran."""
    changed: list[str] = []
    """Workspace paths that the call created, modified or deleted."""
    timed_out: bool = False
    truncated: bool = False
    refused: bool = False
    """The call did not run: the policy denied it, or nobody approved it."""
    interrupted: bool = False
    """Ctrl-C stopped it."""
