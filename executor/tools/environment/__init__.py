"""What a policy's `environment` gives the containers: an image, mounts and variables."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from executor.errors import PolicyError
from executor.sandbox.engine import engine_errors
from executor.sandbox.image import Image, Progress, ensure_image, print_progress
from executor.sandbox.types import Mount
from executor.tools.environment.shadows import Shadows, search_path

if TYPE_CHECKING:
    from docker import APIClient

    from executor.policy import Policy
    from executor.tools.run import Run


class Environment:
    def __init__(self, image: Image, shadows: Shadows, extra: list[Mount], variables: dict[str, str]) -> None:
        self.image = image
        self.shadowed = shadows.folders
        self._shadows = shadows
        self._extra = extra
        self._variables = variables

    def mounts(self, role: str) -> list[Mount]:
        """For a container that is about to start. They go on top of the workspace's."""
        shadows = self._shadows.mounts()
        # For Terraform, the workspace's own mounts cover these folders with empty ones.
        return self._extra if role == "terraform" else shadows + self._extra

    def variables(self, role: str) -> dict[str, str]:
        if role == "terraform":
            return {}
        # The agent can write to the shadows, so no other role may look for its programs there.
        if role == "bash" and self.shadowed:
            return search_path(self._variables, self.image, self.shadowed)
        return self._variables


def prepare_environment(run: Run, client: APIClient, progress: Progress | None = None) -> Environment:
    """Build and set up whatever is not cached. What is made for this run alone goes with `run.cleanup`."""
    progress = progress or print_progress
    wanted = run.policy.environment
    extra = [
        Mount(each.target, _mount_source(Path(each.source), run.root), "read_only") for each in wanted.mounts
    ]
    image = image_for(run.policy, client, progress)
    filled = {}
    if wanted.setup.run:
        from executor.tools.environment.cache import set_up_once

        filled = set_up_once(run, client, image, extra, progress)
    return Environment(image, Shadows(run, filled), extra, wanted.variables)


def image_for(policy: Policy, client: APIClient, progress: Progress | None = None) -> Image:
    wanted = policy.environment
    with engine_errors("get the sandbox image"):
        return ensure_image(client, base=wanted.base, packages=wanted.packages, progress=progress)


def _mount_source(source: Path, root: Path) -> str:
    """The real path. A second view of the workspace would have none of its file rules."""
    real = source.resolve()
    # Any folder on the way counts: in the workspace, the agent could swap it for a link.
    if root.is_relative_to(real) or any(
        step.resolve().is_relative_to(root) for step in (source, *source.parents)
    ):
        fault = "overlaps the workspace, which is mounted already. Name a folder beside it"
    elif not real.exists():
        fault = "does not exist. Create it, or take it out"
    else:
        return str(real)
    raise PolicyError(f"{source}, under the policy's `environment.mounts`, {fault}.")
