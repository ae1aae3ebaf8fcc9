"""The typed events of a transcript. `call` numbers count from 1 within a run."""

from typing import Any, Literal

from msgspec import Struct

from executor.policy.decision import Verdict


class Event(Struct, tag_field="type", kw_only=True):
    pass


class RunStarted(Event, tag="run_started"):
    run_id: str
    executor_version: str
    workspace: str
    policy_name: str
    policy: dict[str, Any]
    policy_hash: str
    guards_off: list[str]
    resumes: str | None = None


class ContainerStarted(Event, tag="container_started"):
    role: str
    container_id: str
    image: str
    image_digest: str
    settings: dict[str, Any]


class TaskStarted(Event, tag="task_started"):
    task: str
    model: str
    model_digest: str
    context_tokens: int


class ToolCall(Struct):
    name: str
    arguments: dict[str, Any]


class Message(Event, tag="message"):
    """One message to or from the model."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    thinking: str = ""
    tool_calls: list[ToolCall] = []
    prompt_tokens: int = 0
    reply_tokens: int = 0


class CallRequested(Event, tag="call"):
    """Written before anything of the call runs."""

    call: int
    tool: str
    arguments: dict[str, Any]
    verdict: Verdict
    reason: str
    rule: str | None
    origin: str | None
    parent: int | None = None
    """The call whose script made this one."""


class ApprovalAnswered(Event, tag="approval"):
    call: int
    subject: str
    approved: bool
    scope: Literal["once", "run"]
    approver: str
    """`terminal`, `callback`, `mcp`, `earlier` (an approval for the whole run) or `nobody`."""
    message: str = ""


class ProgramJudged(Event, tag="program"):
    """Written while the kernel holds the `execve`."""

    call: int
    launch: int
    parent: int | None
    path: str
    argv: tuple[str, ...]
    cwd: str
    verdict: Verdict
    started: bool
    rule: str | None
    interpreters: tuple[str, ...] = ()


class ConnectionJudged(Event, tag="connection"):
    call: int
    connection: int
    tool: str
    host: str
    port: int
    address: str | None
    verdict: Verdict
    reason: str
    rule: str | None


class ConnectionClosed(Event, tag="connection_closed"):
    call: int
    connection: int
    bytes_sent: int
    bytes_received: int


class PlannedChange(Struct):
    address: str
    type: str
    actions: list[str]
    attributes: list[str]
    verdict: Verdict
    rule: str | None


class PlanJudged(Event, tag="plan"):
    call: int
    dir: str
    terraform_workspace: str
    plan_hash: str
    changes: list[PlannedChange]
    summary: str
    verdict: Verdict
    applying: bool
    """The plan passed and is applied next."""


class FileChanged(Event, tag="file_changed"):
    call: int
    path: str
    change: Literal["created", "modified", "deleted"]
    diff: str = ""
    """A unified diff, bounded and masked."""
    link_target: str | None = None


class Blocked(Event, tag="blocked"):
    """Something other than a program or a connection was stopped, or taken back, while a call ran."""

    call: int
    kind: Literal["file", "terraform"]
    subject: str
    reason: str
    rule: str | None = None


class CallFinished(Event, tag="result"):
    call: int
    ok: bool
    output: str
    exit_code: int | None
    denied: list[str]
    changed: list[str]
    timed_out: bool
    truncated: bool
    seconds: float


class TaskEnded(Event, tag="task_ended"):
    status: str
    answer: str
    steps: int


class RunEnded(Event, tag="run_ended"):
    status: Literal["closed", "interrupted", "failed"]
    error: str = ""
