"""Keeps the checkpoints within bounds."""

import shutil
import time
from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct, msgpack

from executor.errors import WorkspaceError
from executor.transcript.events import Blocked
from executor.workspace import store as stores
from executor.workspace.recovery import recover
from executor.workspace.store import Store, digests, storage_errors
from executor.workspace.tracker import Snapshot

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
    recovered: list[Blocked] = []


def prune(state_dir: Path, days: float, settle_killed: bool = True) -> Pruned:
    """Drop the checkpoints of runs that started more than `days` ago, in every workspace."""
    pruned, cutoff = Pruned(), time.time_ns() - days * _DAY_NS
    for folder in sorted(path.parent for path in state_dir.glob("checkpoints/*/store.db")):
        try:
            with storage_errors(folder), closing(Store(folder)) as store:
                if not (old := [run for run, started in _runs(store).items() if started < cutoff]):
                    continue
                if not store.take_alone():
                    raise WorkspaceError(f"A run is using the checkpoints in {folder}.")
                size = store.size()
                pruned.recovered += recover(store) if settle_killed else []
                _drop(store, old)
                pruned.runs += len(old)
                pruned.freed_bytes += max(size - store.size(), 0)
        except WorkspaceError as error:
            pruned.skipped.append(str(error))
    return pruned


def prune_daily(state_dir: Path) -> None:
    stamp = state_dir / "checkpoints" / "pruned"
    with suppress(FileNotFoundError):
        if time.time_ns() - stamp.stat().st_mtime_ns < _DAY_NS:
            return
    stamp.touch(0o600)
    prune(state_dir, KEEP_DAYS, settle_killed=False)


def make_room(store: Store) -> None:
    """Halve the number of runs until the store is small enough. The store is only fit to close afterwards."""
    while store.size() > stores.MAX_STORE_BYTES * _HIGH_WATER and store.take_alone():
        runs = list(_runs(store))
        _drop(store, runs[max(len(runs) // 2, 1) :])
        if len(runs) <= 2:
            return


def _runs(store: Store) -> dict[str, int]:
    """When each run started, the latest first."""
    return dict(store.db.execute("SELECT id, started FROM runs ORDER BY started DESC"))


def _drop(store: Store, runs: list[str]) -> None:
    """Forget these runs, then the content that no remaining run or snapshot refers to."""
    for run in runs:
        store.release(run)
        store.db.execute("DELETE FROM steps WHERE run = ?", (run,))
        store.db.execute("DELETE FROM runs WHERE id = ?", (run,))
        shutil.rmtree(store.run_folder(run), ignore_errors=True)
    if not _runs(store):
        store.db.execute("DELETE FROM snapshots")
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
    for (data,) in store.db.execute("SELECT data FROM snapshots").fetchall():
        entries += [entry for _, _, listed in msgpack.decode(data, type=Snapshot).folders for entry in listed]
    return {digest for entry in entries if entry.is_file for digest in digests(entry.content or b"")}
