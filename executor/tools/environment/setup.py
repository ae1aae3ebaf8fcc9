"""Runs the policy's set-up step in a container of its own, and records it as call 0."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from executor.errors import SandboxError
from executor.launch import Launch
from executor.sandbox.container import Container
from executor.sandbox.egress.link import Link
from executor.sandbox.egress.target import Refused, Target
from executor.sandbox.image import Image, Progress
from executor.sandbox.types import WORKSPACE, Command, Mount
from executor.text import one_line
from executor.tools.bash import outcome_of
from executor.tools.environment.shadows import search_path
from executor.tools.network import Gateway
from executor.tools.output import present
from executor.tools.sandboxes import blueprint_for
from executor.transcript.events import CallFinished, CallRequested, ContainerStarted

if TYPE_CHECKING:
    from docker import APIClient

    from executor.tools.run import Run

SETUP_SECONDS = 3600  # Compiling a dependency can take many minutes; a hung download must still end.
_LISTED = 10


class _Unjudged:
    """The step is the policy's own, and an installer starts whatever its packages need."""

    def screen(self, launch: Launch) -> bool:
        return True

    def decide(self, launch: Launch, attended: bool) -> bool:
        return True

    def serve(self, request: bytes) -> bytes:
        return b""


class _SetupGateway(Gateway):
    """Remembers what it refused, since an installer reports only that its proxy said no."""

    def __init__(self, run: Run) -> None:
        super().__init__(run, "setup")
        self.refusals: dict[str, None] = {}

    def connect(self, target: Target, scheme: str) -> Link:
        try:
            return super().connect(target, scheme)
        except Refused as refusal:
            if len(self.refusals) < _LISTED:
                self.refusals[f"{target}: {refusal}"] = None
            raise


def run_setup(
    run: Run,
    client: APIClient,
    image: Image,
    scratch: Path,
    mounts: Sequence[Mount],
    inputs: Sequence[str],
    progress: Progress,
) -> None:
    """`scratch` stands in for the workspace. Raises unless every command succeeds."""
    wanted, mask = run.policy.environment, run.secrets.mask
    commands = setup_commands(wanted.setup.run, wanted.shadow)
    gateway = _SetupGateway(run)
    env = search_path(wanted.variables, image, wanted.shadow) | gateway.env | run.secrets.env_for("setup")
    mounts = [Mount(WORKSPACE, str(scratch), "write"), *mounts]
    blueprint = blueprint_for(run.policy, image, str(scratch), mounts, run.id, run.state_dir)
    blueprint = replace(blueprint, exec_gate=False)
    reason = "The policy's set-up step."
    run.record(CallRequested(0, "setup", {"command": mask("\n".join(commands))}, "allow", reason, None, None))
    started, output = time.perf_counter(), ""
    with closing(Container(client, blueprint, env)) as container:
        run.record(ContainerStarted("setup", container.id, image.tag, image.digest, container.settings))
        gateway.attach(container.channel)
        for script in commands:
            progress(f"Setting up: {one_line(mask(script))}")
            # With +h, bash finds `python` in a virtual environment that the same script has just made.
            command = Command(f"set -e +h\n{script}", SETUP_SECONDS, run.policy.limits.output_bytes, env)
            outcome = outcome_of(container.run(command, _Unjudged()), run.policy, SETUP_SECONDS)
            output, truncated = present(outcome, run.secrets, run.policy.limits.output_bytes)
            if not outcome.ok:
                break
    seconds, denied = time.perf_counter() - started, [mask(refusal) for refusal in list(gateway.refusals)]
    run.record(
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
