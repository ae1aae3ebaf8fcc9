"""Which layers an image has, and whether the engine has them."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from executor.resources import SANDBOX_IMAGE

if TYPE_CHECKING:
    from docker import APIClient

Progress = Callable[[str], None]


class Image(Struct, frozen=True):
    tag: str
    digest: str
    search_path: str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    """Its PATH. The default is the engine's."""


class Layer(Struct, frozen=True):
    tag: str
    command: tuple[str, ...]
    """A script in sandbox-image/install, then its arguments."""
    files: dict[str, bytes]
    """What the script finds in /build."""


def inspect_image(client: APIClient, name: str) -> Image:
    facts = client.inspect_image(name)  # type: ignore[no-untyped-call]
    paths = [entry[5:] for entry in facts["Config"].get("Env") or () if entry.startswith("PATH=")]
    return Image(name, facts["Id"], *paths[-1:])


def find_image(client: APIClient, name: str) -> Image | None:
    from docker.errors import APIError

    try:
        return inspect_image(client, name)
    except APIError as error:
        if error.is_client_error():
            return None
        raise


def plan_layers(base: Image | None, packages: Sequence[str], toolchains: Sequence[str] = ()) -> list[Layer]:
    """The layers above the base, lowest first. No base means Debian, however it is obtained."""
    pins = ("install/debian-packages.txt", "install/conda-packages.txt", "install/conda_forge.py")
    layers = [plan_layer("executor-tools", base.digest if base else "", ("tools.sh",), *pins)]
    if packages:
        layers.append(
            plan_layer("executor-packages", layers[-1].tag, ("packages.sh", *sorted(set(packages))))
        )
    if toolchains:
        command = ("toolchains.sh", *sorted(set(toolchains)))
        layers.append(plan_layer("executor-toolchains", layers[-1].tag, command, "install/conda_forge.py"))
    layers.append(plan_layer("executor-sandbox", layers[-1].tag, ("runner.sh",), *_sources("runner", "bin")))
    return layers


def plan_layer(repository: str, parent: str, command: tuple[str, ...], *inputs: str) -> Layer:
    files = {}
    for name in sorted({"install/common.sh", f"install/{command[0]}", *inputs}):
        with open(os.path.join(SANDBOX_IMAGE, name), "rb") as file:
            files[name] = file.read()
    digest = hashlib.sha256(
        repr((parent, command, [(name, len(data)) for name, data in files.items()])).encode()
    )
    digest.update(b"".join(files.values()))
    return Layer(f"{repository}:{digest.hexdigest()[:16]}", command, files)


def _sources(*folders: str) -> Iterator[str]:
    for folder in folders:
        for path, subfolders, names in os.walk(SANDBOX_IMAGE / folder):
            subfolders[:] = [name for name in subfolders if not name.startswith((".", "__pycache__"))]
            relative = os.path.relpath(path, SANDBOX_IMAGE)
            yield from (f"{relative}/{name}" for name in names if not name.startswith("."))
