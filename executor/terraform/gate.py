"""Which programs may start in Terraform's container. It holds against whatever the source check missed."""

import posixpath

from msgspec import Struct, field

from executor.launch import Launch, Program
from executor.paths import is_within
from executor.policy import Policy
from executor.policy.commands.launches import LaunchDecision
from executor.policy.decision import Decision
from executor.policy.terraform.patterns import provider_listed

ENGINES = "/opt/executor/terraform/bin"
MIRROR = "/opt/executor/terraform/mirror"
STORE = "/opt/executor/store"
_HELPERS = {"get": "git", "fmt": "diff"}


class StepJudge(Struct):
    """Judges the launches of one Terraform step."""

    policy: Policy
    command: str
    runs_programs: bool
    """The policy has allowed, by name, something in the configuration that runs programs."""
    seen: int = 0
    trusted: set[int] = field(default_factory=set)
    """Launches of programs allowed by name, which may start the image's other programs."""

    def __call__(self, launch: Launch, parent: LaunchDecision | None) -> LaunchDecision:
        self.seen += 1
        if not launch.programs:
            return self.policy.check_launch(launch, parent)
        program = launch.programs[0]
        subject = " ".join(program.argv) or program.path
        # Nothing else runs before the confining launcher and Terraform, in that order.
        if self.seen <= 2 or self._is_provider(program):
            return self._answer(Decision("allow", subject, "It is Terraform, or one of its providers."))
        if self._named(program) or (launch.parent in self.trusted and program.installed):
            self.trusted.add(launch.id)
            return self._answer(Decision("allow", subject, rule="terraform.programs"))
        if self.runs_programs and not is_within(program.path, ENGINES):
            return self.policy.check_launch(launch, parent)
        reason = "Terraform may start only its providers, and what the policy lists under terraform.programs."
        return self._answer(Decision("deny", subject, reason))

    def _answer(self, decision: Decision) -> LaunchDecision:
        return LaunchDecision(decision, (frozenset(),) * len(self.policy.layers))

    def _is_provider(self, program: Program) -> bool:
        if is_within(program.path, MIRROR):
            return True
        address = "/".join(posixpath.relpath(program.path, f"{STORE}/providers").split("/")[:3])
        return is_within(program.path, STORE) and all(
            provider_listed(layer.terraform.providers, address) for layer in self.policy.layers
        )

    def _named(self, program: Program) -> bool:
        # Terraform asks `uname` about the machine as it starts.
        return not {"uname", _HELPERS.get(self.command)}.isdisjoint(program.names) or all(
            not set(program.names).isdisjoint(layer.terraform.programs) for layer in self.policy.layers
        )
