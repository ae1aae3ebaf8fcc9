"""Keeps the checkpoints within bounds."""

import shutil
import time
from contextlib import closing
from pathlib import Path

from msgspec import Struct, msgpack

from executor.workspace import store as stores
from executor.workspace.recovery import recover
from executor.workspace.store import Store, digests, storage_errors
from executor.workspace.tracker import Snapshot

# Pruning is due past either bound, and goes down to half of it, so that it seldom runs.
MAX_RUNS = 200
_DAY_NS = 86_400 * 10**9


class Pruned(Struct):
    runs: int = 0
    freed_bytes: int = 0
    busy: int = 0
    """Workspaces that were left alone because a run is using them."""


def prune_if_due(store: Store) -> None:
    """Call this last: the store is only fit to close afterwards."""
    runs = _runs(store)
    limit = stores.MAX_STORE_BYTES // 2
    if (len(runs) <= MAX_RUNS and store.size() <= limit) or not store.take_alone():
        return
    keep = min(len(runs), MAX_RUNS // 2)
    while True:
        _drop(store, list(runs)[keep:])
        if keep == 1 or store.size() <= limit:
            return
        keep //= 2


def prune(state_dir: Path, days: float) -> Pruned:
    """Drop the checkpoints of runs that started more than `days` ago, in every workspace."""
    pruned, cutoff = Pruned(), time.time_ns() - days * _DAY_NS
    for database in sorted((state_dir / "checkpoints").glob("*/store.db")):
        with storage_errors(database.parent), closing(Store(database.parent)) as store:
            if not store.take_alone():
                pruned.busy += 1
                continue
            recover(store)
            size, old = store.size(), [run for run, started in _runs(store).items() if started < cutoff]
            _drop(store, old)
            pruned.runs += len(old)
            pruned.freed_bytes += size - store.size()
    return pruned


def _runs(store: Store) -> dict[str, int]:
    """When each run started, the latest first."""
    return dict(store.db.execute("SELECT id, started FROM runs ORDER BY started DESC"))


def _drop(store: Store, runs: list[str]) -> None:
    """Forget these runs, then the content that no remaining run or snapshot refers to."""
    for run in set(runs) - set(store.unsettled_runs()):
        store.db.execute("DELETE FROM steps WHERE run = ?", (run,))
        store.db.execute("DELETE FROM runs WHERE id = ?", (run,))
        shutil.rmtree(store.run_folder(run), ignore_errors=True)
    if not _runs(store):
        store.db.execute("DELETE FROM snapshots")
    entries = [
        entry
        for run in _runs(store)
        for step in store.steps(run)
        if step.author != "user" or run in store.unsettled_runs()
        for change in step.changes
        for entry in change.entries
    ]
    for (data,) in store.db.execute("SELECT data FROM snapshots").fetchall():
        entries += [entry for _, _, listed in msgpack.decode(data, type=Snapshot).folders for entry in listed]
    used = {digest for entry in entries if entry.is_file for digest in digests(entry.content or b"")}
    unused = [row for row in store.db.execute("SELECT digest FROM chunks").fetchall() if row[0] not in used]
    store.commit()
    # In small steps, since the log needs room and the disk may be full.
    for start in range(0, len(unused), 256):
        store.db.executemany("DELETE FROM chunks WHERE digest = ?", unused[start : start + 256])
        store.commit()
