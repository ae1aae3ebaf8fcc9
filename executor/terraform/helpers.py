"""Short-lived containers that work for Terraform, and never see a configuration."""

from collections.abc import Mapping
from pathlib import Path

from docker import APIClient
from msgspec import Struct

from executor.network.gateway import ConnectionLog
from executor.policy import Policy
from executor.sandbox.container import Container
from executor.sandbox.types import Blueprint, Command, Finished, Unattended
from executor.transcript.events import ContainerStarted

_KEPT_BYTES = 4 << 20


class Helpers(Struct):
    client: APIClient
    blueprint: Blueprint
    policy: Policy
    log: ConnectionLog
    root: Path

    def announce(self, role: str, container: Container) -> None:
        image = container.settings["Image"]
        self.log.record(ContainerStarted(role, container.id, image, image, container.settings))


def put(container: Container, path: str, content: bytes) -> None:
    container.channel.request("write", content, path=path, seen=None, loaded=None)


def run(container: Container, script: str, seconds: float, env: Mapping[str, str] | None = None) -> Finished:
    finished = container.run(Command(script, seconds, _KEPT_BYTES, env or {}), Unattended(allows=True))
    if finished.stopped == "interrupt":
        raise KeyboardInterrupt
    return finished
