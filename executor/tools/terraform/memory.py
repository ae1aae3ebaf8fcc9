"""What the controller remembers from one Terraform call to the next, as containers come and go."""

import hashlib
from collections import defaultdict

from msgspec import Struct, field

from executor.policy.terraform.plan import Plan
from executor.tools.run import Run
from executor.tools.terraform.state import StatePlace


class Choices(Struct):
    """What Terraform would keep in a folder's `.terraform`."""

    workspace: str = "default"
    backend_config: list[str] = field(default_factory=list)


class SavedPlan(Struct, frozen=True):
    """It is in the container only while Terraform reads it."""

    file: bytes
    plan: Plan
    redacted_json: str
    has_secrets: bool
    made_for: str
    """The engine and the folder."""
    state: StatePlace
    workspace: str

    @property
    def hash(self) -> str:
        return hashlib.sha256(self.file).hexdigest()


class Memory:
    def __init__(self, run: Run) -> None:
        self.choices: defaultdict[str, Choices] = defaultdict(Choices)
        self.plans: dict[str, SavedPlan] = {}
        """By the path given to `-out`."""
        self.mirrored: dict[str, str] = {}
        """The version of each provider in the image, by address."""
