"""One workspace's checkpoints: a SQLite database of each run's steps, and of the content that they name."""

import errno
import fcntl
import os
import shutil
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Literal

from msgspec import Struct, msgpack

from executor.checkpoints.entry import CHUNK_BYTES, Change, Entry
from executor.errors import WorkspaceError
from executor.locks import exclusive

VERSION = 2
MAX_STORE_BYTES = 20 << 30
# Content stops short of a full disk, which leaves room for the database's log and the transcript.
DISK_RESERVE_BYTES = 32 << 20
_DIGEST_BYTES = 32
# Committing this often keeps the write-ahead log small, and lets another run take its turn.
_COMMIT_BYTES = 8 << 20

_SCHEMA = f"""
PRAGMA synchronous = OFF;
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE chunks (digest BLOB PRIMARY KEY, data BLOB);
CREATE TABLE runs (id TEXT PRIMARY KEY, started INTEGER, root BLOB);
CREATE TABLE steps (
    id INTEGER PRIMARY KEY, run TEXT, call INTEGER, author TEXT, time INTEGER, finished INTEGER, changes BLOB
);
CREATE INDEX unfinished ON steps (run) WHERE NOT finished;
PRAGMA user_version = {VERSION};
COMMIT;
"""

# `held` has not reached the user's folder. `unsure` is from version 1: the user, or a background job.
Author = Literal["agent", "terraform", "held", "apply", "discard", "undo", "redo", "unsure"]
_StoredChanges = list[tuple[bytes, Entry | None, Entry | None, bool]]


class Step(Struct, frozen=True):
    id: int
    call: int
    author: Author
    time: int
    finished: bool
    """False while it is being written to the user's folder."""
    changes: list[Change]

    @property
    def landed(self) -> bool:
        """It brought the run's own work to the user's folder."""
        return self.author in ("agent", "terraform", "apply")


def store_folder(state_dir: Path, root: str) -> Path:
    return state_dir / "checkpoints" / sha256(os.fsencode(root)).hexdigest()[:16]


def private_folder(path: Path) -> Path:
    if not path.parent.is_dir():
        private_folder(path.parent)
    path.mkdir(mode=0o700, exist_ok=True)
    return path


def digests(key: bytes) -> list[bytes]:
    return [key[start : start + _DIGEST_BYTES] for start in range(0, len(key), _DIGEST_BYTES)]


@contextmanager
def storage_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # Whoever read the output has had enough.
        raise
    except (OSError, sqlite3.Error) as error:
        raise WorkspaceError(
            f"Cannot use the checkpoints in {folder}: {error}. {_remedy(folder, error)}"
        ) from error


def _is_disk_full(folder: Path) -> bool:
    return shutil.disk_usage(next(filter(Path.exists, (folder, *folder.parents)))).free < DISK_RESERVE_BYTES


def _remedy(folder: Path, error: OSError | sqlite3.Error) -> str:
    if _is_disk_full(folder):
        return (
            "Its disk is full. Free 50 MB there and try again. `executor prune --all` frees what checkpoints "
            "take, and no run can be undone afterwards."
        )
    if isinstance(error, PermissionError) or "readonly" in str(error):
        return "Make that folder yours and writable."
    if type(error) is sqlite3.DatabaseError or getattr(error, "errno", None) == 0:
        return "They are damaged. Delete that folder; its runs can then no longer be undone."
    return "Remove that cause, and try again."


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = private_folder(folder)
        self._uncommitted = 0
        with ExitStack() as cleanup:
            self._users = cleanup.enter_context(
                open(os.open(folder / "users.lock", os.O_RDWR | os.O_CREAT, 0o600))
            )
            fcntl.flock(self._users, fcntl.LOCK_SH)
            with exclusive(folder / "open.lock"):
                path = folder / "store.db"
                if not path.exists():
                    path.touch(0o600)
                self.db = sqlite3.connect(
                    path, timeout=120, isolation_level="IMMEDIATE", check_same_thread=False
                )
                cleanup.callback(self.db.close)
                if not self.version:
                    self.db.executescript(_SCHEMA)
            if self.version > VERSION:
                raise WorkspaceError(f"A newer executor wrote the checkpoints in {folder}. Upgrade executor.")
            self.db.execute("PRAGMA synchronous = NORMAL")
            self._cleanup = cleanup.pop_all()

    @property
    def version(self) -> int:
        return int(self.db.execute("PRAGMA user_version").fetchone()[0])

    def close(self) -> None:
        self._cleanup.close()

    def commit(self) -> None:
        self.db.commit()
        self._uncommitted = 0

    def take_alone(self) -> bool:
        """Shut others out until this store closes, unless one has it open. Close it after False."""
        try:
            fcntl.flock(self._users, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def size(self) -> int:
        pages, page_size = (
            self.db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "page_size")
        )
        return int(pages * page_size)

    def room(self) -> int:
        return min(shutil.disk_usage(self.folder).free - DISK_RESERVE_BYTES, MAX_STORE_BYTES - self.size())

    def save(self, chunks: Iterable[bytes]) -> bytes:
        """Keep content until the next commit at least, and return its key."""
        key = []
        for chunk in chunks:
            key.append(digest := sha256(chunk).digest())
            if not self._has_chunk(digest):
                if self._uncommitted > _COMMIT_BYTES:
                    self.commit()
                if (not self._uncommitted or len(chunk) == CHUNK_BYTES) and self.room() < len(chunk):
                    raise OSError(errno.ENOSPC, f"No space left for checkpoints in {self.folder}")
                self.db.execute("INSERT OR IGNORE INTO chunks VALUES (?, ?)", (digest, chunk))
                self._uncommitted += len(chunk) + 2 * _DIGEST_BYTES
        return b"".join(key)

    def has(self, entry: Entry) -> bool:
        return all(map(self._has_chunk, digests(entry.content or b"")))

    def _has_chunk(self, digest: bytes) -> bool:
        return bool(self.db.execute("SELECT 1 FROM chunks WHERE digest = ?", (digest,)).fetchone())

    def chunks(self, entry: Entry) -> Iterator[bytes]:
        """A file's content, or a link's target."""
        if not entry.is_file:
            yield entry.content or b""
            return
        for digest in digests(entry.content or b""):
            row = self.db.execute("SELECT data FROM chunks WHERE digest = ?", (digest,)).fetchone()
            if row is None or sha256(row[0]).digest() != digest:
                raise OSError(0, "Its checkpoint is damaged")
            yield row[0]

    def run_folder(self, run_id: str) -> Path:
        return self.folder / "runs" / run_id

    @contextmanager
    def hold_run(self, run_id: str) -> Iterator[None]:
        """Raises BlockingIOError while the run is going, or another command works on it."""
        folder = os.open(private_folder(self.run_folder(run_id)), os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield
        finally:
            os.close(folder)

    def add_run(self, run_id: str, root: str) -> None:
        self.db.execute("INSERT INTO runs VALUES (?, ?, ?)", (run_id, time.time_ns(), os.fsencode(root)))
        self.commit()

    def runs(self) -> dict[str, int]:
        """When each run started, the earliest first."""
        return dict(self.db.execute("SELECT id, started FROM runs ORDER BY started").fetchall())

    def root(self, run_id: str) -> str | None:
        row = self.db.execute("SELECT root FROM runs WHERE id = ?", (run_id,)).fetchone()
        return os.fsdecode(row[0]) if row else None

    def add_step(
        self, run_id: str, call: int, author: Author, changes: list[Change], finished: bool = True
    ) -> Step:
        now = time.time_ns()
        row = (run_id, call, author, now, finished, encode_changes(changes))
        step = self.db.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0
        self.commit()
        return Step(step, call, author, now, finished, changes)

    def finish_step(self, step: int, changes: list[Change]) -> None:
        self.db.execute(
            "UPDATE steps SET finished = 1, changes = ? WHERE id = ?", (encode_changes(changes), step)
        )
        self.commit()

    def unfinished_runs(self) -> list[str]:
        return [row[0] for row in self.db.execute("SELECT DISTINCT run FROM steps WHERE NOT finished")]

    def steps(self, run_id: str) -> list[Step]:
        rows = self.db.execute(
            "SELECT id, call, author, time, finished, changes FROM steps WHERE run = ? ORDER BY id", (run_id,)
        )
        return [
            Step(step, call, author, at, bool(finished), _decode(data))
            for step, call, author, at, finished, data in rows
        ]


def encode_changes(changes: list[Change]) -> bytes:
    return msgpack.encode([(os.fsencode(c.path), c.before, c.after, c.secret) for c in changes])


def _decode(data: bytes) -> list[Change]:
    return [
        Change(os.fsdecode(path), before, after, secret)
        for path, before, after, secret in msgpack.decode(data, type=_StoredChanges)
    ]
