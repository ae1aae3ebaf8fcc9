"""The values that cross the sandbox's boundary."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol

from msgspec import Struct

from executor.launch import Launch

WORKSPACE = "/workspace"


class Mount(Struct, frozen=True):
    target: str
    """An absolute path in the container."""
    source: str | None
    """A path on the host; None is an empty folder in memory."""
    mode: Literal["write", "read_only"]


class Command(Struct, frozen=True):
    script: str
    """Run by a fresh bash in /workspace."""
    seconds: float
    keep_bytes: int
    """How much of the output's start, and of its end, is kept."""
    env: Mapping[str, str] = {}
    grace_seconds: float = 0
    """If set, a timeout, Ctrl-C or the controller's death sends one SIGINT and waits this long to kill."""


class Finished(Struct, frozen=True):
    exit_code: int | None
    """None while a background job still runs."""
    head: bytes
    tail: bytes
    skipped: int
    """Bytes of output dropped between `head` and `tail`."""
    timed_out: bool = False
    interrupted: bool = False
    out_of_memory: bool = False


class Supervisor(Protocol):
    """Decides on what a running command tries to do."""

    def screen(self, launch: Launch) -> bool | None:
        """May it start? Must not block: None defers to `decide`."""

    def decide(self, launch: Launch) -> bool:
        """May block on a person. The command's clock is paused meanwhile."""

    def serve(self, request: dict[str, Any]) -> dict[str, Any]:
        """Answer an untrusted request from a thin command such as `terraform`. The clock is paused."""


class Sandbox(Protocol):
    def run(self, command: Command, supervisor: Supervisor) -> Finished:
        """Run a command to its end; none of its processes outlives it."""

    def request(self, operation: str, body: bytes = b"", **arguments: Any) -> tuple[dict[str, Any], bytes]:
        """Have the runner do one of its own operations, such as reading a file."""

    def remount(self, mounts: Sequence[Mount]) -> None:
        """Go on in a new container with these mounts."""

    def close(self) -> None: ...
