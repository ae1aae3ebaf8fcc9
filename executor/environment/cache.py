"""The set-up step's results, kept under a hash of everything that it could see.

The step runs on a copy of its inputs, never on the workspace. So nothing else that an agent wrote can
shape the result, or run with the step's network allowance and secrets.
"""

import hashlib
import os
import shutil
import time
from collections.abc import Mapping
from pathlib import Path

from executor.environment.inputs import InputFile, read_inputs
from executor.environment.setup import SetupStep
from executor.locks import exclusive
from executor.sandbox.image import Progress


def set_up_once(step: SetupStep, root: Path, progress: Progress) -> dict[str, Path]:
    """For each shadowed folder that the step fills, the archive of its result. The host never unpacks one."""
    inputs = read_inputs(str(root), step.policy)
    entry = Path(step.blueprint.state_dir, "environments", _key(step, inputs))
    result, scratch = entry / "archives", entry / "scratch"
    entry.parent.mkdir(mode=0o700, exist_ok=True)
    with exclusive(entry / "lock", lambda: progress("Waiting for another run's set-up step")):
        os.utime(entry)
        if not result.exists():
            _remove_unused(entry.parent)
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            try:
                step.run(inputs, scratch, progress)
                scratch.rename(result)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    archives = {
        folder: result / f"{number}.tar" for number, folder in enumerate(step.policy.environment.shadow)
    }
    if not (filled := {folder: archive for folder, archive in archives.items() if archive.exists()}):
        progress("The set-up step made none of the folders in `environment.shadow`, so nothing of it is kept")
    return filled


def _key(step: SetupStep, inputs: Mapping[str, InputFile]) -> str:
    wanted, blueprint = step.policy.environment, step.blueprint
    # The top layer is the runner, whose upgrade is no reason to install everything again.
    system = step.client.inspect_image(blueprint.image)["RootFS"]["Layers"][:-1]  # type: ignore[no-untyped-call]
    recipe = (
        (system, blueprint.owner, blueprint.mounts),
        (wanted.setup.run, [rule.host for rule in wanted.setup.network], wanted.shadow, wanted.variables),
        [secret for secret in step.policy.secrets if "setup" in secret.to],
        [(path, file.executable, hashlib.sha256(file.content).digest()) for path, file in inputs.items()],
    )
    return hashlib.sha256(ascii(recipe).encode()).hexdigest()


def _remove_unused(entries: Path) -> None:
    from executor.sandbox.image.build import KEEP_SECONDS, superseded

    last_used = {entry.name: int(entry.stat().st_mtime) for entry in entries.iterdir()}
    for name in superseded(last_used, time.time() - KEEP_SECONDS):
        shutil.rmtree(entries / name, ignore_errors=True)
