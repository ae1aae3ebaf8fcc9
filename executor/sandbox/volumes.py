"""The volumes that containers have at /workspace."""

import io
import os
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from docker import APIClient
from docker.errors import NotFound

from executor.paths import WORKSPACE
from executor.sandbox.hardening import LABEL, container_settings, volume_mount
from executor.sandbox.leftovers import janitor
from executor.sandbox.types import Blueprint


def prepare_volume(client: APIClient, blueprint: Blueprint, labels: dict[str, str]) -> None:
    """Have the volume there, with no container left on it from an earlier run."""
    with suppress(NotFound):
        client.inspect_volume(blueprint.volume)
        for container in client.containers(all=True, filters={"volume": blueprint.volume}):
            with suppress(OSError):
                client.remove_container(container["Id"], force=True)
            with suppress(NotFound):
                client.wait(container["Id"], condition="removed")
        return
    client.create_volume(blueprint.volume, labels=labels)
    if blueprint.owner == (0, 0) and not os.getuid():
        return
    # The engine makes it root's, and no process in a container may give a file away.
    top = tarfile.TarInfo(WORKSPACE[1:])
    top.type, top.mode = tarfile.DIRTYPE, 0o755
    top.uid, top.gid = map(int, container_settings(blueprint, client.info())["User"].split(":"))
    with opened(client, blueprint.volume, blueprint.image, blueprint.run_id) as container_id:
        client.put_archive(container_id, "/", top.tobuf() + bytes(1024))


@contextmanager
def opened(client: APIClient, volume: str, image: str, run_id: str) -> Iterator[str]:
    """A container that is never started, through which the engine reads and writes the volume."""
    name = f"executor-{os.urandom(6).hex()}"
    settings = {
        "Image": image,
        "Labels": {LABEL: "1", "executor.run": run_id},
        "HostConfig": {"Mounts": [volume_mount(volume)]},
    }
    create: Any = client.create_container_from_config
    with janitor("executor.sandbox.leftovers", Path(os.devnull, name)):
        create(settings, name)
        try:
            yield name
        finally:
            client.remove_container(name, force=True)


def read_file(client: APIClient, container_id: str, path: str) -> bytes | None:
    """None unless it is an ordinary file."""
    try:
        chunks, facts = client.get_archive(container_id, f"{WORKSPACE}/{path}")
    except NotFound:
        return None
    if facts["mode"] >> 12:  # Go keeps a file's type in the high bits.
        return None
    with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
        file = archive.extractfile(archive.getmembers()[0])
        return file.read() if file else None


def save_archive(client: APIClient, container_id: str, path: str, archive: Path, folder_only: bool) -> bool:
    """False if there is no such thing."""
    with suppress(NotFound):
        chunks, facts = client.get_archive(container_id, f"{WORKSPACE}/{path}")
        if facts["mode"] >> 31 or not folder_only:
            with archive.open("wb") as file:
                file.writelines(chunks)
            return True
    return False


def remove_volume(client: APIClient, name: str) -> None:
    with suppress(NotFound):
        client.remove_volume(name)
