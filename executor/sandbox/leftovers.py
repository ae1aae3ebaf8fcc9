"""Removes containers that never started. A running one removes itself when its controller goes."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from docker import APIClient

from executor.sandbox.engine import connect
from executor.sandbox.hardening import LABEL

_ABANDONED_SECONDS = 900  # Longer than Terraform is given to save its state, while one may wait for that.
_CREATE_SECONDS = 10


@contextmanager
def janitor(module: str, path: Path, keeps_open: Sequence[int] = ()) -> Iterator[None]:
    """Have a process run `module` on `path`, should ours die in the block."""
    process = subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _ || exec "$@"', "sh", sys.executable, "-m", module, path],
        pass_fds=keeps_open,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    )
    try:
        yield
    finally:
        process.communicate(b"\n")


def sweep(client: APIClient) -> None:
    """Remove what a crash of the engine or the machine left."""
    with suppress(OSError):
        filters = {"label": LABEL, "status": ["created", "exited"]}
        for container in client.containers(all=True, filters=filters):
            if time.time() - container["Created"] > _ABANDONED_SECONDS:
                client.remove_container(container["Id"], v=True)


def _remove_once_created(name: str) -> None:
    client, deadline = connect(), time.monotonic() + _CREATE_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError):
            client.remove_container(name, v=True, force=True)
            return
        time.sleep(0.2)


if __name__ == "__main__":
    _remove_once_created(Path(sys.argv[1]).name)
    shutil.rmtree(sys.argv[1], ignore_errors=True)
