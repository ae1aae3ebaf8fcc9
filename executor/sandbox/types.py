"""The values that cross the sandbox's boundary."""

from collections.abc import Mapping
from typing import Literal, Protocol

from msgspec import Struct

from executor.errors import SandboxError
from executor.launch import Launch
from executor.sandbox.live import LiveOutput


class ContainerLost(SandboxError):
    """The container went away. Another can be started."""


class Mount(Struct, frozen=True):
    target: str
    """An absolute path in the container."""
    source: str
    """A path on the host, or a volume's name. The container cannot write there."""
    kind: Literal["bind", "volume"] = "bind"


class Blueprint(Struct, frozen=True, kw_only=True):
    """What a container is made from. Sizes are in bytes."""

    image: str
    owner: tuple[int, int]
    """The user and group of the workspace on the host."""
    volume: str
    """Mounted at /workspace."""
    state_dir: str
    """A private folder on the host, which the engine may be able to mount from."""
    mounts: tuple[Mount, ...]
    memory: int
    cpus: float
    processes: int
    tmp: int
    exec_gate: bool
    run_id: str = ""


class Command(Struct, frozen=True):
    script: str
    """Run by a fresh bash in /workspace."""
    seconds: float
    keep_bytes: int
    """How much of the output's start, and of its end, is kept."""
    env: Mapping[str, str] = {}
    grace_seconds: float = 0
    """If set, a timeout, Ctrl-C or the controller's death sends one SIGINT, and kills this much later."""
    log: str | None = None
    """Makes it a background job: its output also goes to this file, and it runs on after `seconds`."""
    live: LiveOutput | None = None


class Finished(Struct, frozen=True):
    exit_code: int | None
    """None while a background job still runs."""
    head: bytes = b""
    tail: bytes = b""
    skipped: int = 0
    """Bytes of output dropped between `head` and `tail`."""
    stopped: Literal["timeout", "interrupt", "disk"] | None = None
    out_of_memory: bool = False
    left_processes: bool = False
    """Processes outlived the shell and were killed."""
    pid: int | None = None
    """Of a background job's shell."""


class Supervisor(Protocol):
    """Decides on what a running command tries to do."""

    def screen(self, launch: Launch) -> bool | None:
        """May it start? Must not block: None defers to `decide`."""

    def decide(self, launch: Launch, attended: bool) -> bool:
        """If `attended`, this may wait for a person; the command's clock is paused meanwhile."""

    def serve(self, request: bytes) -> bytes:
        """Answer an untrusted request from a thin command such as `terraform`. The clock is paused."""

    def tick(self) -> None:
        """Called a few times a second while a command is waited for."""


class Unattended(Struct):
    """Gives every program the same answer, and serves nothing."""

    allows: bool

    def screen(self, launch: Launch) -> bool:
        return self.allows

    def decide(self, launch: Launch, attended: bool) -> bool:
        return self.allows

    def serve(self, request: bytes) -> bytes:
        return b""

    def tick(self) -> None:
        pass
