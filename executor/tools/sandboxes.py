"""A run's sandboxes, one for each role, kept in step with the workspace's file rules."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from executor.policy.files import is_state
from executor.sandbox.container import Container
from executor.sandbox.leftovers import sweep
from executor.sandbox.sandbox import Sandbox
from executor.sandbox.types import Blueprint, Mount
from executor.tools.base import Role
from executor.tools.network import Gateway
from executor.transcript.events import ContainerStarted

if TYPE_CHECKING:
    from pathlib import Path

    from docker import APIClient

    from executor.policy import Policy
    from executor.sandbox.image import Image
    from executor.tools.environment import Environment
    from executor.tools.run import Run


def blueprint_for(
    policy: Policy, image: Image, root: str, mounts: Sequence[Mount], run_id: str, state_dir: Path
) -> Blueprint:
    limits = policy.limits
    return Blueprint(
        image=image.digest,
        workspace=root,
        state_dir=str(state_dir),
        mounts=tuple(mounts),
        memory=limits.memory,
        cpus=limits.cpus,
        processes=limits.processes,
        tmp=limits.tmp,
        exec_gate=policy.exec_gate,
        labels={"executor.run": run_id},
    )


class Sandboxes:
    def __init__(self, run: Run, client: APIClient, environment: Environment) -> None:
        self.open_state: Callable[[str], bool] = is_state
        """Which state files Terraform's container has uncovered."""
        self._run = run
        self._client = client
        self._environment = environment
        self._open: dict[Role, Sandbox] = {}
        self._gateways: dict[Role, Gateway] = {}
        self._file_mounts: dict[bool, list[Mount]] = {}
        """By whether they are Terraform's, which alone may write its state."""

    def __getitem__(self, role: Role) -> Sandbox:
        if role not in self._open:
            self._gateways[role] = Gateway(self._run, role)
            self._open[role] = Sandbox(lambda: self._start(role))
        return self._open[role]

    def start_shell(self) -> None:
        self._plan_mounts(trusted=False)
        self["bash"].start_soon(then=lambda: sweep(self._client))

    def env(self, role: Role) -> dict[str, str]:
        variables = self._environment.variables(role)
        return {**variables, **self._gateways[role].env, **self._run.secrets.env_for(role)}

    def make_ready(self, role: Role, call: int) -> None:
        """Take in the user's own edits, and have a container running whose mounts fit the files."""
        self.refresh(role == "terraform", call)
        while self[role].ensure_running():
            self.refresh(role == "terraform", call)

    def refresh(self, trusted: bool, call: int) -> None:
        workspace = self._run.workspace
        if workspace.before_call(call, trusted, self.open_state) or trusted not in self._file_mounts:
            for role, sandbox in self._open.items():
                if (role == "terraform") == trusted:
                    sandbox.retire("a protected file appeared or was replaced")
            self._plan_mounts(trusted)

    def _plan_mounts(self, trusted: bool) -> None:
        self._file_mounts[trusted] = self._run.workspace.mounts(trusted, self.open_state)
        for text in self._run.workspace.hidden_settings():
            self._run.secrets.add_settings(text)

    def busy(self) -> list[Container]:
        containers = [sandbox.container for sandbox in list(self._open.values())]
        return [container for container in containers if container and container.busy]

    def has_jobs(self) -> bool:
        """Whether anything runs between calls. The operator's tools are held still then."""
        shell = self["bash"].container
        return bool(shell and shell.busy)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Hold still whatever runs now, so that it cannot touch the workspace."""
        with ExitStack() as stack:
            for container in self.busy():
                stack.enter_context(container.frozen())
            yield

    def on_exposed(self, path: str) -> None:
        for container in self.busy():
            container.kill(f"the protected file {path} was replaced on the host while a command ran")

    def close(self) -> None:
        with ExitStack() as stack:
            for sandbox in self._open.values():
                stack.callback(sandbox.close)

    def _start(self, role: Role) -> Container:
        run, image = self._run, self._environment.image
        mounts = [*self._file_mounts[role == "terraform"], *self._environment.mounts(role)]
        blueprint = blueprint_for(run.policy, image, str(run.root), mounts, run.id, run.state_dir)
        container = Container(self._client, blueprint, self.env(role))
        try:
            settings = container.settings | {"LimitsInForce": container.limits}
            run.record(ContainerStarted(role, container.id, image.tag, image.digest, settings))
            self._gateways[role].attach(container.channel)
        except BaseException:
            container.close()
            raise
        return container
