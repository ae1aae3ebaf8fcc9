"""Runs the policy's set-up step, in a container and on a copy of the workspace that are its own."""

import re
import time
from collections.abc import Sequence
from pathlib import Path

from docker import APIClient
from msgspec import Struct
from msgspec.structs import replace

from executor import progress
from executor.checkpoints.writer import DRAFT_PREFIX
from executor.environment.gateway import SetupGateway
from executor.environment.indexes import PackageIndex
from executor.environment.variables import search_path
from executor.errors import SetupError
from executor.network.gateway import ConnectionLog
from executor.paths import WORKSPACE, parent, repository_of, upwards
from executor.policy import Policy
from executor.sandbox.container import Container
from executor.sandbox.image import Image
from executor.sandbox.live import LiveOutput
from executor.sandbox.output import Outcome, outcome_of, present
from executor.sandbox.types import Blueprint, Command, Unattended
from executor.sandbox.volumes import opened, save_archive
from executor.secrets import Secrets
from executor.transcript.events import CallFinished, ContainerStarted
from executor.workspace import Workspace
from executor.workspace.copy import Copy
from executor.workspace.slots import throwaway_container

SETUP_SECONDS = 3600  # Compiling a dependency can take many minutes; a hung download must still end.
_LISTED = 10
# On the volume, since /tmp is memory and downloads are large.
_DOWNLOADS = dict.fromkeys(
    ("XDG_CACHE_HOME", "XDG_DATA_HOME", "NPM_CONFIG_CACHE"), f"{WORKSPACE}/{DRAFT_PREFIX}-downloads"
)


class SetupStep(Struct):
    client: APIClient
    policy: Policy
    image: Image
    blueprint: Blueprint
    secrets: Secrets
    log: ConnectionLog
    indexes: list[PackageIndex]
    number: int
    denied: list[str] = []
    """The hosts that were refused, since an installer reports only that its proxy said no."""

    def note_denied(self, what: str) -> None:
        if len(self.denied) < _LISTED and (what := self.secrets.mask(what)) not in self.denied:
            self.denied.append(what)

    def run(self, workspace: Workspace, result: Path) -> list[str]:
        """Leave an archive in `result` of each path that it made, and return those. Raises if a
        command fails."""
        wanted = self.policy.environment
        gateway = SetupGateway(
            self.policy, self.log, [host for index in self.indexes for host in index.hosts]
        )
        env = search_path(_DOWNLOADS | wanted.variables, self.image, wanted.shadow) | gateway.env
        env |= {name: value for index in self.indexes for name, value in index.variables.items()}
        env |= self.secrets.env_for("setup")
        # The step is the policy's own, and an installer starts whatever its packages need.
        with (
            throwaway_container(self.client, replace(self.blueprint, exec_gate=False), env) as (
                slot,
                container,
            ),
            workspace.scratch_copy(slot) as copy,
        ):
            self.log.record(
                ContainerStarted("setup", container.id, self.image.tag, self.image.digest, container.settings)
            )
            gateway.attach(container.channel)
            copy.attach(container, wanted.shadow)
            gateway.probing = True
            for index in self.indexes:
                progress.step("Finding your package index")
                self._run(container, f'cd "$(mktemp -d)"; {index.probe}', env)
            gateway.probing = False
            copy.bring_in(only=lambda path: set(wanted.shadow).isdisjoint(upwards(path)))
            self._run_commands(container, env)
            made: list[str] = []
            with opened(
                self.client, container.volume, self.image.digest, self.blueprint.run_id
            ) as container_id:
                for path in (*wanted.shadow, *self._other_products(copy)):
                    if save_archive(
                        self.client, container_id, path, result / f"{len(made)}.tar", path in wanted.shadow
                    ):
                        made.append(path)
            return made

    def _other_products(self, copy: Copy) -> list[str]:
        """Such as a version file or a compiled module, which the project does not run without."""
        copy.collect(in_full=True)
        return [
            path
            for path, report in sorted(copy.unsettled.items())
            if report.mode and not copy.base(path) and (not parent(path) or copy.base(parent(path)))
            if not (repository_of(path) or DRAFT_PREFIX in path or self.policy.files.access(path) == "hidden")
        ]

    def _run(self, container: Container, script: str, env: dict[str, str]) -> Outcome:
        limits = self.policy.limits
        live = LiveOutput(
            self.secrets, lambda text: progress.detail(f"Setting up: {text.strip().rpartition(chr(10))[2]}")
        )
        finished = container.run(
            Command(script, SETUP_SECONDS, limits.output_bytes, env, live=live), Unattended(allows=True)
        )
        if finished.stopped == "interrupt":
            raise KeyboardInterrupt
        return outcome_of(finished, limits.memory, SETUP_SECONDS)

    def _run_commands(self, container: Container, env: dict[str, str]) -> None:
        started, wanted = time.perf_counter(), self.policy.environment
        for script in setup_commands(wanted.setup.run, wanted.shadow):
            progress.step(f"Setting up: {self.secrets.mask(script)}")
            # With +h, bash finds `python` in a virtual environment that the same script has just made.
            outcome = self._run(container, f"set -e +h\n{script}", env)
            output, truncated = present(outcome, self.secrets, self.policy.limits.output_bytes)
            if not outcome.ok:
                break
        seconds, denied = time.perf_counter() - started, list(self.denied)
        self.log.record(
            CallFinished(
                self.number,
                outcome.ok,
                output,
                outcome.exit_code,
                denied,
                [],
                outcome.timed_out,
                truncated,
                seconds,
            )
        )
        if not outcome.ok:
            remedy = (
                "List a host that it needs under `environment.setup.network`."
                if denied
                else "Correct the manifest or the policy's `environment`; "
                "a missing compiler or library goes under `packages`."
            )
            cause = "\n".join([output.rstrip(), *denied])
            raise SetupError(
                f"The set-up step failed at `{self.secrets.mask(script)}`:\n{cause}\n{remedy}", script
            )


def setup_commands(commands: Sequence[str], shadow: Sequence[str]) -> list[str]:
    """A bare `pip install` gets a virtual environment, since nothing installed elsewhere would be kept."""
    script = "\n".join(commands)
    makes_own = re.search(r"(-m|uv) venv\b|virtualenv|uv sync", script)
    bare_pip = ".venv" in shadow and re.search(r"\bpip3? ", script) and not makes_own
    return ["python3 -m venv .venv", *commands] if bare_pip else list(commands)
