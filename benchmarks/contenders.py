"""executor and its peers behind one shape: open one on a folder, and get its `run` and `read` functions."""

import asyncio
import logging
import os
import subprocess
from contextlib import closing, contextmanager


@contextmanager
def executor(workspace, image, peers):
    from executor import Executor

    def checked(result):
        assert result.ok, result.output
        return result.output

    with Executor(workspace) as ex:
        yield (
            lambda command: checked(ex.call("bash", command=command)),
            lambda path: checked(ex.call("read_file", path=path)),
        )


@contextmanager
def swe_rex(workspace, image, peers):
    """Its one-shot `execute`, which is far quicker than its shell sessions."""
    from swerex.deployment.docker import DockerDeployment
    from swerex.runtime.abstract import Command, ReadFileRequest

    class Deployment(DockerDeployment):
        def _get_swerex_start_cmd(self, token):
            listen = ["--host", "127.0.0.1", "--port", str(self._config.port), "--auth-token", token]
            return ["python3", "-m", "swerex", *listen]

    logging.disable()
    # The host's network spares it the engine's port proxy.
    shared = ["--network=host", "-v", f"{peers}:/peers:ro", "-e", "PYTHONPATH=/peers"]
    deployment = Deployment(image=image, pull="never", docker_args=[*_docker_arguments(workspace), *shared])
    with closing(asyncio.new_event_loop()) as loop:
        wait = loop.run_until_complete
        wait(deployment.start())
        runtime = deployment.runtime
        try:
            yield (
                lambda command: wait(runtime.execute(Command(command=["bash", "-c", command]))).stdout,
                lambda path: wait(runtime.read_file(ReadFileRequest(path=f"/workspace/{path}"))).content,
            )
        finally:
            wait(deployment.stop())


@contextmanager
def mini_swe_agent(workspace, image, peers):
    os.environ["MSWEA_SILENT_STARTUP"] = "1"
    from minisweagent.environments.docker import DockerEnvironment

    arguments = ["--rm", "--network=none", *_docker_arguments(workspace)]
    environment = DockerEnvironment(image=image, cwd="/workspace", run_args=arguments)

    def run(command):
        return environment.execute({"command": command})["output"]

    try:
        yield run, lambda path: run(f"cat {path}")
    finally:
        _docker("rm", "-f", environment.container_id)
        environment.container_id = None


@contextmanager
def docker_exec(workspace, image, peers):
    name = _docker("run", "-d", "--network=none", *_docker_arguments(workspace), image, "sleep", "2h").strip()
    try:
        yield (
            lambda command: _docker("exec", name, "bash", "-c", command),
            lambda path: _docker("exec", name, "cat", path),
        )
    finally:
        _docker("rm", "-f", name)


def _docker_arguments(workspace):
    owner = f"{os.getuid()}:{os.getgid()}"
    return ["-v", f"{workspace}:/workspace", "-w", "/workspace", "-u", owner, "-e", "LC_CTYPE=C.UTF-8"]


def _docker(*arguments):
    return subprocess.run(["docker", *arguments], check=True, capture_output=True, text=True).stdout


CONTENDERS = {
    "executor": executor,
    "SWE-ReX": swe_rex,
    "mini-swe-agent": mini_swe_agent,
    "docker exec": docker_exec,
}
