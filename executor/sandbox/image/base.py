"""The image that the sandbox's layers go on."""

from docker import APIClient
from docker.errors import DockerException
from requests import RequestException

from executor.errors import SandboxError
from executor.sandbox.image.bootstrap import BOOTSTRAPPED, bootstrap_debian
from executor.sandbox.image.plan import Image, Progress, find_image

DEBIAN = "debian:12-slim"
PREBUILT = "executor-prebuilt:latest"
"""What compose.yaml builds. It has the tools already, so little is left to do on it."""


def default_base(client: APIClient, progress: Progress) -> str:
    for name in (PREBUILT, DEBIAN):
        if find_image(client, name):
            return name
    try:
        return _pull(client, DEBIAN, progress).tag
    except SandboxError as unreachable:
        progress(f"{DEBIAN} cannot be pulled, so the base comes from this machine's Debian mirror")
        try:
            if not find_image(client, BOOTSTRAPPED):
                bootstrap_debian(client, progress)
        except SandboxError as error:
            raise SandboxError(
                f"{unreachable}\nNor can it be bootstrapped: {error}\n"
                f"Give Docker a registry mirror, or run `docker save {DEBIAN} -o debian.tar` "
                "on another machine and `docker load -i debian.tar` on this one."
            ) from error
        return BOOTSTRAPPED


def pull_named_base(client: APIClient, name: str, progress: Progress) -> Image:
    try:
        return _pull(client, name, progress)
    except SandboxError as error:
        raise SandboxError(
            f"{error}\nCorrect the policy's `environment.base`, or load that image."
        ) from error


def _pull(client: APIClient, name: str, progress: Progress) -> Image:
    progress(f"Pulling {name}")
    try:
        faults = [event["error"] for event in client.pull(name, stream=True, decode=True) if "error" in event]
    except (DockerException, RequestException) as error:
        faults = [getattr(error, "explanation", None) or str(error)]
    if image := find_image(client, name):
        return image
    raise SandboxError(f"Cannot pull {name}: {' '.join(faults)}")
