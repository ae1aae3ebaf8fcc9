"""Brings checkpoints of version 1, which held a snapshot of the whole workspace, to version 2."""

import os
import stat
import struct
from contextlib import suppress

from msgspec import Struct, msgpack

from executor.checkpoints.entry import Change, Entry, net, same
from executor.checkpoints.store import Store, encode_changes
from executor.checkpoints.tree import Tree
from executor.errors import WorkspaceError
from executor.paths import child, upwards
from executor.policy.files import FileRules
from executor.policy.schema import Files

_OPEN_CALL = struct.Struct("q12s")
# A container outlived its controller's last heartbeat by about this long.
_LINGER_NS = 500_000_000


class _RunSetup(Struct):
    root: bytes
    files: tuple[Files, ...]
    shadowed: list[str]


class _Snapshot(Struct):
    folders: list[tuple[bytes, bytes, list[Entry]]]


def migrate(store: Store) -> None:
    """In one transaction. The store is only fit to close afterwards."""
    if not store.take_alone():
        raise WorkspaceError(
            f"Another executor is using the checkpoints in {store.folder}. Let it end first."
        )
    db, steps, roots = store.db, [], []
    for run_id, data, snapshot in db.execute("SELECT id, setup, snapshot FROM runs").fetchall():
        setup = msgpack.decode(data, type=_RunSetup)
        roots.append((setup.root, run_id))
        if snapshot and os.path.isdir(setup.root):
            steps += _call_cut_short(store, run_id, setup, snapshot)
    store.commit()
    db.execute("BEGIN IMMEDIATE")
    db.execute("UPDATE steps SET finished = 1 WHERE id NOT IN (SELECT max(id) FROM steps GROUP BY run)")
    db.executemany("INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, 1, ?)", steps)
    db.executemany("UPDATE runs SET setup = ? WHERE id = ?", roots)
    db.execute("DELETE FROM steps WHERE author = 'user'")
    db.execute("ALTER TABLE runs RENAME setup TO root")
    db.execute("ALTER TABLE runs DROP snapshot")
    db.execute("DROP TABLE snapshots")
    db.execute("CREATE INDEX unfinished ON steps (run) WHERE NOT finished")
    db.execute("PRAGMA user_version = 2")
    store.commit()


def _call_cut_short(store: Store, run_id: str, setup: _RunSetup, snapshot: int) -> list[tuple[object, ...]]:
    """The steps that a killed run did not record. Only their time tells its changes from later ones."""
    call, author, last_beat = 0, b"user", 0
    with suppress(FileNotFoundError, struct.error):
        note = store.run_folder(run_id) / "presence"
        (call, author), last_beat = _OPEN_CALL.unpack(note.read_bytes()), note.stat().st_mtime_ns
    if author.startswith(b"user"):
        return []
    [data] = store.db.execute("SELECT data FROM snapshots WHERE id = ?", (snapshot,)).fetchone()
    known: dict[str, Entry | None] = {
        child(os.fsdecode(folder), name): entry
        for folder, names, entries in msgpack.decode(data, type=_Snapshot).folders
        for name, entry in zip(os.fsdecode(names).split("/"), entries, strict=False)
    }
    known |= {c.path: c.after for c in net(c for step in store.steps(run_id) for c in step.changes)}
    tree, rules = Tree(os.fsdecode(setup.root)), FileRules(setup.files)
    on_disk = dict(tree.walk())
    found: dict[str, list[Change]] = {"agent": [], "unsure": []}
    for path in sorted((known.keys() | on_disk.keys()) - {""}):
        before, info = known.get(path), on_disk.get(path)
        if before and info and (before.ctime == info.st_ctime_ns or stat.S_ISDIR(before.mode & info.st_mode)):
            continue
        if rules.access(path) == "write" and set(setup.shadowed).isdisjoint(upwards(path)):
            after = tree.entry(path, store.save)
            in_time = not author.startswith(b"unsure") and (
                not after or abs(after.ctime) <= last_beat + _LINGER_NS
            )
            if not same(before, after):
                found["agent" if in_time else "unsure"].append(Change(path, before, after))
    return [(run_id, call, whose, last_beat, encode_changes(changes)) for whose, changes in found.items()]
