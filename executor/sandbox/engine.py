"""The connection to the Docker or Podman engine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import docker
from docker import APIClient
from docker.errors import APIError, DockerException

from executor.errors import SandboxError

_USUAL_SOCKETS = ("/var/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock")


@contextmanager
def engine_errors(doing: str) -> Iterator[None]:
    """Turn the client's errors into one that says what failed and what to try."""
    try:
        yield
    except APIError as error:
        raise SandboxError(f"Cannot {doing}: {error.explanation}. `executor doctor` may say more.") from error
    except (DockerException, OSError) as error:
        remedy = (
            "Add your user to the `docker` group, or use rootless Docker"
            if "Permission denied" in str(error)
            else "Start Docker, or choose an engine with DOCKER_HOST or `docker context use`"
        )
        raise SandboxError(f"Cannot {doing}: the engine does not answer ({error}). {remedy}.") from error


def connect() -> APIClient:
    """The engine that DOCKER_HOST or the current Docker context names."""
    with engine_errors("reach Docker"):
        client = docker.from_env().api
    if not client.base_url.startswith(("http+docker://localhost", "http://")):
        raise SandboxError(
            f"The engine at {client.base_url} is reached over SSH or TLS, which executor cannot use. "
            "Choose a local one with DOCKER_HOST or `docker context use`."
        )
    return client


def engine_sockets(client: APIClient) -> list[str]:
    """Sockets that would give a container the run of the host."""
    in_use = getattr(client.get_adapter(client.base_url), "socket_path", None)
    return [path for path in (in_use, *_USUAL_SOCKETS) if path and os.path.exists(path)]
