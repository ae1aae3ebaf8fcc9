import contextlib
import ctypes
import mmap
import os
import tempfile
import threading
import traceback
from pathlib import Path

import pytest

from executor.policy import load_policy
from executor.workspace import index, tree
from tests.workspace.helpers import HostRun, changed, picture, sh

RULES = "{write: ['**'], read_only: ['**/.envrc'], hidden: ['**/.env']}"


def test_each_call_names_what_it_changed(begin, workspace, hints):
    sh(workspace, "mkdir old; touch kept edited removed mode old/a")
    run = begin()
    changes = run.call(
        """echo 1 > edited; rm removed; chmod +x mode; touch kept; mv old new
        mkdir -p x/y empty; ln -s /etc x/y/z"""
    )
    assert changed(changes) == {
        "edited": "modified",
        "removed": "deleted",
        "mode": "modified",
        "old/a": "deleted",
        "new/a": "created",
        "empty": "created",
        "x/y/z": "created",
    }
    assert changes.files[-1].link_target == "/etc"
    assert changed(run.call("echo 2 > new/a; rm x/y/z")) == {"new/a": "modified", "x/y/z": "deleted"}
    assert run.call("touch temporary; rm temporary").files == []
    assert ("created", "x/y") in run.workspace.summary()


def test_a_change_that_keeps_size_and_time_is_seen(begin, workspace, hints):
    sh(workspace, "echo 1 > a; touch -d @1000 a; sleep 0.05")
    assert changed(begin().call("echo 2 > a; touch -d @1000 a")) == {"a": "modified"}


@pytest.mark.parametrize("hints", ["scan"], indirect=True)
def test_a_change_within_one_tick_of_a_coarse_clock_is_seen(begin, workspace, hints, monkeypatch):
    def coarse(stat):
        def coarse_stat(*arguments, **options):
            info = stat(*arguments, **options)
            return os.stat_result(info, {"st_ctime_ns": second, "st_mtime_ns": second})

        return coarse_stat

    second = (index.time.time_ns() // 10**9 + 60) * 10**9
    monkeypatch.setattr(os, "lstat", coarse(os.lstat))
    monkeypatch.setattr(os, "fstat", coarse(os.fstat))
    sh(workspace, "echo 1 > a")
    assert changed(begin().call("echo 2 > a")) == {"a": "modified"}


def test_a_change_that_no_event_tells_of_is_found_at_the_end(begin, workspace):
    sh(workspace, "echo 1 > a; echo 1 > users; ln users ../outside; sleep 0.05")
    run = begin()
    run.call("ln a b; echo 2 >> b; rm b")
    sh(workspace, "sleep 0.05; echo 2 >> ../outside")
    assert [(event.call, event.path) for event in run.close().files] == [(1, "a")]
    run.undo()
    assert sh(workspace, "cat a users") == "1\n1\n2\n"


def test_a_write_through_a_memory_map_is_seen(begin, workspace, hints):
    def write():
        with open(workspace / "a", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
            memory[:1] = b"2"

    sh(workspace, "echo 1 > a")
    assert changed(begin().call(write)) == {"a": "modified"}


def test_nothing_is_missed_when_the_event_queue_overflows(begin, workspace):
    def flood():
        with run.workspace._hints._lock:
            for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
                os.utime(workspace / "ab"[number % 2])
            (workspace / "last").touch()

    sh(workspace, "touch a b")
    run = begin()
    assert changed(run.call(flood)) == {"last": "created"}


def test_nothing_is_missed_once_watches_run_out(begin, workspace, monkeypatch):
    run = begin()
    monkeypatch.setattr(
        run.workspace._hints._libc, "inotify_add_watch", lambda *_: ctypes.set_errno(28) * 0 - 1
    )
    run.call("mkdir unwatched")
    assert changed(run.call("touch unwatched/a")) == {"unwatched/a": "created"}


def test_diffs_are_masked_and_bounded(begin, workspace):
    run = begin(mask=lambda text: text.replace("top\nsecret", "[masked]"))
    files = run.call("printf 'top\\nsecret\\n' > a; for n in $(seq 20); do seq 9000 > long$n; done").files
    assert files[0].diff.endswith("@@ -0,0 +1 @@\n+[masked]\n")
    assert all(len(event.diff) < 17_000 and "left out" in event.diff for event in files[1:])
    assert sum(len(event.diff) for event in files) < 150_000


@pytest.mark.parametrize("users_act", ["mv .env backup", "ln .env backup"])
def test_a_hidden_file_that_the_user_renames_or_links_mid_call_reaches_no_diff(begin, workspace, users_act):
    sh(workspace, "echo secret > .env")
    run = begin(RULES)
    assert [event.diff for event in run.call(users_act).files if event.diff] == []
    run.undo()
    assert b"secret\n" in [content for *_, content in picture(workspace).values()]


@pytest.mark.parametrize(
    ("files", "users_act", "path"),
    [
        (RULES, "ln .env other", "other"),
        ("{hidden: ['.env*']}", "echo secret > .env.local", ".env.local"),
    ],
)
def test_a_hidden_file_that_appears_mid_call_counts_as_exposed(begin, workspace, files, users_act, path):
    sh(workspace, "echo secret > .env")
    assert begin(files).call(users_act).exposed == [path]
    assert (workspace / path).exists()


@pytest.mark.parametrize("then", ["another call", "the end"])
def test_ctrl_c_while_changes_are_read_loses_none(begin, workspace, monkeypatch, then):
    def interrupt(*_):
        raise KeyboardInterrupt

    sh(workspace, "echo old > a")
    before, run = picture(workspace), begin(RULES)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(index, "open_file", interrupt)
        run.call("touch .envrc z; rm a")
    changes = run.call("true") if then == "another call" else run.close()
    assert (changed(changes), len(changes.blocked)) == ({"a": "deleted", "z": "created"}, 1)
    run.undo()
    assert picture(workspace) == before


def test_a_jobs_writes_are_judged_even_after_a_call_that_never_ran(begin, workspace):
    run = begin(RULES)
    run.call("true", jobs=True)
    run.workspace.before_call(2)
    sh(workspace, "touch .envrc")
    assert [blocked.subject for blocked in run.call("true").blocked] == [".envrc"]


def test_a_fifo_or_device_is_never_opened(begin, workspace, monkeypatch):
    sh(workspace, "mkfifo pipe; ln -s /dev/zero zero; mkfifo .git")
    monkeypatch.setattr(index, "open_file", None)
    monkeypatch.setattr(tree, "open_file", None)
    assert changed(begin().call("mkfifo other")) == {"other": "created"}


def test_a_link_swapped_in_during_a_scan_is_not_followed(begin, workspace, tmp_path, state_dir, hints):
    def swap():
        while not done.is_set():
            for name in ("folder", "file"):
                for old, new in ((name, "spare"), (f"{name}.link", name), ("spare", f"{name}.link")):
                    os.rename(workspace / old, workspace / new)

    sh(tmp_path, "mkdir outside; echo beyond-the-workspace > outside/file")
    sh(
        workspace,
        "mkdir folder; touch folder/file file; ln -s ../outside folder.link; ln -s ../outside/file file.link",
    )
    outside, run, done = picture(tmp_path / "outside"), begin(), threading.Event()
    swapper = threading.Thread(target=swap)
    swapper.start()
    for _ in range(100):
        run.call(lambda: None)
    done.set()
    swapper.join()
    run.undo(force=True)
    assert picture(tmp_path / "outside") == outside
    assert not any(b"beyond-the" in path.read_bytes() for path in state_dir.rglob("store.db*"))


def test_quarantine_on_another_file_system_follows_no_link(workspace, policy):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as state:
        run = HostRun(workspace, Path(state), policy(RULES))
        run.call(
            "mkdir -p .envrc/inner; echo kept > .envrc/inner/a; ln -s /etc .envrc/link; mkfifo .envrc/pipe"
        )
        run.close()
        moved = Path(state, "quarantine", run.id, "1/.envrc")
        assert ((moved / "inner/a").read_text(), os.readlink(moved / "link")) == ("kept\n", "/etc")
    assert os.listdir(workspace) == []


def test_quarantine_writes_through_no_link_that_it_holds(begin, workspace, tmp_path):
    (tmp_path / "outside").mkdir()
    run = begin("{write: ['**'], read_only: [a/.vscode/tasks.json]}")
    for script in (
        f"mkdir a; ln -s {tmp_path}/outside a/.vscode",
        "mkdir a/.vscode; touch a/.vscode/tasks.json",
    ):
        run.calls = 0
        assert run.call(script).blocked
    assert os.listdir(tmp_path / "outside") == []


def as_ordinary_user(check):
    """Permissions never stop root, so a test of them drops root in a child process."""
    with tempfile.TemporaryDirectory() as folder:
        if os.geteuid() == 0:
            os.chown(folder, 4242, 4242)
        if not (child := os.fork()):
            try:
                with contextlib.suppress(PermissionError):
                    os.setgid(4242)
                    os.setuid(4242)
                    ctypes.CDLL(None).prctl(4, 1)  # Dumpable again, as an ordinary process is.
                check(Path(folder))
                os._exit(0)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0


def test_taking_away_permissions_hides_nothing_and_stops_no_undo(hints):
    def check(folder):
        sh(folder, "mkdir -p w/locked; echo old > w/locked/a; chmod 555 w/locked")
        before = picture(folder / "w")
        run = HostRun(folder / "w", folder / "state", policy)
        changes = run.call(
            """mkdir -p dark/.vscode; echo evil > dark/.vscode/tasks.json; echo new | tee locked/a dark/b
            chmod 0 dark/.vscode dark/b dark locked/a locked ."""
        )
        assert [blocked.subject for blocked in changes.blocked] == ["dark/.vscode"]
        assert "is now in" in changes.blocked[0].reason
        assert run.undo().left == {}
        assert picture(folder / "w") == before
        assert run.redo().left == {}

    import executor.workspace.diff  # noqa: F401  The child may not be able to read the source.

    policy = load_policy("workspace")
    as_ordinary_user(check)
