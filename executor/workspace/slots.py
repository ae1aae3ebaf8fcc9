"""Copies are kept between runs. Each has a volume, and a folder on the host that says what is in it."""

import fcntl
import hashlib
import itertools
import os
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec
from docker import APIClient
from docker.errors import APIError

from executor.checkpoints.entry import Entry
from executor.checkpoints.store import private_folder
from executor.sandbox.container import Container
from executor.sandbox.engine import engine_errors
from executor.sandbox.types import Blueprint
from executor.sandbox.volumes import prepare_volume, remove_volume
from executor.version import __version__
from executor.workspace.index import Folders
from executor.workspace.volume import Stamps

KEEP_DAYS = 7
UNSAVED_STATE = "unsaved-state"
"""In a slot's folder while its volume may have newer Terraform state than the host."""
_Manifest = list[tuple[bytes, bytes, list[Entry], list[tuple[int, int]]]]


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


class Slot:
    def __init__(self, folder: Path) -> None:
        """Raises BlockingIOError while a run has it."""
        self.folder = folder
        self.volume = _volume(folder)
        self.labels = _labels(folder.parent)
        self.lock = os.open(private_folder(folder), os.O_RDONLY)
        try:
            fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.fstat(self.lock).st_nlink:
                raise BlockingIOError  # It has just been pruned.
        except OSError:
            self.close()
            raise

    def load(self) -> tuple[Folders, Stamps]:
        """What the copy held at some earlier time. What differs on either side is sent again."""
        entries: Folders = {"": {}}
        stamps: Stamps = {"": {}}
        with suppress(OSError, msgspec.DecodeError):
            for raw, joined, listed, stamped in msgspec.msgpack.decode(
                (self.folder / "manifest").read_bytes(), type=_Manifest
            ):
                folder, names = os.fsdecode(raw), os.fsdecode(joined).split("/")
                entries[folder] = dict(zip(names, listed, strict=False))
                stamps[folder] = dict(zip(names, stamped, strict=False))
        return entries, stamps

    def save(self, entries: Folders, stamps: Stamps) -> None:
        manifest = [
            (
                os.fsencode(folder),
                os.fsencode("/".join(listed)),
                list(listed.values()),
                list(map(stamps[folder].get, listed)),
            )
            for folder, listed in entries.items()
        ]
        with suppress(OSError):  # It only saves time.
            (self.folder / "manifest.new").write_bytes(msgspec.msgpack.encode(manifest))
            (self.folder / "manifest.new").replace(self.folder / "manifest")

    def close(self) -> None:
        os.close(self.lock)


def claim_slot(state_dir: Path, *purpose: object) -> Slot:
    """One that no run is using. A copy is never shared between different rules."""
    for number in itertools.count(1):
        with suppress(BlockingIOError):
            slot = Slot(state_dir / "copies" / f"{_digest(__version__, *purpose)}-{number}")
            os.utime(slot.folder)
            return slot
    raise AssertionError("the numbers do not end")


@contextmanager
def throwaway_container(
    client: APIClient, blueprint: Blueprint, env: dict[str, str]
) -> Iterator[tuple[Slot, Container]]:
    """A container with an empty /workspace, which goes with it."""
    with closing(claim_slot(Path(blueprint.state_dir), blueprint.owner)) as slot:
        blueprint = msgspec.structs.replace(blueprint, volume=slot.volume)
        with engine_errors("make a volume"):
            prepare_volume(client, blueprint, slot.labels)
        try:
            with closing(Container(client, blueprint, env)) as container:
                yield slot, container
        finally:
            with suppress(OSError):
                remove_volume(client, slot.volume)
                shutil.rmtree(slot.folder)


def shared_volume(state_dir: Path, name: str, *purpose: object) -> tuple[Path, str, dict[str, str]]:
    """A folder, a volume and its labels, for many runs at once. They are pruned by age, as a copy is."""
    folder = state_dir / "copies" / f"{name}-{_digest(*purpose)}"
    private_folder(folder)
    return folder, _volume(folder), _labels(folder.parent)


def _volume(folder: Path) -> str:
    return f"executor-copy-{_digest(socket.gethostname(), folder)}"


def _labels(copies: Path) -> dict[str, str]:
    return {"executor.machine": f"{os.getuid()}@{socket.gethostname()}", "executor.copies": str(copies)}


def prune_copies(client: APIClient, state_dir: Path, days: float) -> int:
    """Remove the copies that were not used for so long, and those whose state folder is gone."""
    removed = 0
    for folder in state_dir.glob("copies/*"):
        with suppress(BlockingIOError, APIError), closing(Slot(folder)) as slot:
            if time.time() - folder.stat().st_mtime > days * 86400 and not (folder / UNSAVED_STATE).exists():
                remove_volume(client, slot.volume)
                shutil.rmtree(folder)
                removed += 1
    machine = f"executor.machine={_labels(state_dir)['executor.machine']}"
    for volume in client.volumes({"label": machine, "dangling": True})["Volumes"] or ():
        if not os.path.exists(volume["Labels"]["executor.copies"]):
            with suppress(APIError):
                remove_volume(client, volume["Name"])
    return removed
