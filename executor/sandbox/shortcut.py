"""A socket straight to the runner, which spares each frame two of the engine's processes.

It cannot cross into a virtual machine, as on macOS. The runner then uses its stdio.
"""

import os
import selectors
import shutil
import socket
from contextlib import suppress
from pathlib import Path

from executor.sandbox.types import Mount

_START_SECONDS = 60


class Shortcut:
    """Open only while the container starts, so nothing but the runner can ever connect."""

    def __init__(self, folder: Path) -> None:
        """`folder` is made for it. Its parent keeps the machine's other users out."""
        folder.parent.mkdir(mode=0o700, exist_ok=True)
        folder.mkdir()
        self._folder = str(folder)
        self.mount = Mount("/opt/executor/shortcut", self._folder)
        self._listener = socket.socket(socket.AF_UNIX)
        self._listening = False
        os.chmod(self._folder, 0o755)
        fd = os.open(self._folder, os.O_RDONLY)
        with suppress(OSError):
            # By descriptor, since a socket's path is limited to about 100 bytes.
            self._listener.bind(f"/proc/self/fd/{fd}/socket")
            os.chmod(f"{self._folder}/socket", 0o666)
            self._listener.listen(1)
            self._listening = True
        os.close(fd)

    def accept(self, stdio: socket.socket) -> socket.socket | None:
        """Wait for the runner to connect, or to speak on its stdio."""
        if not self._listening:
            return None
        with selectors.DefaultSelector() as either:
            for source in (self._listener, stdio):
                either.register(source, selectors.EVENT_READ)
            ready = [key.fileobj for key, _ in either.select(_START_SECONDS)]
        return self._listener.accept()[0] if self._listener in ready else None

    def close(self) -> None:
        self._listener.close()
        shutil.rmtree(self._folder, ignore_errors=True)
