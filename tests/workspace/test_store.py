import random
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from executor.checkpoints import prune, store
from executor.errors import WorkspaceError
from tests.workspace.edits import picture
from tests.workspace.helpers import Run, cli, sh

NOISE = random.Random(0).randbytes(500_000)


def noise(seed):
    return f'python3 -c \'import random; open("a", "wb").write(random.Random({seed}).randbytes(500_000))\''


def stored(state_dir):
    return b"".join(path.read_bytes() for path in state_dir.glob("checkpoints/*/store.db*"))


def test_equal_content_is_stored_once(begin, workspace, state_dir):
    for name in "abc":
        (workspace / name).write_bytes(NOISE)
    for _ in range(2):
        run = begin()
        run.call("cp a $RANDOM")
        run.close()
    assert len(NOISE) < len(stored(state_dir)) < 1.3 * len(NOISE)


def test_checkpoints_are_private_and_hold_only_what_changed(begin, workspace, state_dir):
    sh(workspace, "echo the-secret > .env; echo the-source > a; echo the-rest > b")
    run = begin("{write: ['**'], hidden: ['.env*']}")
    run.call("rm -f a .env; touch .env.new")
    assert b"the-source" in stored(state_dir)
    assert b"the-secret" not in stored(state_dir) and b"the-rest" not in stored(state_dir)
    for path in [*state_dir.glob("c*"), *state_dir.glob("checkpoints/*/store.db*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_a_file_whose_old_version_does_not_fit_is_not_replaced(begin, workspace, monkeypatch):
    (workspace / "big").write_bytes(NOISE * 3)
    monkeypatch.setattr(store, "MAX_STORE_BYTES", 200_000)
    assert "no space left" in begin().call("echo small > big").denied[0]
    assert (workspace / "big").read_bytes() == NOISE * 3


def test_newer_or_damaged_checkpoints_are_refused(begin, state_dir):
    begin().close()
    [database] = state_dir.glob("checkpoints/*/store.db")
    with closing(sqlite3.connect(database)) as db:
        db.execute(f"PRAGMA user_version = {store.VERSION + 1}")
    with pytest.raises(WorkspaceError, match="Upgrade"):
        begin()
    database.write_bytes(NOISE)
    with pytest.raises(WorkspaceError, match="Delete that folder"):
        begin()


def test_runs_that_start_together_all_get_a_whole_copy(workspace, policy):
    sh(workspace, "for n in $(seq 200); do echo $n > $n; done")
    before, rules = picture(workspace), policy()
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: Run(workspace, rules), range(4)))
    for run in runs:
        assert len(run.call("rm *").changed) == 200
        run.undo()
        assert picture(workspace) == before


def test_prune_frees_old_runs_and_spares_the_rest(begin, workspace, state_dir):
    run = begin()
    run.call(noise(0))
    run.call("rm a")
    assert "A run is using" in cli("prune", "--all").output
    run.close()
    assert "Runs pruned: 0" in cli("prune").output
    run.undo(to=1)
    assert (workspace / "a").read_bytes() == NOISE
    assert "Runs pruned: 1. Freed: 0.5 MB" in cli("prune", "--all").output
    assert len(stored(state_dir)) < 50_000
    with pytest.raises(WorkspaceError, match="pruned"):
        run.undo()


def test_a_store_near_its_limit_drops_its_older_runs(begin, workspace, state_dir, monkeypatch):
    monkeypatch.setattr(store, "MAX_STORE_BYTES", 3_000_000)
    sh(workspace, "echo kept > b")
    runs = []
    for number in range(8):
        runs.append(begin())
        runs[-1].call(noise(number))
        runs[-1].close()
    assert len(stored(state_dir)) < store.MAX_STORE_BYTES
    with pytest.raises(WorkspaceError, match="pruned"):
        runs[0].undo()
    runs.append(begin())
    runs[-1].call("rm b")
    assert (runs[-1].undo().left, runs[-2].undo().left) == ({}, {})
    assert ((workspace / "a").read_bytes(), (workspace / "b").read_text()) == (
        random.Random(6).randbytes(500_000),
        "kept\n",
    )


def test_old_runs_of_any_workspace_go_by_themselves(begin, tmp_path, state_dir, policy, monkeypatch):
    (tmp_path / "other").mkdir()
    old = Run(tmp_path / "other", policy())
    old.close()
    later = time.time_ns() + (prune.KEEP_DAYS + 1) * 86_400 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: later)
    assert begin().undo().left == {}
    with pytest.raises(WorkspaceError, match="pruned"):
        old.undo()
