"""What the controller remembers from one Terraform call to the next, as containers come and go."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import Struct, field, structs

from executor.paths import repository_of
from executor.policy.files import is_state
from executor.policy.terraform.plan import Plan
from executor.policy.terraform.roots import Site
from executor.sandbox.container import Container
from executor.sandbox.types import Blueprint
from executor.terraform.caps import Applied, applied_before
from executor.terraform.carrier import Carrier
from executor.terraform.helpers import Helpers
from executor.terraform.provider_store import ProviderStore
from executor.terraform.state import StatePlace
from executor.workspace import Workspace
from executor.workspace.copy import Copy

LOCK_FILE = ".terraform.lock.hcl"


class Choices(Struct):
    """What Terraform would keep in a folder's `.terraform`."""

    workspace: str = "default"
    backend_config: list[str] = field(default_factory=list)


class SavedPlan(Struct, frozen=True):
    """It is in the container only while Terraform reads it."""

    file: bytes
    plan: Plan
    redacted_json: str
    clear_json: str
    secrets: set[str]
    made_for: str
    """The engine and the folder."""
    state: StatePlace
    site: Site

    @property
    def hash(self) -> str:
        return hashlib.sha256(self.file).hexdigest()


class Memory:
    def __init__(
        self, workspace: Workspace, copy: Copy, helpers: Helpers, transcript: Path, resumes: str | None
    ) -> None:
        self.workspace, self.copy, self.helpers, self._transcript = workspace, copy, helpers, transcript
        self.run_id, self.state_dir = helpers.blueprint.run_id, Path(helpers.blueprint.state_dir)
        self.store = ProviderStore(helpers)
        self.applied = Applied(applied_before(transcript.parent, resumes))
        self.choices: defaultdict[str, Choices] = defaultdict(Choices)
        self._granted: list[str] = []
        self.plans: dict[str, SavedPlan] = {}
        """By the path given to `-out`."""
        self.bundled: set[str] = set()
        """The address and version of each provider in the image."""
        copy.ignores = lambda path: path.endswith((LOCK_FILE, ".lock.info")) or bool(repository_of(path))

    def start_container(self, blueprint: Blueprint, env: Mapping[str, str]) -> Container:
        helpers = self.helpers
        carrier = Carrier(helpers.policy, helpers.log, self._transcript, self.copy.slot.lock)
        try:
            mounts, memory = (*blueprint.mounts, self.store.mount()), helpers.policy.limits.terraform_memory
            return Container(
                helpers.client, structs.replace(blueprint, mounts=mounts, memory=memory), env, carrier.connect
            )
        except BaseException:
            carrier.dismiss()
            raise

    def grant_state(self, own: Callable[[str], bool], readable: Callable[[str], bool]) -> None:
        """Give the copy the state files that a call may change or read, as they are now, and no others."""
        source = self.workspace.source
        source.refresh()
        self.copy.granted = lambda path: (
            None if not is_state(path) else "write" if own(path) else "read_only" if readable(path) else None
        )
        self.copy.put_back(filter(is_state, {*source.hidden, *self._granted}))
        self._granted = list(filter(self.copy.granted, source.hidden))
        self.copy.bring_in(only=is_state)
