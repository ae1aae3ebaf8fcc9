"""Finds a running Ollama, or starts one that lives as long as some run uses it.

Ours listens on a private port, so no other program comes to rely on a server that we will stop. Runs
share it: each holds a shared lock, and keeper.py stops the server once it can lock that file alone.
"""

import fcntl
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from executor.errors import ModelError
from executor.locks import exclusive
from executor.models.provision.address import is_loopback, without_login
from executor.models.provision.catalog import is_running
from executor.resources import SANDBOX_IMAGE

OLLAMA_PACKAGE = "ollama=0.24"
_START_SECONDS = 120  # looking for GPUs is slow on some machines
_STOP_SECONDS = 15


@contextmanager
def running_server(url: str, folder: Path, progress: Callable[[str], None]) -> Iterator[str]:
    if is_running(url):
        yield url
        return
    if not is_loopback(url):
        raise ModelError(
            f"Cannot connect to Ollama at {without_login(url)}. Start it there, "
            "or unset OLLAMA_HOST to use one on this machine."
        )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "users.lock").open("a") as lease:
        with exclusive(folder / "start.lock", lambda: progress("Waiting for another run to start Ollama")):
            fcntl.flock(lease, fcntl.LOCK_SH)
            url = _shared_url(folder) or _start(folder, progress)
        try:
            yield url
        finally:
            with suppress(BlockingIOError):
                fcntl.flock(lease, fcntl.LOCK_EX | fcntl.LOCK_NB)
                lease.close()
                # Nobody else was using it, so return only once it has gone.
                _wait(lambda: not _has_keeper(folder), _STOP_SECONDS)


def installed_program(folder: Path) -> str | None:
    """The user's own Ollama, else the one that we fetched."""
    fetched = folder / "program"
    return shutil.which("ollama") or (
        str(fetched / "bin/ollama") if (fetched / "complete").exists() else None
    )


def _has_keeper(folder: Path) -> bool:
    with (folder / "address").open("a") as address:
        try:
            fcntl.flock(address, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _shared_url(folder: Path) -> str | None:
    """The address counts only while its keeper lives; afterwards any program may take the port."""
    url = (folder / "address").read_text() if _has_keeper(folder) else None
    return url and _when_ready(url, folder)


def _start(folder: Path, progress: Callable[[str], None]) -> str:
    program = installed_program(folder) or _fetch_program(folder / "program", progress)
    progress("Starting Ollama")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        url = f"http://127.0.0.1:{probe.getsockname()[1]}"
    with (folder / "address").open("w") as address, (folder / "server.log").open("w") as log:
        fcntl.flock(address, fcntl.LOCK_EX)
        print(url, end="", file=address, flush=True)
        subprocess.run(
            [
                sys.executable,
                "-I",
                "-S",
                Path(__file__).with_name("keeper.py"),
                folder / "users.lock",
                program,
            ],
            env=os.environ | {"OLLAMA_HOST": url},
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[address.fileno()],
            start_new_session=True,
        )
    return _when_ready(url, folder)


def _when_ready(url: str, folder: Path) -> str:
    _wait(lambda: not _has_keeper(folder) or is_running(url), _START_SECONDS)
    if _has_keeper(folder) and is_running(url):
        return url
    last_lines = (folder / "server.log").read_text(errors="replace").splitlines()[-5:]
    raise ModelError(
        "\n  ".join(["Ollama did not start. Run `ollama serve` to see why. It said:", *last_lines])
    )


def _fetch_program(prefix: Path, progress: Callable[[str], None]) -> str:
    progress(f"Ollama is not installed; fetching it from conda-forge into {prefix}")
    shutil.rmtree(prefix, ignore_errors=True)
    installer = [sys.executable, "-P", str(SANDBOX_IMAGE / "install/conda_forge.py")]
    done = subprocess.run([*installer, prefix, OLLAMA_PACKAGE], capture_output=True, text=True)
    if not (prefix / "complete").exists():
        raise ModelError(
            f"Cannot fetch Ollama from conda-forge: {done.stderr.strip()}\n"
            "Install Ollama yourself, or set OLLAMA_HOST to a running one."
        )
    return str(prefix / "bin/ollama")


def _wait(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
