import random
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from executor.errors import WorkspaceError
from executor.workspace import covers, prune, store
from tests.workspace.helpers import HostRun, cli, picture, sh

NOISE = random.Random(0).randbytes(500_000)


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


def test_checkpoints_are_private_and_hold_no_hidden_file(begin, workspace, state_dir):
    sh(workspace, "echo the-secret > .env; echo the-source > a")
    run = begin("{write: ['**'], hidden: ['.env*']}")
    run.call("touch .env.new")
    assert b"the-source" in stored(state_dir)
    assert b"the-secret" not in stored(state_dir)
    for path in [*state_dir.iterdir(), *state_dir.glob("checkpoints/*/store.db*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


def test_a_file_that_an_earlier_policy_protected_is_checkpointed_once_it_is_writable(begin, workspace):
    sh(workspace, "echo old > a; sleep 0.05")
    begin("{write: ['**'], read_only: [a]}").close()
    run = begin()
    run.call("echo new > a")
    run.undo()
    assert (workspace / "a").read_text() == "old\n"
    assert begin("{write: ['**'], hidden: [a]}").covers()["a"] == "stand-in"


def test_a_folder_that_was_shadowed_is_checkpointed_once_it_is_not(begin, workspace):
    sh(workspace, "mkdir .venv; touch .venv/a")
    begin(shadowed=[".venv"]).close()
    run = begin()
    run.call("rm .venv/a")
    run.undo()
    assert (workspace / ".venv/a").exists()


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_STORE_BYTES"])
def test_a_file_that_does_not_fit_is_read_only_until_it_does(begin, workspace, monkeypatch, limit):
    (workspace / "big").write_bytes(NOISE)
    sh(workspace, "echo 1 > small; sleep 0.05")
    with monkeypatch.context() as patch:
        patch.setattr(store, limit, 200_000)
        run = begin()
        assert run.covers() == {".": "write", "big": "read_only"}
        assert run.workspace.warnings[0].startswith("big cannot be checkpointed")
        run.call("(echo; cat big) > bigger")
        assert run.covers()["bigger"] == "read_only"
        run.close()
    assert begin().covers() == {".": "write"}


def test_a_container_cannot_change_a_file_too_large_to_checkpoint(start, workspace):
    with open(workspace / "big", "wb") as file:
        file.truncate(store.MAX_FILE_BYTES + 1)
    assert "Read-only file system" in start().call("bash", command="echo > big").output


def test_with_a_full_disk_the_run_does_not_start(begin, workspace, monkeypatch):
    monkeypatch.setattr(store, "DISK_RESERVE_BYTES", 1 << 60)
    monkeypatch.setattr(covers, "MAX_COVERS", 3)
    sh(workspace, "echo 1 | tee a b c d")
    with pytest.raises(WorkspaceError, match=r"4 files cannot be checkpointed.*executor prune"):
        begin()


def test_newer_or_damaged_checkpoints_are_refused(begin, state_dir):
    begin().close()
    [database] = state_dir.glob("checkpoints/*/store.db")
    with closing(sqlite3.connect(database)) as db:
        db.execute(f"PRAGMA user_version = {store.VERSION + 1}")
    with pytest.raises(WorkspaceError, match="Upgrade"):
        begin()
    database.write_bytes(NOISE)
    with pytest.raises(WorkspaceError, match="delete that folder"):
        begin()


def test_runs_that_start_together_all_get_a_whole_checkpoint(workspace, state_dir, policy):
    sh(workspace, "for n in $(seq 200); do echo $n > $n; done")
    before, rules = picture(workspace), policy()
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: HostRun(workspace, state_dir, rules), range(4)))
    for run in runs:
        run.call("rm *")
        run.undo()
        assert picture(workspace) == before


def test_prune_frees_old_runs_and_spares_the_rest(begin, workspace, state_dir):
    run = begin()
    run.call(lambda: (workspace / "a").write_bytes(NOISE))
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
        runs[-1].call(lambda number=number: (workspace / "a").write_bytes(b"%d" % number + NOISE))
        runs[-1].close()
    assert len(stored(state_dir)) < store.MAX_STORE_BYTES
    with pytest.raises(WorkspaceError, match="pruned"):
        runs[0].undo()
    runs.append(begin())
    runs[-1].call("rm b")
    assert (runs[-1].undo().left, runs[-2].undo().left) == ({}, {})
    assert ((workspace / "a").read_bytes(), (workspace / "b").read_text()) == (b"6" + NOISE, "kept\n")


def test_old_runs_of_any_workspace_go_by_themselves(begin, tmp_path, state_dir, policy, monkeypatch):
    (tmp_path / "other").mkdir()
    old = HostRun(tmp_path / "other", state_dir, policy())
    old.close()
    later = time.time_ns() + (prune.KEEP_DAYS + 1) * 86_400 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: later)
    assert begin().undo().left == {}
    with pytest.raises(WorkspaceError, match="pruned"):
        old.undo()
