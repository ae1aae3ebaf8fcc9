"""How a task ended."""

from typing import Literal

from msgspec import Struct

Status = Literal[
    "completed",
    "check_failed",
    "max_steps",
    "max_tokens",
    "max_seconds",
    "stuck",
    "model_error",
    "interrupted",
]


class RunResult(Struct, kw_only=True):
    run_id: str
    status: Status
    answer: str = ""
    reason: str = ""
    """Why a task that is not completed stopped."""
    steps: int = 0
    """Replies asked of the model."""
    prompt_tokens: int = 0
    reply_tokens: int = 0
    seconds: float = 0
    changed: list[str] = []
    held: bool = False
    """The changes wait for `executor apply`."""
    verified: str = ""
    """The check that passed."""
    claimed: bool = False
    """The answer says that something was changed."""
    attempts: int = 1


class Stop(Exception):
    """Ends a task before it has an answer."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status
