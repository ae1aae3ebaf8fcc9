"""The set-up step's results, kept under a hash of everything that it could see.

The step runs on a copy of its inputs, never on the workspace. So nothing else that an agent wrote can
shape the result, or run with the step's network allowance and secrets.
"""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from executor.locks import exclusive
from executor.sandbox.image import Image, Progress
from executor.sandbox.types import Mount
from executor.tools.environment.folders import give_to_owner, remove_folder
from executor.tools.environment.inputs import Input, read_inputs
from executor.tools.environment.setup import run_setup
from executor.tools.environment.shadows import is_folder
from executor.workspace.tree import Tree

if TYPE_CHECKING:
    from docker import APIClient

    from executor.tools.run import Run


def set_up_once(
    run: Run, client: APIClient, image: Image, mounts: Sequence[Mount], progress: Progress
) -> dict[str, Path]:
    """For each shadowed folder that the step fills, where its result is kept. Nobody may write there."""
    inputs = read_inputs(str(run.root), run.policy)
    # The top layer is the runner, whose upgrade is no reason to install everything again.
    system = client.inspect_image(image.digest)["RootFS"]["Layers"][:-1]  # type: ignore[no-untyped-call]
    entry = run.state_dir / "environments" / _key(run, system, mounts, inputs)
    result, scratch = entry / "result", entry / "scratch"
    entry.parent.mkdir(mode=0o700, exist_ok=True)
    with exclusive(entry / "lock", lambda: progress("Waiting for another run's set-up step")):
        os.utime(entry)
        if not result.exists():
            _remove_unused(entry.parent)
            try:
                _lay_out(run.root, scratch, inputs)
                run_setup(run, client, image, scratch, mounts, list(inputs), progress)
                scratch.rename(result)
            finally:
                remove_folder(scratch)
    # The step may have left a link in place of a folder, and a mount would follow it.
    tree = Tree(str(result))
    filled = {folder: result / folder for folder in run.policy.environment.shadow if is_folder(tree, folder)}
    if not filled:
        progress("The set-up step made none of the folders in `environment.shadow`, so nothing of it is kept")
    return filled


def _key(run: Run, system: list[str], mounts: Sequence[Mount], inputs: Mapping[str, Input]) -> str:
    wanted, owner = run.policy.environment, run.root.stat()
    recipe = (
        (system, owner.st_uid, owner.st_gid, mounts),
        (wanted.setup.run, [rule.host for rule in wanted.setup.network], wanted.shadow, wanted.variables),
        [secret for secret in run.policy.secrets if "setup" in secret.to],
        [(path, file.executable, hashlib.sha256(file.content).digest()) for path, file in inputs.items()],
    )
    return hashlib.sha256(ascii(recipe).encode()).hexdigest()


def _lay_out(workspace: Path, scratch: Path, inputs: Mapping[str, Input]) -> None:
    remove_folder(scratch)
    scratch.mkdir()
    for path, file in inputs.items():
        copy = scratch / path
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.content)
        copy.chmod(0o755 if file.executable else 0o644)
    for copy in (scratch, *scratch.rglob("*")):
        give_to_owner(workspace, copy)


def _remove_unused(entries: Path) -> None:
    from executor.sandbox.image.build import KEEP_SECONDS, superseded

    last_used = {entry.name: int(entry.stat().st_mtime) for entry in entries.iterdir()}
    for name in superseded(last_used, time.time() - KEEP_SECONDS):
        remove_folder(entries / name)
