"""One call on its way through the door: its verdict and approvals, and what it has met so far."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, Protocol

from msgspec import Struct

from executor import identity
from executor.approval import Approval, ApprovalRequest, Approver
from executor.checkpoints.entry import Change
from executor.policy import Policy
from executor.policy.decision import STRICTNESS, Decision, Verdict
from executor.sandbox.container import Container
from executor.sandbox.live import LiveOutput
from executor.sandbox.sandbox import Sandbox
from executor.secrets import Secrets
from executor.transcript.events import Actor, ApprovalAnswered, Event

_MAX_DENIED = 50
_NOBODY = Approval(False, message="Nobody is here to approve it.", approver="nobody")


class CallRefused(Exception):
    """The policy or a person said no. The message is for the model."""


class Oversight(Struct):
    """What every call of a run is judged, masked, recorded and approved by."""

    policy: Policy
    secrets: Secrets
    record: Callable[[Event], None]
    approve: Approver | None
    approved_rules: set[str] = set()
    live: Callable[[], LiveOutput] | None = None
    """Gives what shows a command's output as it comes."""
    progress: Callable[[str], None] | None = None
    """Shows lines that say how a long call is getting on."""


class Collect(Protocol):
    def __call__(self, final: bool = True) -> None:
        """Have the call's changes so far judged and applied."""


class Call:
    sandbox: Sandbox | None = None
    collect: Collect
    serve: Callable[[bytes], bytes]
    """The door sets these three for a tool that works in a container."""
    by: Actor = ""
    in_view: Collection[str] | None = None
    """If a model makes the call: the texts that it has before it."""

    def __init__(self, oversight: Oversight, number: int, tool: str, parent: Call | None) -> None:
        self.number, self.tool, self.parent = number, tool, parent
        self.policy, self.secrets, self.record = oversight.policy, oversight.secrets, oversight.record
        self.mask, self.live, self.progress = oversight.secrets.mask, oversight.live, oversight.progress
        self.notes: list[str] = []
        """What its caller is told besides the tool's own result."""
        self.arguments: dict[str, Any] = {}
        """As recorded: masked."""
        self.links: dict[str, str] = {}
        """The workspace's links that its verdict rests on."""
        self.verdict: Verdict = "allow"
        self.denied: list[str] = []
        self.changes: list[Change] = []
        self.complete = True
        """All that it changed has arrived."""
        self.interrupted = False
        self.record_diffs = True
        self._oversight = oversight
        self._approved_rules: set[str] = set(parent._approved_rules) if parent else set()

    @property
    def container(self) -> Container:
        assert self.sandbox and self.sandbox.container, "a tool without a role has no container"
        return self.sandbox.container

    @property
    def env(self) -> dict[str, str]:
        return self.sandbox.env() if self.sandbox else {}

    def note_denied(self, what: str) -> None:
        """Tell the caller of something that was stopped while the call ran."""
        if len(self.denied) < _MAX_DENIED and (what := self.mask(what)) not in self.denied:
            self.denied.append(what)

    def require(self, decision: Decision, detail: str = "", once: bool = False) -> None:
        """Make `decision` part of the call's verdict, and raise CallRefused unless it lets the call go on.

        With `once`, no earlier approval covers it and its own covers nothing else.
        """
        if decision.verdict == "allow":
            return
        self.verdict = max(self.verdict, decision.verdict, key=STRICTNESS.__getitem__)
        if decision.verdict == "deny":
            raise CallRefused(f"Refused: {decision.reason}")
        approval = self.approval(decision, detail, once=once)
        if not approval.approved:
            subject = self.mask(decision.subject)[:200]
            raise CallRefused(f"Not approved: {subject}. {decision.reason} {approval.message}".strip())

    def approved_once(self, decision: Decision, detail: str) -> bool:
        return self.approval(decision, detail, once=True).approved

    def covers(self, decision: Decision) -> bool:
        """Whether this call has been approved for every rule that asks."""
        return decision.asking_rules() <= self._approved_rules

    def approval(
        self, decision: Decision, detail: str, attended: bool = True, once: bool = False
    ) -> Approval:
        rules = set() if once else decision.asking_rules()
        subject, asked = self.mask(decision.subject), ""
        if rules and rules <= self.policy.approved_rules:
            approval = Approval(True, approver="policy")
        elif (
            rules
            and rules <= self._oversight.approved_rules | self._approved_rules | self.policy.approved_rules
        ):
            approval = Approval(True, approver="earlier")
        elif self._oversight.approve and attended:
            reason, shown = self.mask(decision.reason), self.mask(detail) or subject
            request = ApprovalRequest(self.tool, self.arguments, subject, reason, shown, tuple(sorted(rules)))
            answer = self._oversight.approve(request)
            approval = answer if isinstance(answer, Approval) else Approval(answer is True)
            asked = f"{shown}\n{reason}" if approval.approver != "nobody" else ""
        else:
            approval = _NOBODY
        scope, message = approval.scope if rules else "once", self.mask(approval.message)
        answered = approval.approved, scope, approval.approver, message
        person = (approval.person or identity.user()) if asked else ""
        self.record(ApprovalAnswered(self.number, subject, *answered, person, self.tool, asked))
        if approval.approved:
            self._approved_rules |= rules
            self._oversight.approved_rules |= rules if scope == "run" else set()
        return approval
