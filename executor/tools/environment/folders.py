"""Whole folders that a container has written. Their depth, modes and links are not to be trusted."""

import os
import subprocess
from pathlib import Path

from executor.errors import SandboxError


def copy_folder(source: Path, target: Path) -> None:
    done = subprocess.run(["cp", "-a", source, target], capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        cause = done.stderr.partition("\n")[0]
        raise SandboxError(f"Cannot copy the set-up step's result: {cause}. Free some space, then run again.")


def remove_folder(folder: Path) -> None:
    """Neither program follows a link that it meets on the way down."""
    for command in (["rm", "-rf"], ["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
        if folder.exists():
            subprocess.run([*command, folder], capture_output=True)


def give_to_owner(workspace: Path, path: Path | int) -> None:
    """Under root, the container runs as the workspace's owner, who must be able to write here."""
    if os.geteuid() == 0:
        owner = workspace.stat()
        os.chown(path, owner.st_uid, owner.st_gid)
