"""A run's sandboxes, one for each role. The shell and the operator's tools work on the same copy."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

from docker import APIClient
from msgspec import structs

from executor import progress
from executor.environment import PreparedEnvironment
from executor.network.gateway import Gateway
from executor.network.ports import PublishedPorts
from executor.sandbox.container import Container
from executor.sandbox.engine import engine_errors
from executor.sandbox.leftovers import sweep
from executor.sandbox.sandbox import Sandbox
from executor.sandbox.types import Blueprint
from executor.sandbox.volumes import prepare_volume
from executor.tools.base import Role
from executor.tools.call import Call, Oversight
from executor.transcript.events import ContainerStarted
from executor.workspace import Workspace
from executor.workspace.copy import Copy

if TYPE_CHECKING:
    from executor.environment.dependencies import Dependencies

Starter = Callable[[Blueprint, Mapping[str, str]], Container]


class Sandboxes:
    def __init__(
        self,
        client: APIClient,
        environment: PreparedEnvironment,
        workspace: Workspace,
        oversight: Oversight,
        gateway: Callable[[Role], Gateway],
        dependencies: "Dependencies | None",
        starters: Mapping[Role, Starter],
    ) -> None:
        """`starters` are for the roles whose container is not the usual one."""
        self._starters = starters
        self._client, self._environment, self._workspace = client, environment, workspace
        self._oversight, self._gateway = oversight, gateway
        self._open: dict[Role, Sandbox] = {}
        self._copies: dict[Role, Copy] = {"bash": workspace.copy, "tools": workspace.copy}
        self._filled: tuple[Container, object] | None = None
        self._dependencies = dependencies
        self.ports = PublishedPorts(environment.policy.environment.ports)
        self["bash"].start_soon(then=lambda: sweep(client))

    def __getitem__(self, role: Role) -> Sandbox:
        if role not in self._open:
            gateway = self._gateway(role)
            self._open[role] = Sandbox(partial(self._start, role, gateway), partial(self._env, role, gateway))
        return self._open[role]

    def copy(self, role: Role) -> Copy:
        if role not in self._copies:
            self._copies[role] = self._workspace.another_copy(role)
        return self._copies[role]

    def bring_in(self, role: Role) -> tuple[Sandbox, Copy]:
        """Have the role's container running, on a copy that is in step with the user's folder."""
        copy = self.copy(role)
        keeper = self["bash" if role == "tools" else role].running()
        self._workspace.bring_in(copy)
        if copy is self._workspace.copy and self._filled != (keeper, self._environment.archives):
            self._environment.fill(self._client, copy)
            self._filled = keeper, self._environment.archives
        self[role].running()
        return self[role], copy

    def update_dependencies(self, call: Call, numbers: Iterator[int]) -> None:
        """Run the set-up step again if the manifests have changed, as a call within this one."""
        if not self._dependencies:
            return
        self._workspace.source.refresh()
        if self._dependencies.have_changed():
            step = Call(self._oversight, next(numbers), "setup", None)
            call.notes.append(self._dependencies.update(step.number, call.number, step.approved_once))
            progress.clear()

    def has_program(self, program: str) -> bool:
        """Whether the shell would find this name. A path counts as found."""
        if "/" in program:
            return True
        shell = self.bring_in("bash")[0]
        return bool(
            shell.running().channel.request("installed", name=program, PATH=shell.env().get("PATH"))[0][
                "found"
            ]
        )

    def _containers(self) -> list[Container]:
        return [container for sandbox in list(self._open.values()) if (container := sandbox.container)]

    def has_jobs(self) -> bool:
        return any(container.busy for container in self._containers())

    def interrupt(self) -> None:
        for container in self._containers():
            container.interrupt()

    def end_jobs(self) -> None:
        for container in self._containers():
            container.end_jobs()

    def close(self) -> None:
        self.ports.close()
        with ExitStack() as stack:
            for sandbox in self._open.values():
                stack.callback(sandbox.close)

    def _env(self, role: Role, gateway: Gateway) -> dict[str, str]:
        return {**self._environment.variables(role), **gateway.env, **self._oversight.secrets.env_for(role)}

    def _start(self, role: Role, gateway: Gateway) -> Container:
        copy, image = self.copy(role), self._environment.image
        blueprint = structs.replace(self._environment.blueprint, volume=copy.slot.volume)
        if role != "tools" and not copy.volume:
            with engine_errors("make a volume for the workspace"):
                prepare_volume(self._client, blueprint, copy.slot.labels)
        container = self._starters.get(role, partial(Container, self._client))(
            blueprint, self._env(role, gateway)
        )
        try:
            settings = container.settings | {"LimitsInForce": container.limits}
            self._oversight.record(ContainerStarted(role, container.id, image.tag, image.digest, settings))
            relay = gateway.attach(container.channel)
            if role == "bash":
                self.ports.relay = relay
            if role != "tools":
                copy.attach(container)
        except BaseException:
            container.close()
            raise
        return container
