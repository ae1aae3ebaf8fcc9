"""What a policy's `environment` gives the containers: an image, mounts, variables and shadowed folders."""

import stat
from pathlib import Path

from docker import APIClient
from msgspec import Struct

from executor.checkpoints.tree import Tree
from executor.environment.variables import search_path
from executor.errors import PolicyError, WorkspaceError
from executor.network.gateway import ConnectionLog
from executor.paths import WORKSPACE, parent
from executor.policy import Policy
from executor.sandbox.engine import engine_errors
from executor.sandbox.image import Image, ensure_image, print_progress
from executor.sandbox.types import Blueprint, Mount
from executor.sandbox.volumes import opened
from executor.secrets import Secrets
from executor.workspace.copy import Copy


class PreparedEnvironment(Struct):
    policy: Policy
    image: Image
    blueprint: Blueprint
    shadowed: dict[str, Path | None]
    """The folders that the sandbox has its own of, each with the archive that it starts from."""

    def variables(self, role: str) -> dict[str, str]:
        variables = self.policy.environment.variables
        # The agent can write to the shadows, so no other role may look for its programs there.
        if role == "bash" and self.shadowed:
            return search_path(variables, self.image, self.shadowed)
        return {} if role == "terraform" else variables

    def fill_shadows(self, client: APIClient, copy: Copy) -> None:
        """Afresh in each container, so that nothing a run writes there reaches another."""
        assert copy.volume
        if archives := {folder: archive for folder, archive in self.shadowed.items() if archive}:
            with (
                engine_errors("copy the set-up step's result"),
                opened(client, copy.slot.volume, self.image.digest, self.blueprint.run_id) as container_id,
            ):
                for folder, archive in archives.items():
                    with archive.open("rb") as file:
                        client.put_archive(container_id, f"{WORKSPACE}/{parent(folder)}", file)
        for folder in self.shadowed:
            copy.volume.put(
                folder, stat.S_IFDIR | (0o755 if self.policy.files.access(folder) == "write" else 0o555)
            )
        copy.volume.flush()


def prepare_environment(
    client: APIClient,
    policy: Policy,
    root: Path,
    state_dir: Path,
    run_id: str,
    secrets: Secrets,
    log: ConnectionLog,
) -> PreparedEnvironment:
    """Build and set up whatever is not cached."""
    image, filled, tree = image_for(policy, client), {}, Tree(str(root))
    blueprint = blueprint_for(policy, image, root, state_dir, run_id)
    if policy.environment.setup.run:
        from executor.environment.cache import set_up_once
        from executor.environment.setup import SetupStep

        filled = set_up_once(SetupStep(client, policy, image, blueprint, secrets, log), root, print_progress)
    shadowed = {}
    for folder in policy.environment.shadow:
        own, above = tree.status(folder), tree.status(parent(folder))
        is_folder = own is not None and stat.S_ISDIR(own.st_mode)
        if folder in filled and ((own and not is_folder) or not above or not stat.S_ISDIR(above.st_mode)):
            raise WorkspaceError(
                f"Cannot give the sandbox its own {folder}. In the workspace it has to be a real folder or "
                "absent, not a link or a file, and the folder above it has to exist."
            )
        if (is_folder or folder in filled) and policy.files.access(folder) != "hidden":
            shadowed[folder] = filled.get(folder)
    return PreparedEnvironment(policy, image, blueprint, shadowed)


def image_for(policy: Policy, client: APIClient) -> Image:
    with engine_errors("get the sandbox image"):
        return ensure_image(client, base=policy.environment.base, packages=policy.environment.packages)


def blueprint_for(policy: Policy, image: Image, root: Path, state_dir: Path, run_id: str) -> Blueprint:
    """It lacks only its volume."""
    limits, owner = policy.limits, root.stat()
    return Blueprint(
        image=image.digest,
        owner=(owner.st_uid, owner.st_gid),
        volume="",
        state_dir=str(state_dir),
        mounts=tuple(
            Mount(each.target, _mount_source(Path(each.source), root)) for each in policy.environment.mounts
        ),
        memory=limits.memory,
        cpus=limits.cpus,
        processes=limits.processes,
        tmp=limits.tmp,
        exec_gate=policy.exec_gate,
        run_id=run_id,
    )


def _mount_source(source: Path, root: Path) -> str:
    """The real path. A second view of the workspace would have none of its file rules."""
    real = source.resolve()
    # Any folder on the way counts: in the workspace, the agent could swap it for a link.
    if root.is_relative_to(real) or any(
        step.resolve().is_relative_to(root) for step in (source, *source.parents)
    ):
        fault = "overlaps the workspace, which the sandbox has a copy of. Name a folder beside it"
    elif not real.exists():
        fault = "does not exist. Create it, or take it out"
    else:
        return str(real)
    raise PolicyError(f"{source}, under the policy's `environment.mounts`, {fault}.")
