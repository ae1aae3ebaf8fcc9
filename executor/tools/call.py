"""One call on its way through the door: what a tool may use while it runs, and what it has met so far."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from executor.approval import Approval, ApprovalRequest
from executor.policy.decision import STRICTNESS, Decision, Verdict
from executor.sandbox.channel import RunnerError
from executor.sandbox.types import WORKSPACE, Command, ContainerLost, Finished
from executor.tools.supervisor import CheckLaunch, GateSupervisor
from executor.transcript.events import ApprovalAnswered

if TYPE_CHECKING:
    from executor.sandbox.container import Container
    from executor.tools.base import Role
    from executor.tools.run import Run

_MAX_DENIED = 50
_NOBODY = Approval(False, message="Nobody is here to approve it.", approver="nobody")


class Refusal(Exception):
    """The policy or a person said no. The message is for the model."""


class Call:
    role: Role | None = None

    def __init__(
        self, run: Run, tool: str, parent: Call | None, serve: Callable[[bytes, Call], bytes]
    ) -> None:
        self.run = run
        self.tool = tool
        self.parent = parent
        self.serve = serve
        self.number = next(run.call_numbers)
        self.policy = run.policy
        self.record = run.record
        self.mask = run.secrets.mask
        self.arguments: dict[str, Any] = {}
        """As recorded: masked."""
        self.verdict: Verdict = "allow"
        self.denied: list[str] = []
        self.changed: dict[str, None] = {}
        self.exposed: list[str] = []
        self.interrupted = False
        self.record_diffs = True
        self._approved_rules: set[str] = set(parent._approved_rules) if parent else set()
        self._tracking = False
        self._own_state: Callable[[str], bool] = lambda path: False

    @property
    def container(self) -> Container:
        container = self.run.sandboxes[self.role or "bash"].container
        assert container, "a tool without a role has no container"
        return container

    def execute(
        self,
        script: str,
        seconds: float,
        *,
        env: Mapping[str, str] | None = None,
        keep_bytes: int | None = None,
        grace_seconds: float = 0,
        log: str | None = None,
        check: CheckLaunch | None = None,
    ) -> Finished:
        """Run a script in the role's container, with `check`, or else the policy, at the exec gate."""
        variables = self.run.sandboxes.env(self.role or "bash") | dict(env or {})
        keep_bytes = keep_bytes or self.policy.limits.output_bytes
        command = Command(script, seconds, keep_bytes, variables, grace_seconds, log)
        finished = self.container.run(command, GateSupervisor(self, check or self.policy.check_launch))
        self.interrupted |= finished.stopped == "interrupt"
        return finished

    def claim_state(self, own: Callable[[str], bool], readable: Callable[[str], bool]) -> None:
        """Say which state files this Terraform call may change, and which it may see."""
        with self._untracked():
            self._own_state, self.run.sandboxes.open_state = own, readable

    def note_denied(self, what: str) -> None:
        """Tell the caller of something that was stopped while the call ran."""
        if len(self.denied) < _MAX_DENIED and (what := self.mask(what)) not in self.denied:
            self.denied.append(what)

    def require(self, decision: Decision, detail: str = "", once: bool = False) -> None:
        """Make `decision` part of the call's verdict, and raise Refusal unless it lets the call go on.

        With `once`, no earlier approval covers it and its own covers nothing else.
        """
        if decision.verdict == "allow":
            return
        self.verdict = max(self.verdict, decision.verdict, key=STRICTNESS.__getitem__)
        if decision.verdict == "deny":
            raise Refusal(f"Refused: {decision.reason}")
        with self._untracked():
            approval = self.approval(decision, detail, once=once)
        if not approval.approved:
            subject = self.mask(decision.subject)[:200]
            raise Refusal(f"Not approved: {subject}. {decision.reason} {approval.message}".strip())

    def covers(self, decision: Decision) -> bool:
        """Whether this call has been approved for every rule that asks."""
        return decision.asking_rules() <= self._approved_rules

    def approval(
        self, decision: Decision, detail: str, attended: bool = True, once: bool = False
    ) -> Approval:
        rules = set() if once else decision.asking_rules()
        subject = self.mask(decision.subject)
        if rules and rules <= self.run.approved_rules | self._approved_rules:
            approval = Approval(True, approver="earlier")
        elif self.run.approve and attended:
            reason, shown = self.mask(decision.reason), self.mask(detail) or subject
            request = ApprovalRequest(self.tool, self.arguments, subject, reason, shown, tuple(sorted(rules)))
            answer = self.run.approve(request)
            approval = answer if isinstance(answer, Approval) else Approval(answer is True)
        else:
            approval = _NOBODY
        scope, message = approval.scope if rules else "once", self.mask(approval.message)
        self.record(
            ApprovalAnswered(self.number, subject, approval.approved, scope, approval.approver, message)
        )
        if approval.approved:
            self._approved_rules |= rules
            self.run.approved_rules |= rules if scope == "run" else set()
        return approval

    @contextmanager
    def tracked(self, role: Role | None) -> Iterator[None]:
        """Have the role's container ready, and hold what changes meanwhile to the file rules."""
        self.role = role
        if role is None:
            yield
        elif role == "terraform":
            with self.run.sandboxes.frozen(), self._apart_from_others(), self._own_changes():
                yield
        else:
            with self._own_changes():
                yield

    @contextmanager
    def _own_changes(self) -> Iterator[None]:
        self._begin()
        try:
            yield
        finally:
            self._settle()

    @contextmanager
    def _apart_from_others(self) -> Iterator[None]:
        """Keep what a script did before and after from passing for Terraform's own work."""
        if self.parent:
            self.parent._settle()
        try:
            yield
        finally:
            if self.parent:
                # Its container has to stay, whatever mounts Terraform's new files call for.
                self.run.workspace.before_call(self.parent.number)
                self.parent._tracking = True
            elif self.run.sandboxes.busy():
                self.run.sandboxes.refresh(False, self.number)

    @contextmanager
    def _untracked(self) -> Iterator[None]:
        """What the user edits while being asked is the user's own."""
        tracking = self._tracking
        self._settle()
        yield
        if tracking:
            self._begin()

    def _begin(self) -> None:
        assert self.role
        with self.run.sandboxes.frozen():
            self.run.sandboxes.make_ready(self.role, self.number)
        self._tracking = True

    def _settle(self) -> None:
        if not self._tracking:
            return
        self._tracking = False
        sandboxes = self.run.sandboxes
        with sandboxes.frozen():
            trusted, jobs = self.role == "terraform", sandboxes.has_jobs()
            changes = self.run.workspace.after_call(self.number, trusted, jobs, self._own_state)
        for change in changes.files:
            change.diff = change.diff if self.record_diffs else ""
            self.record(change)
            self.changed[change.path] = None
            if self.tool not in ("write_file", "edit_file"):
                self._renew_version(f"{WORKSPACE}/{change.path}")
        for blocked in changes.blocked:
            self.record(blocked)
            self.note_denied(f"{blocked.subject}: {blocked.reason}")
        self.exposed += changes.exposed

    def _renew_version(self, path: str) -> None:
        """A change that the agent made itself is no reason to refuse its next write."""
        if self.run.versions.pop(path, None):
            with suppress(RunnerError, ContainerLost):
                if version := self.container.channel.request("read", path=path)[0].get("version"):
                    self.run.versions[path] = version
