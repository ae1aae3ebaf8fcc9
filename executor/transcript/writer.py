"""Appends a run's events to its transcript, and seals it."""

import fcntl
import io
import os
import sys
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from executor.errors import TranscriptError
from executor.transcript import codec, lines
from executor.transcript.events import Event, Header, Seal
from executor.transcript.keys import SigningKey
from executor.transcript.ledger import Ledger
from executor.transcript.reader import Reading

_SEAL_BYTES = 1024  # Kept free below the file's limit.


class Appender:
    """After a failed write all later ones fail, and there is no seal: a seal means nothing is missing."""

    def __init__(self, path: Path, file: io.FileIO, tip: tuple[int, bytes, int]) -> None:
        self.path, self._file = path, file
        self._lock = threading.Lock()
        self._tip = tip  # The last line's number and hash, and the file's size.
        self._refusal = ""
        self._unsynced = [path.parent]
        """What else a power cut must not lose, if the file is to be found again."""

    def record(self, event: Event) -> None:
        """Hand the event to the kernel, so that it outlives this process."""
        with self._lock:
            line, digest = self._line(event)
            if len(line) > lines.MAX_LINE_BYTES:
                raise TranscriptError(
                    f"An event of {len(line):,} bytes cannot be recorded; the limit is "
                    f"{lines.MAX_LINE_BYTES >> 20} MiB. Do the work in smaller pieces."
                )
            if self._tip[2] + len(line) > lines.MAX_FILE_BYTES - _SEAL_BYTES:
                self._refusal = f"{self.path} is full at {lines.MAX_FILE_BYTES >> 20} MiB. Start a new run."
            self._append(line, digest)
            if event.is_durable():
                self._sync()

    def _sync(self) -> None:
        try:
            sync(self._file.fileno())
            while self._unsynced:
                descriptor = os.open(self._unsynced.pop(), os.O_RDONLY)
                try:
                    sync(descriptor)
                finally:
                    os.close(descriptor)
        except OSError as error:
            self._refusal = _explain(self.path, error)
            raise TranscriptError(self._refusal) from error

    def _line(self, event: Event) -> tuple[bytes, bytes]:
        seq, previous, _ = self._tip
        public, private = codec.encode(event, seq + 1)
        return lines.build(previous, public, private, event.privacy())

    def _append(self, line: bytes, digest: bytes) -> None:
        if self._refusal:
            raise TranscriptError(self._refusal)
        tip = seq, _, size = self._tip
        try:
            written = self._file.write(line)
            while written < len(line):
                written += self._file.write(line[written:])
            self._tip = (seq + 1, digest, size + written)
        except BaseException as error:  # Ctrl-C too must not leave the file ahead of the chain.
            self._tip = tip
            with suppress(OSError):
                self._file.truncate(size)
            if not isinstance(error, OSError):
                raise
            self._refusal = _explain(self.path, error)
            raise TranscriptError(self._refusal) from error


class Transcript(Appender):
    def __init__(self, state_dir: Path) -> None:
        self.run_id = os.urandom(6).hex()
        path = state_dir / "runs" / f"{self.run_id}.jsonl"
        self._key = SigningKey(state_dir)
        try:
            path.parent.mkdir(0o700, exist_ok=True)
            super().__init__(path, io.FileIO(path, "x", opener=_open_private), (0, b"", 0))
            with suppress(OSError):  # The lock only tells readers that the run is live.
                fcntl.flock(self._file, fcntl.LOCK_EX)
            ledger = Ledger(self._key)
            ledger.enter(self.run_id, lambda *place: self.record(Header(lines.VERSION, self.run_id, *place)))
            self._unsynced += [state_dir, ledger.path, self._key.folder]
        except OSError as error:
            raise TranscriptError(_explain(path, error)) from error

    def close(self) -> None:
        with self._lock, closing(self._file):
            if self._refusal:
                return
            try:
                line, digest = self._line(Seal(self._key.public()))
                self._append(lines.add_signature(line, self._key.sign(lines.SIGNED_PREFIX + digest)), digest)
                self._sync()
            finally:
                self._refusal = f"{self.path} is closed. Start a new run."


def take_over(path: Path) -> Appender | None:
    """Go on with the transcript of a killed run, which stays unsealed. None for any other run."""
    with suppress(OSError), ExitStack() as on_failure:
        file = on_failure.enter_context(io.FileIO(path, "r+", opener=_open_private))
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        reading, tip = Reading(path), (0, b"", 0)
        for line, _ in reading.entries():
            tip = tip[0] + 1, reading.tip, tip[2] + len(line)
        if reading.verification({}).state == "unsealed":
            file.truncate(tip[2])  # The kill may have cut a line short.
            on_failure.pop_all()
            return Appender(path, file, tip)
    return None


def sync(descriptor: int) -> None:
    if sys.platform == "darwin":  # Its fsync stops at the drive's cache.
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    else:
        os.fsync(descriptor)


def _explain(path: Path, error: OSError) -> str:
    return (
        f"Cannot write the transcript {path}: {error.strerror}. "
        "Free some space, or set EXECUTOR_STATE_DIR to a writable folder."
    )


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_APPEND, 0o600)
