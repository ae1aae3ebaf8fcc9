"""One workspace's checkpoints: a SQLite database of content, snapshots and the steps of each run."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Literal

from msgspec import Struct, msgpack

from executor.errors import WorkspaceError
from executor.locks import exclusive
from executor.workspace import ballast
from executor.workspace.entry import Change, Entry

VERSION = 1
MAX_FILE_BYTES = 1 << 30
MAX_STORE_BYTES = 20 << 30
# Content stops short of a full disk, which leaves room for the database's log and the transcript.
DISK_RESERVE_BYTES = 24 << 20
CHUNK_BYTES = 1 << 20
_DIGEST_BYTES = 32
# Committing this often keeps the write-ahead log small, and lets another run take its turn.
_COMMIT_BYTES = 8 << 20

_SCHEMA = f"""
PRAGMA synchronous = OFF;
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE chunks (digest BLOB PRIMARY KEY, data BLOB);
CREATE TABLE snapshots (id INTEGER PRIMARY KEY AUTOINCREMENT, data BLOB);
CREATE TABLE runs (id TEXT PRIMARY KEY, started INTEGER, setup BLOB, snapshot INTEGER);
CREATE TABLE steps (
    id INTEGER PRIMARY KEY, run TEXT, call INTEGER, author TEXT, time INTEGER, finished INTEGER, changes BLOB
);
PRAGMA user_version = {VERSION};
COMMIT;
"""

# `unsure` is the user or a background job, between calls.
Author = Literal["agent", "terraform", "unsure", "user", "undo", "redo"]
_StoredChanges = list[tuple[bytes, Entry | None, Entry | None, bool]]


class Step(Struct, frozen=True):
    id: int
    call: int
    author: Author
    time: int
    finished: bool
    """False while an undo is being applied."""
    changes: list[Change]

    @property
    def by_agent(self) -> bool:
        return self.author in ("agent", "terraform")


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
    except (OSError, sqlite3.Error) as error:
        raise WorkspaceError(
            f"Cannot checkpoint the workspace in {folder}: {error}. If the disk is full, free some space "
            "or run `executor prune`. If the checkpoints are damaged, delete that folder."
        ) from error


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = private_folder(folder)
        self._room: int | None = None
        self._uncommitted = 0
        self._users = os.open(folder / "users.lock", os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.flock(self._users, fcntl.LOCK_SH)
        with exclusive(folder / "open.lock"):
            path = folder / "store.db"
            if not path.exists():
                path.touch(0o600)
            self.db = sqlite3.connect(path, timeout=120, isolation_level="IMMEDIATE", check_same_thread=False)
            version = self.db.execute("PRAGMA user_version").fetchone()[0]
            if not version:
                self.db.executescript(_SCHEMA)
        if version > VERSION:
            self.close()
            raise WorkspaceError(f"A newer executor wrote the checkpoints in {folder}. Upgrade executor.")
        self.db.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        self.db.close()
        os.close(self._users)

    def commit(self) -> None:
        self.db.commit()
        self._room, self._uncommitted = None, 0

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

    def save(self, file: int, size: int) -> bytes | None:
        """Keep a file's first `size` bytes and return their key, or None if they do not fit."""
        if size > MAX_FILE_BYTES:
            return None
        if self._room is None:
            self._room = min(
                ballast.free_bytes(self.folder) - DISK_RESERVE_BYTES, MAX_STORE_BYTES - self.size()
            )
        fits, key, left = size <= self._room, b"", size
        while left and (chunk := os.read(file, min(left, CHUNK_BYTES))):
            digest = sha256(chunk).digest()
            if fits:
                added = self.db.execute(
                    "INSERT OR IGNORE INTO chunks VALUES (?, ?)", (digest, chunk)
                ).rowcount
                self._room -= added * len(chunk)
                self._uncommitted += added * len(chunk)
                if self._uncommitted > _COMMIT_BYTES:
                    self.db.commit()
                    self._uncommitted = 0
            elif not self.db.execute("SELECT 1 FROM chunks WHERE digest = ?", (digest,)).fetchone():
                return None
            key += digest
            left -= len(chunk)
        return key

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

    def open_run(self, run_id: str, setup: bytes) -> None:
        """Register a run, starting it from the latest snapshot."""
        ballast.take_on(self.run_folder(run_id))
        self.db.execute(
            "INSERT INTO runs VALUES (?, ?, ?, (SELECT max(id) FROM snapshots))",
            (run_id, time.time_ns(), setup),
        )
        self.commit()

    def setup(self, run_id: str) -> bytes | None:
        row = self.db.execute("SELECT setup FROM runs WHERE id = ?", (run_id,)).fetchone()
        return bytes(row[0]) if row else None

    def snapshot(self, run_id: str) -> bytes | None:
        row = self.db.execute(
            "SELECT data FROM snapshots WHERE id = (SELECT snapshot FROM runs WHERE id = ?)", (run_id,)
        ).fetchone()
        return bytes(row[0]) if row else None

    def release(self, run_id: str) -> None:
        """Drop what only a live run needs. Once a run is settled, its steps say all that undo has to know."""
        ballast.drop(self.run_folder(run_id))
        self.set_snapshot(run_id, None)
        for scratch in self.run_folder(run_id).glob("mounts*"):
            for path in [*scratch.iterdir(), scratch]:
                path.rmdir() if path.is_dir() else path.unlink()

    def set_snapshot(self, run_id: str, data: bytes | None) -> None:
        new = self.db.execute("INSERT INTO snapshots (data) VALUES (?)", (data,)).lastrowid if data else None
        self.db.execute("UPDATE runs SET snapshot = ? WHERE id = ?", (new, run_id))
        self.db.execute(
            "DELETE FROM snapshots WHERE id < (SELECT max(id) FROM snapshots)"
            " AND id NOT IN (SELECT snapshot FROM runs WHERE snapshot NOT NULL)"
        )
        self.commit()

    def unsettled_runs(self) -> list[str]:
        """The runs that are going on, or that were killed."""
        return [
            row[0] for row in self.db.execute("SELECT id FROM runs WHERE snapshot NOT NULL ORDER BY started")
        ]

    def add_step(self, run_id: str, call: int, author: Author, changes: Iterable[Change]) -> int:
        """Record changes. They are stored by the next commit."""
        data = msgpack.encode([(os.fsencode(c.path), c.before, c.after, c.secret) for c in changes])
        row = (run_id, call, author, time.time_ns(), author not in ("undo", "redo"), data)
        return self.db.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0

    def finish_step(self, step: int) -> None:
        self.db.execute("UPDATE steps SET finished = 1 WHERE id = ?", (step,))
        self.commit()

    def steps(self, run_id: str) -> list[Step]:
        rows = self.db.execute(
            "SELECT id, call, author, time, finished, changes FROM steps WHERE run = ? ORDER BY id", (run_id,)
        )
        return [
            Step(step, call, author, at, bool(finished), _decode(data))
            for step, call, author, at, finished, data in rows
        ]


def _decode(data: bytes) -> list[Change]:
    return [
        Change(os.fsdecode(path), before, after, secret)
        for path, before, after, secret in msgpack.decode(data, type=_StoredChanges)
    ]
