"""A small file that says whether a run is alive, and if it was killed, when and in the middle of what."""

import fcntl
import os
import struct
from pathlib import Path

from executor.workspace.store import Author, private_folder

HEARTBEAT_SECONDS = 0.1
_RECORD = struct.Struct("q12s")
_AUTHORS: dict[bytes, Author] = {b"agent": "agent", b"terraform": "terraform", b"unsure": "unsure"}


class Presence:
    def __init__(self, run_folder: Path) -> None:
        """Raises BlockingIOError while another process holds the run."""
        self._file = os.open(private_folder(run_folder) / "presence", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self.close()
            raise

    def announce(self, call: int, author: Author) -> None:
        """Say whose the changes are from now on."""
        os.pwrite(self._file, _RECORD.pack(call, author.encode()), 0)

    def beat(self) -> None:
        os.utime(self._file)

    def last_words(self) -> tuple[int, Author, int]:
        """What was last announced, and the time of the last heartbeat."""
        call, author = _RECORD.unpack(os.pread(self._file, _RECORD.size, 0).ljust(_RECORD.size, b"\0"))
        return call, _AUTHORS.get(author.rstrip(b"\0"), "user"), os.fstat(self._file).st_mtime_ns

    def close(self) -> None:
        os.close(self._file)
