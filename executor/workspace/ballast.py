"""Disk space that a run holds back, so that a command which fills the disk can be recorded and undone."""

import os
import sys
from contextlib import suppress
from pathlib import Path

_BALLAST_BYTES = 8 << 20
_NEARLY_FULL_BYTES = 1 << 20


def free_bytes(folder: Path) -> int:
    disk = os.statvfs(folder)
    return disk.f_bavail * disk.f_frsize


def take_on(run_folder: Path) -> None:
    with (run_folder / "ballast").open("wb") as file:
        if sys.platform == "linux":
            os.posix_fallocate(file.fileno(), 0, _BALLAST_BYTES)
        else:
            file.write(bytes(_BALLAST_BYTES))


def shed_if_full(run_folder: Path) -> None:
    """Gives up half, since the next command may fill the disk again."""
    if free_bytes(run_folder) < _NEARLY_FULL_BYTES:
        with suppress(FileNotFoundError):
            os.truncate(run_folder / "ballast", (run_folder / "ballast").stat().st_size // 2)


def drop(run_folder: Path) -> None:
    (run_folder / "ballast").unlink(missing_ok=True)
