"""What a policy's `environment` gives the containers: an image, mounts, variables and shadowed folders."""

import stat
from pathlib import Path

from docker import APIClient
from msgspec import Struct

from executor.checkpoints.entry import is_folder
from executor.checkpoints.tree import Tree
from executor.environment.variables import search_path
from executor.errors import PolicyError, WorkspaceError
from executor.paths import WORKSPACE, parent, upwards
from executor.policy import Policy
from executor.sandbox.engine import engine_errors
from executor.sandbox.image import Image, ensure_image
from executor.sandbox.types import Blueprint, Mount
from executor.sandbox.volumes import opened
from executor.workspace import Workspace
from executor.workspace.copy import Copy


class PreparedEnvironment(Struct):
    policy: Policy
    image: Image
    blueprint: Blueprint
    shadowed: set[str]
    """The folders that the sandbox has its own of."""
    archives: dict[str, Path] = {}
    """What the set-up step made, by path."""

    def variables(self, role: str) -> dict[str, str]:
        wanted = self.policy.environment
        # The agent can write to the shadows, so no other role may look for its programs there.
        if role == "bash" and self.shadowed:
            return search_path(
                wanted.variables, self.image, [each for each in wanted.shadow if each in self.shadowed]
            )
        return {} if role == "terraform" else wanted.variables

    def adopt(self, archives: dict[str, Path], workspace: Workspace) -> None:
        """Use this result of the set-up step from the next `fill` on."""
        tree, shadow = workspace.source.tree, self.policy.environment.shadow
        for folder in archives.keys() & shadow:
            if (tree.status(folder) and not _is_folder(tree, folder)) or not _is_folder(tree, parent(folder)):
                raise WorkspaceError(
                    f"Cannot give the sandbox its own {folder}. In the workspace it has to be a real "
                    f"folder or "
                    "absent, not a link or a file, and the folder above it has to exist."
                )
        self.archives = {
            path: each for path, each in archives.items() if self.policy.files.access(path) != "hidden"
        }
        self.shadowed.update(self.archives.keys() & shadow)
        workspace.source.shadowed.update(self.shadowed)

    def fill(self, client: APIClient, copy: Copy) -> None:
        """Afresh in each container, so that nothing a run writes there reaches another."""
        assert copy.volume
        # A file that the user has by now is theirs.
        archives = {
            path: archive
            for path, archive in self.archives.items()
            if not copy.base(path) and (not parent(path) or is_folder(copy.base(parent(path))))
        }
        copy.ignores = lambda path: any(up in archives and not copy.base(up) for up in upwards(path))
        if archives:
            for path in archives:
                copy.volume.put(path, 0)
            copy.volume.flush()
            with (
                engine_errors("copy the set-up step's result"),
                opened(client, copy.slot.volume, self.image.digest, self.blueprint.run_id) as container_id,
            ):
                for path, archive in archives.items():
                    with archive.open("rb") as file:
                        client.put_archive(container_id, f"{WORKSPACE}/{parent(path)}", file)
        for folder in self.shadowed:
            copy.volume.put(
                folder, stat.S_IFDIR | (0o755 if self.policy.files.access(folder) == "write" else 0o555)
            )
            if folder in archives:
                copy.volume.put(f"{folder}/.gitignore", stat.S_IFREG | 0o644, 0, [b"*\n"])
        copy.volume.flush()


def prepare_environment(
    client: APIClient, policy: Policy, root: Path, state_dir: Path, run_id: str
) -> PreparedEnvironment:
    """Build the image unless it is there."""
    image, tree = image_for(policy, client), Tree(str(root))
    shadowed = {
        each
        for each in policy.environment.shadow
        if _is_folder(tree, each) and policy.files.access(each) != "hidden"
    }
    return PreparedEnvironment(policy, image, blueprint_for(policy, image, root, state_dir, run_id), shadowed)


def _is_folder(tree: Tree, path: str) -> bool:
    return (info := tree.status(path)) is not None and stat.S_ISDIR(info.st_mode)


def image_for(policy: Policy, client: APIClient) -> Image:
    with engine_errors("get the sandbox image"):
        wanted = policy.environment
        return ensure_image(client, base=wanted.base, packages=wanted.packages, toolchains=wanted.toolchains)


def blueprint_for(policy: Policy, image: Image, root: Path, state_dir: Path, run_id: str) -> Blueprint:
    """It lacks only its volume."""
    limits, owner = policy.limits, root.stat()
    return Blueprint(
        image=image.digest,
        owner=(owner.st_uid, owner.st_gid),
        volume="",
        state_dir=str(state_dir),
        mounts=tuple(
            Mount(each.target, mount_source(each.source, root, "environment.mounts"))
            for each in policy.environment.mounts
        ),
        memory=limits.memory,
        cpus=limits.cpus,
        processes=limits.processes,
        tmp=limits.tmp,
        exec_gate=policy.exec_gate,
        run_id=run_id,
    )


def mount_source(path: str, root: Path, key: str) -> str:
    """The real path. A second view of the workspace would have none of its file rules."""
    real = (source := Path(path)).resolve()
    # Any folder on the way counts: in the workspace, the agent could swap it for a link.
    if root.is_relative_to(real) or any(
        step.resolve().is_relative_to(root) for step in (source, *source.parents)
    ):
        fault = "overlaps the workspace, which the sandbox has a copy of. Name a folder beside it"
    elif not real.exists():
        fault = "does not exist. Create it, or take it out"
    else:
        return str(real)
    raise PolicyError(f"{source}, under the policy's `{key}`, {fault}.")
