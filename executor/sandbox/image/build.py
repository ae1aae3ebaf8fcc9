"""Builds the layers that are missing, one build at a time, and removes superseded images."""

import time
from collections.abc import Sequence
from contextlib import suppress

from docker import APIClient
from docker.errors import APIError, DockerException
from requests import RequestException

from executor.basics import load_basics
from executor.errors import SandboxError
from executor.locks import exclusive
from executor.sandbox.image.base import default_base
from executor.sandbox.image.layer import CONTAINER_PREFIX, build_layer
from executor.sandbox.image.plan import Image, Layer, Progress, find_image, inspect_image

# Other policies and other installed versions have images of their own, and a run may be about to use one.
KEEP_NEWEST = 5
KEEP_SECONDS = 24 * 3600
# Saving a layer on a slow disk takes longer than the client's usual minute.
_ENGINE_SECONDS = 1800


def build_layers(client: APIClient, base: Image | None, layers: Sequence[Layer], progress: Progress) -> Image:
    lock = load_basics().cache_dir / "image.lock"
    usual_timeout, client.timeout = client.timeout, _ENGINE_SECONDS
    try:
        with exclusive(lock, lambda: progress("Waiting for another build of the sandbox image")):
            image = _build(client, base, layers, progress)
            remove_superseded(client, keep=[layer.tag for layer in layers])
            return image
    except (DockerException, RequestException) as error:
        raise SandboxError(
            f"Docker failed while building the sandbox image: {error}. "
            "Check its free space (`docker system df`), then run `executor image build`."
        ) from error
    finally:
        client.timeout = usual_timeout


def _build(client: APIClient, base: Image | None, layers: Sequence[Layer], progress: Progress) -> Image:
    *lower, top = layers
    if image := find_image(client, top.tag):
        return image
    if lower:
        parent = _build(client, base, lower, progress).tag
    else:
        progress("Building the sandbox image. This happens once and takes a few minutes")
        parent = base.digest if base else default_base(client, progress)
    build_layer(client, parent, top, progress)
    return inspect_image(client, top.tag)


def remove_superseded(client: APIClient, keep: Sequence[str]) -> None:
    """Remove old layers, and the containers of builds that were killed. The engine refuses those in use."""
    cutoff = time.time() - KEEP_SECONDS
    for container in client.containers(all=True, filters={"name": f"^/?{CONTAINER_PREFIX}"}):
        if container["Created"] < cutoff:
            with suppress(APIError):
                client.remove_container(container["Id"], v=True)
    for repository in ("executor-sandbox", "executor-toolchains", "executor-packages", "executor-tools"):
        created = {
            tag.rpartition("/")[2]: image["Created"]
            for image in client.images(repository)
            for tag in image["RepoTags"] or ()
            if f"/{repository}:" in f"/{tag}"  # Podman puts a registry's name in front
        }
        for tag in superseded(created, cutoff):
            if tag not in keep:
                with suppress(APIError):
                    client.remove_image(tag)


def superseded(created: dict[str, int], cutoff: float) -> list[str]:
    newest_first = sorted(created, key=created.__getitem__, reverse=True)
    return [tag for tag in newest_first[KEEP_NEWEST:] if created[tag] < cutoff]
