"""Checks a machine by using it: a real container is started, and a real server is asked."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from docker import APIClient
from msgspec import Struct
from msgspec.structs import replace

from executor.environment import blueprint_for, image_for
from executor.errors import ExecutorError, ModelError, SandboxError
from executor.models.ollama import OllamaModel
from executor.models.provision.address import is_loopback, ollama_url, without_login
from executor.models.provision.catalog import has_model, is_running, refuse_cloud_name
from executor.models.provision.server import installed_program, running_server
from executor.policy import Policy
from executor.sandbox.engine import connect, engine_errors
from executor.sandbox.types import Blueprint, Command, Unattended
from executor.settings import Settings
from executor.workspace.slots import throwaway_container
from executor.workspace.volume import Volume

_PROBE_SECONDS = 30


class Diagnosis(Struct, frozen=True):
    name: str
    passed: bool | None
    """None if it was not made."""
    detail: str
    """What was found; for a failure, the remedy too."""


def examine(settings: Settings, policy: Policy) -> Iterator[Diagnosis]:
    yield from _in_order(["engine", "image", "workspace", "limits", "exec gate"], _sandbox(settings, policy))
    yield from _in_order(["ollama", "model"], _model(settings))


def _in_order(names: list[str], findings: Iterator[tuple[bool | None, str]]) -> Iterator[Diagnosis]:
    """An error fails the check that was under way, and those after it cannot be made."""
    remaining = list(names)
    try:
        for passed, detail in findings:
            yield Diagnosis(remaining.pop(0), passed, detail)
    except (ExecutorError, OSError) as error:
        failed = remaining.pop(0) if remaining else names[-1]
        yield Diagnosis(failed, False, str(error))
        yield from (Diagnosis(name, None, f"It depends on `{failed}`.") for name in remaining)


def _sandbox(settings: Settings, policy: Policy) -> Iterator[tuple[bool | None, str]]:
    with connect() as client:
        with engine_errors("ask the engine about itself"):
            engine = client.info()
        if engine["OSType"] != "linux":
            raise SandboxError("The engine runs Windows containers. Switch it to Linux containers.")
        yield True, f"version {engine['ServerVersion']}, Linux {engine['KernelVersion']}"
        image = image_for(policy, client)
        yield True, image.tag

        settings.state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=settings.state_dir) as folder:
            blueprint = blueprint_for(policy, image, Path(folder), settings.state_dir, "doctor")
            with throwaway_container(client, replace(blueprint, exec_gate=False), {}) as (_, container):
                yield _probe_workspace(Volume(container))
                yield judge_limits(container.limits)
            yield _probe_gate(client, blueprint)


def _probe_workspace(volume: Volume) -> tuple[bool, str]:
    volume.verify({}, 0o755, ())
    volume.watch()
    volume.container.run(Command(": > probe", _PROBE_SECONDS, 1024), Unattended(allows=False))
    if [change.path for report in volume.collect(False, False) for change in report] != ["probe"]:
        return False, "A file written in the sandbox's volume was not found. Check the engine's free space."
    return True, "changes in the sandbox's copy reach the host"


def judge_limits(in_force: Mapping[str, float | None]) -> tuple[bool, str]:
    """From what the container's own cgroup says, since an engine may accept a limit and ignore it."""
    memory, cpus, processes = in_force["memory"], in_force["cpus"], in_force["processes"]
    if memory and cpus and processes:
        return True, f"{memory / 2**20:g} MiB of memory, {cpus:g} CPUs, {processes} processes"
    missing = ", ".join(name for name, limit in in_force.items() if not limit)
    return False, (
        f"The container has no limit on {missing}. A rootless engine needs cgroup v2, "
        "and `Delegate=cpu memory pids` in systemd's user@.service."
    )


def _probe_gate(client: APIClient, blueprint: Blueprint) -> tuple[bool | None, str]:
    if not blueprint.exec_gate:
        return None, "The policy switches it off."
    with throwaway_container(client, blueprint, {}) as (_, container):
        finished = container.run(Command("/usr/bin/true", _PROBE_SECONDS, 1024), Unattended(allows=False))
    if finished.exit_code == 0:
        return False, "A refused program ran. Use Linux 5.5 or later under runc or crun."
    return True, "a refused program did not start"


def _model(settings: Settings) -> Iterator[tuple[bool | None, str]]:
    if settings.openai_url:
        yield None, f"Not used: the model is served at {without_login(settings.openai_url)}."
        yield None, "Try it with `executor run`."
        return
    wanted, folder = ollama_url(settings.ollama_host), settings.cache_dir / "ollama"
    program = installed_program(folder)
    if is_loopback(wanted) and not program and not is_running(wanted):
        raise ModelError(
            "It is neither running nor installed. Install it, or let the first `executor run` fetch it."
        )
    with running_server(wanted, folder, lambda message: None) as url:
        present = has_model(url, settings.model)
        yield (
            True,
            f"running at {without_login(url)}" if url == wanted else f"{program} starts when it is needed",
        )
        refuse_cloud_name(settings)
        if not present:
            raise ModelError(
                f"{settings.model} is not here. The first `executor run` fetches it, or choose with -m."
            )
        info = OllamaModel(url, settings.model, settings.context_tokens, settings.allow_cloud).info
        calls = "calls tools natively" if info.native_calls else "is told of tools in its prompt"
        yield True, f"{info.name} {calls}, with a context of {info.context_tokens:,} tokens"
