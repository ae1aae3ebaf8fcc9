"""The typed events of a transcript. `call` numbers count from 1 within a run.

Stored transcripts must always open, so a new field needs a default.
"""

from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta, Struct

from executor.launch import Program
from executor.policy.decision import Verdict

Privacy = Literal["content", "command"]
Actor = Literal["", "user", "controller"]
NO_TIME = datetime.fromtimestamp(0, UTC)


class Event(Struct, tag_field="type", kw_only=True):
    """The writer fills in these three fields."""

    seq: int = 0
    """The event's line number."""
    time: Annotated[datetime, Meta(tz=True)] = NO_TIME
    redacted: str = ""
    """In an export: the digest that stands for the private fields."""

    private: ClassVar[tuple[str, ...]] = ()
    """The fields of free text, which an export leaves out."""

    def privacy(self) -> Privacy:
        """An export may keep the private fields of a `command`, never those of `content`."""
        return "content"

    def is_durable(self) -> bool:
        """Whether it must be on the disk before the run goes on: what follows cannot be undone."""
        return False


class _CommandEvent(Event):
    def privacy(self) -> Privacy:
        return "command"


class Header(Event, tag="transcript"):
    """The first line."""

    version: int
    run_id: str
    signer: str = ""
    """The public key that is to seal it."""
    number: int = 0
    """Its place among that key's runs, from 1. Version 1 has none."""
    previous: str | None = None
    """The id of the run that started before it."""


class RunStarted(Event, tag="run_started"):
    """The policy in force, as resolved, and each guard that it switches off."""

    run_id: str
    executor_version: str
    workspace: str
    policy_name: str
    policy: dict[str, Any]
    policy_hash: str
    guards_off: list[str]
    resumes: str | None = None
    policy_source: str = ""
    """A shipped policy's name, or the file's absolute path."""
    hold: bool = False
    """Its changes were kept back from the workspace, for `executor apply`."""
    user: str = ""
    machine: str = ""


class ContainerStarted(Event, tag="container_started"):
    """A container and the settings that it was made with."""

    role: str
    container_id: str
    image: str
    image_digest: str
    settings: dict[str, Any]


class TaskStarted(Event, tag="task_started"):
    """A task was given to a model."""

    task: str
    model: str
    model_digest: str
    context_tokens: int
    check: str = ""
    """The command that has to pass."""

    private = ("task", "check")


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
    tool: str = ""
    """The tool that a `tool` message answers for."""
    aside: bool = False
    """It is no part of the conversation: the controller asked for one piece of code."""

    private = ("content", "thinking", "tool_calls")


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
    subject: str = ""
    """The part of the call that the verdict is about: one command, a path or a host."""
    links: dict[str, str] = {}
    """The workspace's links that the verdict rests on, each with the path that it leads to."""
    by: Actor = ""
    """Who made it, where a model is at work and did not."""

    private = ("arguments", "reason", "subject")

    def privacy(self) -> Privacy:
        return (
            "content"
            if self.tool in ("write_file", "edit_file", "replace_function", "ask_user")
            else "command"
        )

    def is_durable(self) -> bool:
        return self.tool in ("terraform", "recover")

    def main_argument(self) -> tuple[str, str]:
        """The name and value of the argument that says most about the call."""
        for name in ("command", "pattern", "path", "url", "action", "question"):
            if isinstance(value := self.arguments.get(name), str):
                return name, value
        return "", ""


class ApprovalAnswered(Event, tag="approval"):
    """The answer to an `ask` verdict."""

    call: int
    subject: str
    approved: bool
    scope: Literal["once", "run"]
    approver: str
    """`terminal`, `callback`, `mcp`, `earlier` (an approval for the whole run), `policy` (a saved
    one) or `nobody`."""
    message: str = ""
    person: str = ""
    """Who answered: the account that the controller ran as, unless a callback named somebody."""
    tool: str = ""
    shown: str = ""
    """What they were asked, whole."""

    private = ("subject", "message", "shown")

    def privacy(self) -> Privacy:
        return "content" if self.shown and self.tool != "bash" else "command"


class ProgramJudged(_CommandEvent, tag="program"):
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
    programs: tuple[Program, ...] = ()
    """All that the gate knew, so that another policy can judge the launch again."""

    private = ("argv", "programs")


class ConnectionJudged(Event, tag="connection"):
    """Written before the host connects."""

    call: int
    connection: int
    tool: str
    host: str
    port: int
    address: str | None
    verdict: Verdict
    reason: str
    rule: str | None

    def is_durable(self) -> bool:
        return self.verdict == "allow"


class ConnectionClosed(Event, tag="connection_closed"):
    """What crossed an allowed connection. Of TLS, and of Terraform's, only the sizes are known."""

    call: int
    connection: int
    bytes_sent: int
    bytes_received: int
    body_bytes: int | None = None
    """Of a plain HTTP request."""
    secrets: list[str] = []
    """The names of those that were sent."""
    credentials: list[str] = []
    """The names of those that were sent only to log in, in a header."""
    sent: str = ""
    """The request's first line and the start of its body, masked."""

    private = ("sent",)


class PlannedChange(Struct):
    address: str
    type: str
    actions: list[str]
    attributes: list[str]
    verdict: Verdict
    rule: str | None
    provider: str | None = None
    previous_address: str | None = None
    files: list[tuple[str, Literal["read", "write"]]] = []
    """What the local provider reads or writes for it."""
    conditions: dict[str, bool | None] = {}
    """Whether each `when` held, by the start of its SHA-256. Null if that could not be told."""
    risks: list[str] = []
    """What the shipped guardrails say of it, whether or not the policy has them."""


class PlanJudged(Event, tag="plan"):
    """A saved Terraform plan and the verdict on each change."""

    call: int
    dir: str
    terraform_workspace: str
    plan_hash: str
    changes: list[PlannedChange]
    summary: str
    verdict: Verdict
    applying: bool
    """The plan passed and is applied next."""
    provisioners: list[str] = []
    state: str = ""
    """The state that it is for, such as a file's path or `s3://BUCKET/KEY`."""
    backend: str = "local"
    backend_settings: dict[str, str] = {}
    """Those that say which state it is."""
    run_totals: tuple[int, int] | None = None
    """The changes and the deletes of the run, with this plan's."""
    rego: Verdict = "allow"
    secrets: list[str] = []
    """The names of those that its root alone is given."""
    backend_config: list[str] = []
    """What `-backend-config` gave."""

    private = ("summary", "backend_config")

    def is_durable(self) -> bool:
        return self.applying


class ApplyEnded(Event, tag="apply_ended"):
    """How an apply ended. A plan that is `applying` and has none has no known end."""

    call: int
    exit_code: int
    completed: list[str]
    unfinished: list[str]
    """The addresses on which Terraform had begun and did not succeed."""
    without_controller: bool = False


class FileChanged(Event, tag="file_changed"):
    """A call changed a path in the workspace."""

    call: int
    path: str
    change: Literal["created", "modified", "deleted"]
    diff: str = ""
    """A unified diff, bounded and masked."""
    link_target: str | None = None

    private = ("diff",)


class Blocked(_CommandEvent, tag="blocked"):
    """Something other than a program or a connection was stopped, or taken back, while a call ran."""

    call: int
    kind: Literal["file", "terraform"]
    subject: str
    reason: str
    rule: str | None = None

    private = ("subject", "reason")


class CallFinished(Event, tag="result"):
    """What a call returned, masked and bounded."""

    call: int
    ok: bool
    output: str
    exit_code: int | None
    denied: list[str]
    changed: list[str]
    timed_out: bool
    truncated: bool
    seconds: float

    private = ("output", "denied")


class TaskEnded(Event, tag="task_ended"):
    """How a task ended, and the model's answer."""

    status: str
    answer: str
    steps: int

    private = ("answer",)


class RunEnded(Event, tag="run_ended"):
    """The last event before the seal."""

    status: Literal["closed", "interrupted", "failed"]
    error: str = ""

    private = ("error",)


class Seal(Event, tag="seal"):
    """The last line. Its `signature` follows its `hash`, and signs it."""

    key: str
    """The signer's Ed25519 public key, in hex."""


AnyEvent = (
    Header
    | RunStarted
    | ContainerStarted
    | TaskStarted
    | Message
    | CallRequested
    | ApprovalAnswered
    | ProgramJudged
    | ConnectionJudged
    | ConnectionClosed
    | PlanJudged
    | ApplyEnded
    | FileChanged
    | Blocked
    | CallFinished
    | TaskEnded
    | RunEnded
    | Seal
)
