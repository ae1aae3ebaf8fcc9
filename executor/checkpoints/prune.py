"""Keeps the checkpoints within bounds."""

import fcntl
import shutil
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from executor.checkpoints import store as stores
from executor.checkpoints.history import RunChanges, open_store
from executor.checkpoints.store import Store, digests, storage_errors
from executor.errors import WorkspaceError

KEEP_DAYS = 30
# Past this share of its limit, a store drops its older runs to make room for the next.
_HIGH_WATER = 0.75
_DAY_NS = 86_400 * 10**9
# Content is deleted in small commits, since each needs room in the log and the disk may be full.
_CHUNKS_PER_COMMIT = 32


class Pruned(Struct):
    runs: int = 0
    freed_bytes: int = 0
    skipped: list[str] = []
    """Why each workspace that was left alone was."""


def prune(state_dir: Path, days: float, everything: bool = False) -> Pruned:
    """Drop the checkpoints of runs that started more than `days` ago, in every workspace.

    `everything` includes held changes, and checkpoints that cannot be opened, as on a full disk.
    """
    pruned, cutoff = Pruned(), time.time_ns() - days * _DAY_NS
    for folder in sorted(path.parent for path in state_dir.glob("checkpoints/*/store.db")):
        try:
            with open_store(folder) as store, storage_errors(folder):
                if not (
                    old := [run for run, started in _runs(store, everything).items() if started < cutoff]
                ):
                    continue
                if not store.take_alone():
                    raise WorkspaceError(
                        f"A run is using the checkpoints in {folder}. Try again when it has ended."
                    )
                size = store.size()
                _drop(store, old)
                pruned.runs += len(old)
                pruned.freed_bytes += max(size - store.size(), 0)
        except WorkspaceError as error:
            if not (everything and error.__cause__ and _delete(folder, pruned)):
                pruned.skipped.append(str(error))
    return pruned


def _delete(folder: Path, pruned: Pruned) -> bool:
    """Needs no room on the disk. False if the store is in use."""
    with suppress(OSError), (folder / "users.lock").open() as users:
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
        pruned.runs += len(list(folder.glob("runs/*")))
        for file in folder.glob("store.db*"):
            pruned.freed_bytes += file.stat().st_size
            file.unlink()
        shutil.rmtree(folder / "runs", ignore_errors=True)
        return True
    return False


def is_due(state_dir: Path) -> bool:
    """True once a day."""
    stamp = state_dir / "checkpoints" / "pruned"
    with suppress(FileNotFoundError):
        if time.time_ns() - stamp.stat().st_mtime_ns < _DAY_NS:
            return False
    stamp.touch(0o600)
    return True


def make_room(store: Store) -> None:
    """Halve the number of runs until the store is small enough. The store is only fit to close afterwards."""
    while store.size() > stores.MAX_STORE_BYTES * _HIGH_WATER and store.take_alone():
        runs = list(_runs(store, even_held=False))
        _drop(store, runs[max(len(runs) // 2, 1) :])
        if len(runs) <= 2:
            return


def _runs(store: Store, even_held: bool = True) -> dict[str, int]:
    """When each run started, the latest first."""
    holders = (
        ()
        if even_held
        else store.db.execute("SELECT DISTINCT run FROM steps WHERE author = 'held'").fetchall()
    )
    kept = {run for (run,) in holders if RunChanges(store, run, "", store.steps(run)).held()}
    return {run: started for run, started in reversed(store.runs().items()) if run not in kept}


def _drop(store: Store, runs: list[str]) -> None:
    """Forget these runs, then the content that no remaining run refers to."""
    for run in runs:
        store.db.execute("DELETE FROM steps WHERE run = ?", (run,))
        store.db.execute("DELETE FROM runs WHERE id = ?", (run,))
        shutil.rmtree(store.run_folder(run), ignore_errors=True)
    store.commit()
    used = _digests_in_use(store)
    unused = [row for row in store.db.execute("SELECT digest FROM chunks").fetchall() if row[0] not in used]
    for start in range(0, len(unused), _CHUNKS_PER_COMMIT):
        store.db.executemany(
            "DELETE FROM chunks WHERE digest = ?", unused[start : start + _CHUNKS_PER_COMMIT]
        )
        store.commit()


def _digests_in_use(store: Store) -> set[bytes]:
    steps = [step for run in _runs(store) for step in store.steps(run)]
    entries = [entry for step in steps for change in step.changes for entry in change.entries]
    return {digest for entry in entries if entry.is_file for digest in digests(entry.content or b"")}
