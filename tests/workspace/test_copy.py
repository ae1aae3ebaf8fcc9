"""The copy and the user's folder stay in step."""

import contextlib
import ctypes
import os
import random
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path

import pytest

from executor import load_policy
from executor.sandbox.engine import connect, engine_sockets
from executor.workspace.slots import prune_copies
from tests.support import EXECUTOR, containers_of
from tests.workspace.edits import picture, random_edits
from tests.workspace.helpers import ANYTHING, Run, cli, sh


def contents(found):
    return {
        path: (int(mode, 8) & 0o170777, content)
        for path, (mode, _, _, content) in found.items()
        if path != "."
    }


def in_volume(run, command):
    """Acts on the run's volume from outside, once the run has ended."""
    run.close()
    [started] = run.events("container_started")
    volume = started["settings"]["HostConfig"]["Mounts"][0]["Source"]
    options = ["--rm", "--network=none", "--user=0", "-v", f"{volume}:/copy", "-w", "/copy"]
    return subprocess.check_output(
        ["docker", "run", *options, started["image"], "bash", "-c", command], text=True
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("UNDO_SEEDS", 5))))
def test_both_sides_agree_after_random_turns_and_in_the_next_run(begin, workspace, hints, seed):
    rng = random.Random(seed)
    for _ in range(2):
        run = begin()
        for _ in range(4):
            random_edits(workspace, rng, 10)
            assert contents(run.edit_at_random(0, 0)) == contents(picture(workspace))
            assert contents(run.edit_at_random(rng.random(), 10)) == contents(picture(workspace))
        run.close()
        random_edits(workspace, rng, 10)


def test_each_call_names_what_it_changed(begin, workspace):
    sh(workspace, "mkdir old; touch kept edited removed mode old/a")
    run = begin()
    run.call(
        "echo 1 > edited; rm removed; chmod +x mode; touch kept; mv old new; mkdir -p x/y empty; "
        "ln -s /etc x/y/z"
    )
    assert {event["path"]: event["change"] for event in run.events("file_changed")} == {
        **dict.fromkeys(("edited", "mode"), "modified"),
        **dict.fromkeys(("removed", "old/a"), "deleted"),
        **dict.fromkeys(("new/a", "empty", "x/y/z"), "created"),
    }
    assert run.events("file_changed")[-1]["link_target"] == "/etc"
    assert run.call("echo 2 > new/a; rm x/y/z").changed == ["new/a", "x/y/z"]
    assert run.call("touch temporary; sleep 1; rm temporary; mkfifo pipe").changed == []


@pytest.mark.parametrize(
    "text",
    [
        "echo 2 > a; touch -d @1000 a",
        "python3 -c \"import mmap; file = open('a', 'r+b'); mmap.mmap(file.fileno(), 0)[:1] = b'2'\"",
        "python3 -c \"import os; [os.utime('bc'[n % 2]) for n in range(40000)]\"; echo 2 > a",
        "ln a other; echo 2 > other",
    ],
)
def test_a_change_is_seen_however_it_is_made(begin, workspace, text):
    sh(workspace, "echo 1 > a; touch -d @1000 a b c")
    assert "a" in begin().call(text).changed
    assert (workspace / "a").read_text() == "2\n"


def test_a_change_that_no_event_tells_of_is_found_at_the_end(begin, workspace):
    sh(workspace, "echo 1 > a")
    run = begin()
    run.call("sleep 0.02; ln a b; echo 2 >> b; rm b")
    run.close()
    assert (workspace / "a").read_text() == "1\n2\n"


def test_a_save_that_keeps_size_and_time_is_brought_in(begin, workspace, hints):
    run = begin()
    for number in range(10):
        sh(workspace, f"echo {number} > a; touch -d @1000 a")
        assert run.call("cat a").output == f"{number}\n"


def test_diffs_are_bounded(begin):
    run = begin()
    run.call("for n in $(seq 20); do seq 9000 > long$n; done")
    diffs = [event["diff"] for event in run.events("file_changed")]
    assert all(len(diff) < 17_000 and "left out" in diff for diff in diffs)
    assert sum(map(len, diffs)) < 150_000


def test_no_container_has_the_users_folder_or_a_writable_one_of_the_hosts(start, workspace):
    (workspace / "main.tf").write_text("")
    executor = start("terraform")
    assert executor.call("terraform", action="validate").ok
    mounts = [mount for container in containers_of(executor.run_id) for mount in container["Mounts"]]
    assert len({mount["Name"] for mount in mounts if mount["Destination"] == "/workspace"}) == 2
    assert not any(
        mount["RW"] or str(workspace) in mount["Source"] for mount in mounts if mount["Type"] == "bind"
    )


@pytest.mark.parametrize(
    "damage", ["rm -rf ./*", "rm src/a; echo planted | tee b src/new; mkdir __pycache__", "chmod 0 . src"]
)
def test_what_happened_to_a_kept_copy_reaches_neither_the_user_nor_the_next_run(begin, workspace, damage):
    sh(workspace, "mkdir src; echo mine | tee src/a b")
    before = picture(workspace)
    (first := begin()).call("true")
    in_volume(first, damage)
    second = begin()
    assert contents(second.edit_at_random(0, 0)) == contents(before)
    second.close()
    assert picture(workspace) == before


def test_a_copy_is_kept_until_it_is_pruned(begin, workspace):
    sh(workspace, "echo 1 > a; sleep 0.05")

    def inode_and_time():
        with contextlib.closing(begin()) as run:
            return run.call("stat -c '%i %z' a").output, run.events("container_started")[0]

    first, started = inode_and_time()
    assert inode_and_time()[0] == first
    assert "Copies removed: 0" in cli("prune").output
    assert "Copies removed: 1" in cli("prune", "--all").output
    with connect() as client:
        assert not client.volumes({"name": started["settings"]["HostConfig"]["Mounts"][0]["Source"]})[
            "Volumes"
        ]
    assert inode_and_time()[0] != first


def test_hidden_content_is_nowhere_in_the_volume(begin, workspace):
    sh(
        workspace,
        "git init -q; mkdir .ssh; echo hunter | tee .env .ssh/id a.tfstate; git add -Af; echo open > b",
    )
    (run := begin("[workspace]")).call("true")
    assert (
        in_volume(
            run, "grep -rlE 'hunter|open' .; git cat-file --batch-all-objects --batch | grep -c hunter; :"
        )
        == "./b\n0\n"
    )


def test_caches_stay_in_the_sandbox(begin, workspace):
    sh(
        workspace,
        "mkdir -p src/__pycache__ target; touch src/__pycache__/hosts target/{CACHEDIR.TAG,hosts}; "
        "echo 1 | tee src/a b",
    )
    run = begin()
    result = run.call(
        """find . -name hosts; echo 2 | tee src/a b > /dev/null
        for cache in src/__pycache__ .pytest_cache .ruff_cache .mypy_cache/3 target/debug other
        do mkdir -p $cache; touch $cache/x; done
        touch other/CACHEDIR.TAG src/CACHEDIR.TAG"""
    )
    assert (result.ok, result.output, result.changed) == (True, "", ["b", "src/a"])
    assert run.call("ls .mypy_cache/3 && echo 3 > src/a").changed == ["src/a"]
    run.close()
    assert (
        sh(workspace, "ls -A . src target")
        == ".:\nb\nsrc\ntarget\n\nsrc:\n__pycache__\na\n\ntarget:\nCACHEDIR.TAG\nhosts\n"
    )


def test_folders_nested_too_deeply_are_refused_and_later_commands_work(begin, workspace):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as state:
        run = begin(state_dir=state)
        result = run.call(
            "touch fine; python3 -c \"import os\nfor _ in range(1500): os.mkdir('d'); os.chdir('d')\""
        )
        assert (result.ok, result.changed, os.listdir(workspace)) == (False, ["fine"], ["fine"])
        assert "nested 100 deep" in result.denied[0]
        assert run.call("ls").output == "fine\n"
        assert run.undo().left == {}
        with connect() as client:
            prune_copies(client, Path(state), 0)


def test_a_sparse_file_stays_sparse(begin, workspace):
    run = begin()
    assert run.call("python3 -c \"file = open('a', 'wb'); file.seek(50 << 20); file.write(b'x')\"").ok
    run.call("rm a")
    run.undo(to=1)
    assert (workspace / "a").stat().st_size > 50 << 20 > (workspace / "a").stat().st_blocks * 512 * 10


def test_an_edit_keeps_hard_links_and_extended_attributes(begin, workspace):
    sh(workspace, "echo 1 | tee a marked; ln a b")
    os.setxattr(workspace / "marked", "user.note", b"kept")
    run = begin()
    run.call("echo 2 >> a; echo 2 >> marked")
    assert run.call("cat b").output == "1\n2\n"
    assert (workspace / "a").samefile(workspace / "b") and os.getxattr(
        workspace / "marked", "user.note"
    ) == b"kept"


def test_a_link_swapped_in_during_a_scan_is_not_followed(begin, workspace, tmp_path, hints):
    def swap():
        while not done.is_set():
            for name in ("folder", "file"):
                for old, new in ((name, "spare"), (f"{name}.link", name), ("spare", f"{name}.link")):
                    with contextlib.suppress(OSError):
                        os.rename(workspace / old, workspace / new)

    sh(tmp_path, "mkdir outside; echo beyond > outside/file")
    sh(
        workspace,
        "mkdir folder; touch folder/file file; ln -s ../outside folder.link; ln -s ../outside/file file.link",
    )
    outside, run, done = picture(tmp_path / "outside"), begin(), threading.Event()
    (swapper := threading.Thread(target=swap)).start()
    try:
        seen = [run.call("grep -rs beyond .; echo x >> folder/file").output for _ in range(40)]
    finally:
        done.set()
        swapper.join()
    run.undo(force=True)
    assert picture(tmp_path / "outside") == outside and "beyond" not in "".join(seen)


def test_ctrl_c_while_changes_are_written_loses_none(begin, workspace, monkeypatch):
    def interrupted(*arguments, **options):
        monkeypatch.setattr(os, "utime", utime)
        raise KeyboardInterrupt

    run, utime = begin(), os.utime
    run.call("true")
    monkeypatch.setattr(os, "utime", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run.call("echo 1 | tee a b")
    assert run.call("cat a b").output == sh(workspace, "cat $(ls -A)") == "1\n1\n"
    assert (run.undo().left, os.listdir(workspace)) == ({}, [])


def test_an_engine_that_shares_no_folder_works(workspace, state_dir, tmp_path):
    """The engine has another folder at the workspace's path, and none of the state folder's content."""
    if os.getuid():
        pytest.skip("A mount namespace takes root.")
    setup = "environment: {setup: {run: ['mkdir .venv; cp requirements.txt .venv/made']}}"
    (tmp_path / "policy.yaml").write_text(f"version: 1\nextends: [workspace, terraform]\n{setup}\n")
    (workspace / "engines").touch()
    inside = f"""mount -t tmpfs tmpfs {workspace}; mount -t tmpfs tmpfs {state_dir}; cd {workspace}
        echo set-up > requirements.txt; echo 'resource "terraform_data" "a" {{}}' > main.tf
        trap '{EXECUTOR} prune --all > /dev/null' EXIT
        {EXECUTOR} exec -p ../policy.yaml 'cat .venv/made > a
        grep -o localhost /etc/hosts | head -1 >> a; terraform apply' > /dev/null
        cat a; grep -c terraform_data terraform.tfstate; {EXECUTOR} undo last > /dev/null; ls"""
    done = subprocess.run(["unshare", "-m", "bash", "-ec", inside], capture_output=True, text=True)
    assert done.stdout == "set-up\nlocalhost\n1\nmain.tf\nrequirements.txt\nterraform.tfstate\n", done.stderr
    assert os.listdir(workspace) == ["engines"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_taking_away_permissions_hides_nothing_and_stops_no_undo(begin, tmp_path):
    """Permissions never stop root, so this drops root in a child process."""

    def check(folder):
        sh(folder, "mkdir -p w/locked; echo old > w/locked/a; chmod 555 w/locked")
        before = picture(folder / "w")
        run = Run(folder / "w", policy, state_dir=folder / "state")
        result = run.call(
            """mkdir -p dark/.vscode; echo evil > dark/.vscode/tasks.json; echo new | tee locked/a dark/b
            chmod 0 dark/.vscode dark/b dark locked/a locked"""
        )
        assert [denied.partition(":")[0] for denied in result.denied] == ["dark/.vscode"]
        assert result.changed == ["dark/b", "locked", "locked/a"]
        assert run.call("chmod 700 dark dark/b; ls -A dark; cat dark/b").output == "b\nnew\n"
        assert run.undo().left == {}
        assert picture(folder / "w") == before
        assert run.redo().left == {}
        with connect() as client:
            prune_copies(client, folder / "state", 0)

    (tmp_path / "policy.yaml").write_text(f"{ANYTHING}extends: workspace\n")
    policy = load_policy(tmp_path / "policy.yaml")
    begin().call("touch a")  # The child may not be able to read the source, so it is all imported here.
    with connect() as client, tempfile.TemporaryDirectory() as folder:
        engine_group = os.stat(engine_sockets(client)[0]).st_gid
        if not os.getuid():
            os.chown(folder, 4242, 4242)
        if not (child := os.fork()):
            try:
                with contextlib.suppress(PermissionError):
                    os.setgroups([engine_group])
                    os.setgid(4242)
                    os.setuid(4242)
                    ctypes.CDLL(None).prctl(4, 1)  # Dumpable again, as an ordinary process is.
                    os.environ["HOME"] = os.environ["XDG_CONFIG_HOME"] = f"{folder}/home"
                check(Path(folder))
                os._exit(0)
            except BaseException:
                traceback.print_exc()
                sys.stderr.flush()
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
