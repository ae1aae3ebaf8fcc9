"""What the calls of one run share."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pathlib import Path

    from executor.approval import Approver
    from executor.policy import Policy
    from executor.secrets import Secrets
    from executor.tools.call import Call
    from executor.tools.sandboxes import Sandboxes
    from executor.transcript.events import Event
    from executor.workspace import Workspace

_Service = TypeVar("_Service")


class Run:
    sandboxes: Sandboxes

    def __init__(
        self,
        *,
        id: str,
        root: Path,
        state_dir: Path,
        policy: Policy,
        secrets: Secrets,
        workspace: Workspace,
        record: Callable[[Event], None],
        approve: Approver | None,
        ask: Callable[[str], str] | None,
    ) -> None:
        self.id = id
        self.root = root
        self.state_dir = state_dir
        self.policy = policy
        self.secrets = secrets
        self.workspace = workspace
        self.record = record
        self.approve = approve
        self.ask = ask
        self.approved_rules: set[str] = set()
        self.call_numbers = itertools.count(1)
        self.latest_call: Call | None = None
        self.versions: dict[str, str] = {}
        """By container path, each file's version as the agent last saw it."""
        self.cleanup = ExitStack()
        """Unwound when the run ends, after its containers have gone."""
        self._services: dict[Callable[[Run], Any], Any] = {}

    def service(self, factory: Callable[[Run], _Service]) -> _Service:
        """The run's one product of `factory`, made on first use."""
        if factory not in self._services:
            self._services[factory] = factory(self)
        service: _Service = self._services[factory]
        return service
