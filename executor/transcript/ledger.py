"""The order in which one key's runs started, and a signed statement of where it has got to."""

import fcntl
import os
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from executor.errors import TranscriptError
from executor.transcript.keys import Signed, SigningKey

_TAIL_BYTES = 1024


class LedgerLine(Struct, array_like=True):
    signer: str
    number: int
    run_id: str


class Head(Signed, tag="head"):
    """The signer had made this many runs by this time."""

    number: int
    run_id: str
    time: datetime
    version: int = 1


class Ledger:
    def __init__(self, key: SigningKey) -> None:
        self._key, self.path = key, key.folder / f"runs-{key.fingerprint}"

    def enter(self, run_id: str, begin: Callable[[str, int, str | None], None]) -> None:
        """`begin` gets the signer, the run's number and the run before it. A kill leaves no gap."""
        with open(self.path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            last = self.last()
            entry = LedgerLine(
                last.signer if last else self._key.public(), last.number + 1 if last else 1, run_id
            )
            begin(entry.signer, entry.number, last.run_id if last else None)
            # The line feed comes first, so that a line that a crash cut short spoils no other.
            file.write(b"\n" + msgspec.json.encode(entry))

    def last(self) -> LedgerLine | None:
        if not self.path.exists():
            return None
        with self.path.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            lines = [line for line in file if line.startswith(b'["') and line.rstrip().endswith(b'"]')]
        return msgspec.json.decode(lines[-1], type=LedgerLine) if lines else None

    def head(self) -> Head:
        if not (last := self.last()):
            raise TranscriptError("This machine has made no run yet, so it has no head.")
        return Head(last.number, last.run_id, datetime.now(UTC)).signed_by(self._key)


def read_head(path: Path, trusted: Mapping[str, str]) -> Head:
    try:
        head = msgspec.json.decode(path.read_text("utf-8-sig"), type=Head)
    except (OSError, ValueError) as error:
        raise TranscriptError(
            f"{path} is not a head ({error}). Make one with `executor verify --print-head`."
        ) from None
    if not head.is_authentic():
        raise TranscriptError(f"The head {path} was altered. Use an untouched copy.")
    if head.key not in trusted:
        raise TranscriptError(
            f"The head {path} is signed by {head.key}. If you trust that key, add it with --trusted-keys."
        )
    return head
