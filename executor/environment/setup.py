"""Runs the policy's set-up step in a container of its own, and records it as call 0."""

import re
import stat
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from docker import APIClient
from msgspec import Struct
from msgspec.structs import replace

from executor.checkpoints.entry import chunks_of
from executor.environment.inputs import InputFile
from executor.environment.variables import search_path
from executor.errors import SandboxError
from executor.network.gateway import ConnectionLog, Gateway
from executor.paths import parent, upwards
from executor.policy import Policy
from executor.sandbox.container import Container
from executor.sandbox.image import Image, Progress
from executor.sandbox.output import outcome_of, present
from executor.sandbox.types import Blueprint, Command, Unattended
from executor.sandbox.volumes import opened, save_folder
from executor.secrets import Secrets
from executor.text import one_line
from executor.transcript.events import CallFinished, CallRequested, ContainerStarted
from executor.workspace.slots import throwaway_copy

SETUP_SECONDS = 3600  # Compiling a dependency can take many minutes; a hung download must still end.
_LISTED = 10


class SetupStep(Struct):
    client: APIClient
    policy: Policy
    image: Image
    blueprint: Blueprint
    secrets: Secrets
    log: ConnectionLog
    number: int = 0
    denied: list[str] = []
    """The hosts that were refused, since an installer reports only that its proxy said no."""

    def note_denied(self, what: str) -> None:
        if len(self.denied) < _LISTED and (what := self.secrets.mask(what)) not in self.denied:
            self.denied.append(what)

    def run(self, inputs: Mapping[str, InputFile], result: Path, progress: Progress) -> None:
        """Leave an archive of each shadowed folder in `result`. Raises unless every command succeeds."""
        wanted, record, self.log.call = self.policy.environment, self.log.record, self
        commands, gateway = (
            setup_commands(wanted.setup.run, wanted.shadow),
            Gateway(self.policy, self.log, "setup"),
        )
        env = (
            search_path(wanted.variables, self.image, wanted.shadow)
            | gateway.env
            | self.secrets.env_for("setup")
        )
        arguments = {"command": self.secrets.mask("\n".join(commands))}
        record(CallRequested(0, "setup", arguments, "allow", "The policy's set-up step.", None, None))
        # The step is the policy's own, and an installer starts whatever its packages need.
        with throwaway_copy(self.client, replace(self.blueprint, exec_gate=False), env) as volume:
            container = volume.container
            record(
                ContainerStarted("setup", container.id, self.image.tag, self.image.digest, container.settings)
            )
            gateway.attach(container.channel)
            for folder in sorted({folder for path in inputs for folder in upwards(parent(path))} - {""}):
                volume.put(folder, stat.S_IFDIR | 0o755)
            for path, file in inputs.items():
                pieces = chunks_of(file.content)
                volume.put(path, stat.S_IFREG | (0o755 if file.executable else 0o644), time.time_ns(), pieces)
            volume.flush()
            self._run_commands(container, commands, env, list(inputs), progress)
            with opened(
                self.client, container.volume, self.image.digest, self.blueprint.run_id
            ) as container_id:
                for number, folder in enumerate(wanted.shadow):
                    save_folder(self.client, container_id, folder, result / f"{number}.tar")

    def _run_commands(
        self,
        container: Container,
        commands: list[str],
        env: dict[str, str],
        inputs: list[str],
        progress: Progress,
    ) -> None:
        started, limits, mask = time.perf_counter(), self.policy.limits, self.secrets.mask
        for script in commands:
            progress(f"Setting up: {one_line(mask(script))}")
            # With +h, bash finds `python` in a virtual environment that the same script has just made.
            command = Command(f"set -e +h\n{script}", SETUP_SECONDS, limits.output_bytes, env)
            outcome = outcome_of(
                container.run(command, Unattended(allows=True)), limits.memory, SETUP_SECONDS
            )
            output, truncated = present(outcome, self.secrets, limits.output_bytes)
            if not outcome.ok:
                break
        seconds, denied = time.perf_counter() - started, list(self.denied)
        self.log.record(
            CallFinished(
                0, outcome.ok, output, outcome.exit_code, denied, [], outcome.timed_out, truncated, seconds
            )
        )
        if not outcome.ok:
            seen = ", ".join(inputs[:_LISTED]) + ", ..." * (len(inputs) > _LISTED)
            cause = "\n".join([output.rstrip(), *denied])
            raise SandboxError(
                f"The set-up step failed at `{mask(script)}`:\n{cause}\n"
                "It reaches only the hosts in `environment.setup.network`, and sees only the files in "
                f"`environment.setup.inputs` ({mask(seen) or 'none'}). Add what it lacks."
            )


def setup_commands(commands: Sequence[str], shadow: Sequence[str]) -> list[str]:
    """A bare `pip install` gets a virtual environment, since nothing installed elsewhere would be kept."""
    script = "\n".join(commands)
    makes_own = re.search(r"(-m|uv) venv\b|virtualenv|uv sync", script)
    bare_pip = ".venv" in shadow and re.search(r"\bpip3? ", script) and not makes_own
    return ["python3 -m venv .venv", *commands] if bare_pip else list(commands)
