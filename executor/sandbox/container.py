"""One container, from its creation to its removal."""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import msgspec
from docker import APIClient
from docker.errors import APIError
from msgspec.structs import replace

from executor.errors import SandboxError
from executor.launch import Launch, Program
from executor.paths import WORKSPACE
from executor.sandbox.channel import Channel, Fields, RunnerError
from executor.sandbox.engine import engine_errors
from executor.sandbox.hardening import container_settings, hosts_mount
from executor.sandbox.job import Job
from executor.sandbox.leftovers import janitor
from executor.sandbox.plain import plain_words
from executor.sandbox.shortcut import Shortcut
from executor.sandbox.types import Blueprint, Command, ContainerLost, Finished, Supervisor

_REMOVAL_SECONDS = 30
_ENDING_SECONDS = 3
_CANNOT_EXECUTE = 126


class _Located(msgspec.Struct):
    path: str
    program: Program
    lasting: bool


class Container:
    def __init__(
        self,
        client: APIClient,
        blueprint: Blueprint,
        env: Mapping[str, str] | None = None,
        connect: Callable[[socket.socket, socket.socket | None], Channel] = Channel,
    ) -> None:
        """Start it. `env` is what its first command is expected to have."""
        self._connect = connect
        self._client, self.volume = client, blueprint.volume
        self._jobs: dict[int, Job] = {}
        self._gated = blueprint.exec_gate
        self._found: dict[tuple[str, str | None], _Located] = {}
        self.changed = False
        """Set when the runner has seen a change in /workspace."""
        self._grace_seconds = 0.0
        self.id = f"executor-{os.urandom(6).hex()}"
        scratch = Path(blueprint.state_dir, "starting", self.id)
        with janitor("executor.sandbox.leftovers", scratch), ExitStack() as on_failure:
            on_failure.callback(self._remove)
            self._start(blueprint, scratch)
            on_failure.callback(self.close)
            self._greet(blueprint, env or {})
            on_failure.pop_all()

    def _start(self, blueprint: Blueprint, scratch: Path) -> None:
        with engine_errors("start the container"), closing(Shortcut(scratch)) as shortcut:
            shared = (*blueprint.mounts, hosts_mount(blueprint.state_dir), shortcut.mount)
            try:
                self._create(replace(blueprint, mounts=shared))
            except APIError:  # The engine does not share the state folder, which only makes it slower.
                self._create(blueprint)
            streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            # Kept, because collecting it closes the socket inside.
            self._attachment: Any = self._client.attach_socket(self.id, params=streams)
            self._client.start(self.id)
            self.channel = self._connect(self._attachment._sock, shortcut.accept(self._attachment._sock))
        self.channel.on("started", lambda id, fields, body: self._jobs[id].on_started(fields, body))
        self.channel.on("launch", lambda id, fields, body: self._jobs[id].on_launch(fields, body))
        self.channel.on("output", lambda id, fields, body: self._jobs[id].on_output(fields, body))
        self.channel.on("exit", lambda id, fields, body: self._jobs.pop(id).on_exit(fields, body))
        self.channel.on("request", self._route_request)
        self.channel.on("changed", lambda id, fields, body: setattr(self, "changed", True))

    def _create(self, blueprint: Blueprint) -> None:
        self.settings = container_settings(blueprint, self._client.info())
        create: Any = self._client.create_container_from_config
        self.id = create(self.settings, self.id)["Id"]

    def _greet(self, blueprint: Blueprint, env: Mapping[str, str]) -> None:
        try:
            greeting, _ = self.channel.request("hello", gate=blueprint.exec_gate, env=env)
        except RunnerError as error:
            raise SandboxError(
                f"The kernel refuses the exec gate ({error.strerror}). Use Linux 5.5 or later under runc or "
                "crun, or set `exec_gate: false` in the policy to judge commands only before they run."
            ) from error
        except ContainerLost as error:
            raise SandboxError(f"{error} It had only just started; run `executor doctor`.") from error
        self.limits: dict[str, float | None] = greeting["limits"]
        """As its own cgroup has them, whatever was asked for. None where there is no limit."""

    def _route_request(self, client: int, fields: Fields, request: bytes) -> None:
        if job := self._jobs.get(fields["job"]):
            job.on_request(client, request)
        else:
            self.channel.send("response", client, {})

    @property
    def busy(self) -> bool:
        """Whether any command runs in it, background jobs included."""
        return bool(self._jobs) and not self.channel.lost

    def run(self, command: Command, supervisor: Supervisor) -> Finished:
        """Run a command. Unless it is a background job, none of its processes is left afterwards."""
        job = Job(self.channel, command, supervisor)
        self._grace_seconds = command.grace_seconds
        try:
            plain = None
            if self._gated and (argv := plain_words(command)) and (found := self._which(argv[0], command)):
                launch = Launch(2 * job.id + 1, None, WORKSPACE, (replace(found.program, argv=tuple(argv)),))
                if (allowed := supervisor.screen(launch)) is False:
                    return Finished(_CANNOT_EXECUTE)
                if allowed:
                    plain = {
                        "path": found.path,
                        "argv": argv,
                        "launch": launch.id,
                        "file": found.program.path,
                    }
            self.adopt(job)
            return job.run(plain)
        except ContainerLost:
            self.close()  # Nothing of the command may still be writing when the caller looks at its work.
            raise

    def _which(self, name: str, command: Command) -> _Located | None:
        key = name, command.env.get("PATH")
        if key in self._found:
            return self._found[key]
        reply, _ = self.channel.request("which", name=name, PATH=key[1])
        found = msgspec.convert(reply, _Located) if reply.get("program") else None
        if found and found.lasting:
            self._found[key] = found
        return found

    def adopt(self, job: Job) -> None:
        """Route this job's frames to it until it exits."""
        self._jobs[job.id] = job

    def interrupt(self) -> None:
        """Stop the command that is being waited for, from any thread."""
        for job in list(self._jobs.values()):
            if job.attended:
                job.stop("interrupt")

    def end_jobs(self) -> None:
        """Return once no command runs in it, or after a few seconds."""
        for job in list(self._jobs.values()):
            job.stop("interrupt")
        deadline = time.monotonic() + _ENDING_SECONDS
        while self.busy and time.monotonic() < deadline:
            time.sleep(0.002)

    def _remove(self) -> None:
        with suppress(OSError):
            self._client.remove_container(self.id, v=True, force=True)

    def close(self) -> None:
        """Return once it is removed, or once the engine has stopped answering."""
        self.channel.close("it was closed")
        if not (self._jobs and self._grace_seconds):  # Such a command gets its interrupt instead.
            self._remove()
        with suppress(OSError):
            self._client.wait(
                self.id, timeout=int(self._grace_seconds) + _REMOVAL_SECONDS, condition="removed"
            )
        self.channel.join()
        self._attachment._response.close()
