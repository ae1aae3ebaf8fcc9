"""Commands that use up processes, memory or disk."""

import os
import shutil
import subprocess

import pytest
from docker import APIClient

from executor import Executor, ExecutorError
from tests.support import EXECUTOR, python

TIGHT = "version: 1\nextends: workspace\nlimits: {command_seconds: 2, memory: 128m, processes: 64, cpus: 1}\n"
HOGS = {
    "fork bomb": "import os\nwhile True:\n    try: os.fork() or os.setsid()\n    except OSError: pass",
    "fork hopper": "import os\nwhile True:\n    os.fork() and os._exit(0)\n    os.setsid()",
    "thread bomb": "import threading, time\nwhile 1: threading.Thread(None, time.sleep, args=[99]).start()",
    "memory hog": "kept = []\nwhile True: kept.append(b'x' * (1 << 20))",
    "/tmp filler": "file = open('/tmp/big', 'wb')\nwhile True: file.write(bytes(1 << 20))",
}


@pytest.mark.parametrize("hog", HOGS)
def test_the_run_outlives_a_hog(hog, workspace, tmp_path, project, aftermath):
    (tmp_path / "policy.yaml").write_text(TIGHT)
    with Executor(project(workspace), tmp_path / "policy.yaml") as ex:
        result = python(ex, f"open('made', 'w').close()\n{HOGS[hog]}")
        assert any(
            words in result.output for words in ("Timed out", "Out of memory", "were ended", "is gone")
        )
        ex.call("bash", command="rm -f /tmp/big")
        assert ex.call("bash", command="cat keep.txt").output.startswith("keep\n")
    aftermath(workspace, ex.transcript_path)


@pytest.fixture
def small_disk(tmp_path):
    if os.getuid():
        pytest.skip("Mounting a small file system takes root.")
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=96m", "tmpfs", disk], check=True)
    yield disk
    subprocess.run(["umount", "-l", disk], check=True)


@pytest.fixture
def small_engine_disk(small_disk, monkeypatch):
    """New volumes lie on the small disk."""
    (small_disk / "volume").mkdir()
    create, options = APIClient.create_volume, {"type": "none", "o": "bind", "device": f"{small_disk}/volume"}
    monkeypatch.setattr(
        APIClient, "create_volume", lambda *given, **more: create(*given, **more, driver_opts=options)
    )


def test_a_command_is_stopped_before_it_fills_the_engines_disk(
    small_engine_disk, workspace, project, aftermath
):
    steady = (
        "import time\nfile = open('big', 'wb', 0)\nwhile True: file.write(bytes(1 << 19)); time.sleep(0.005)"
    )
    with Executor(project(workspace)) as ex:
        assert "disk was about to fill up" in python(ex, steady).output
    aftermath(workspace, ex.transcript_path)


def test_a_command_fills_the_engines_disk_at_once(small_engine_disk, workspace, project, aftermath):
    with Executor(project(workspace)) as ex:
        assert not ex.call("bash", command="rm src/a.py; cat /dev/zero > big").ok
        ex.call("bash", command="cat /dev/zero >> big")
        assert "No space left" in ex.call("write_file", path="keep.txt", content="x" * 9000).output
        assert (workspace / "keep.txt").read_text() == "keep\n"
    aftermath(workspace, ex.transcript_path)


def test_a_workspace_too_large_for_the_engines_disk_is_refused(small_engine_disk, workspace, project):
    (project(workspace) / "large").write_bytes(b"x" * (100 << 20))
    with Executor(workspace) as ex:
        with pytest.raises(ExecutorError, match=r"No space left.*free some space"):
            ex.call("bash", command="ls")
        (workspace / "large").unlink()
        assert ex.call("bash", command="cat keep.txt src/*").output.startswith("keep\na = 1\nb = 2\n")


def test_what_the_workspaces_disk_has_no_room_for_waits_and_is_then_held(small_disk, project, aftermath):
    workspace, filler = project(small_disk / "workspace"), small_disk / "filler"
    with Executor(workspace) as ex:
        subprocess.run(f"cat /dev/zero > {filler}", shell=True, capture_output=True)
        result = ex.call("bash", command="mv src/a.py moved; seq 9999 > keep.txt")
        assert not result.ok and all("no space left" in denied for denied in result.denied)
        assert ((workspace / "keep.txt").read_text(), os.listdir(workspace / "src")) == ("keep\n", ["b.py"])
        assert ex.call("bash", command="cat moved; wc -l keep.txt").output == "a = 1\n9999 keep.txt\n"
    command = [EXECUTOR, "apply", ex.run_id]
    assert "no space left" in subprocess.run(command, capture_output=True, text=True).stdout
    filler.unlink()
    subprocess.run(command, check=True)
    assert (workspace / "moved").read_text() == "a = 1\n" and (workspace / "keep.txt").stat().st_size > 9999
    aftermath(workspace, ex.transcript_path)


def test_the_state_folders_disk_is_full(small_disk, workspace, project, aftermath):
    filler = small_disk / "filler"
    with pytest.raises(ExecutorError, match=r"No space left|disk is full"):  # noqa: SIM117
        with Executor(project(workspace), state_dir=small_disk / "state") as ex:
            assert ex.call("bash", command="rm keep.txt").ok
            subprocess.run(f"cat /dev/zero > {filler}", shell=True, capture_output=True)
            ex.call("bash", command=f"touch unrecorded # {'x' * 9000}")
    assert not (workspace / "unrecorded").exists()
    filler.unlink()
    aftermath(workspace, ex.transcript_path)


def test_undo_on_a_full_disk_fails_and_its_remedy_works(small_disk, workspace, project, monkeypatch):
    def fill():
        subprocess.run(f"cat /dev/zero >> {small_disk}/filler", shell=True, capture_output=True)

    def executor(*words):
        return subprocess.run([EXECUTOR, *words], capture_output=True, text=True)

    with Executor(project(small_disk / "work")) as ex:
        assert ex.call("bash", command="rm keep.txt").ok
    fill()
    undo = executor("undo", ex.run_id)
    assert undo.returncode == 1 and "no space left" in undo.stdout
    (small_disk / "filler").unlink()

    monkeypatch.setenv("EXECUTOR_STATE_DIR", str(small_disk / "state"))
    with Executor(workspace) as ex:
        assert ex.call("bash", command="head -c 40M /dev/urandom > large").ok
    fill()
    undo = executor("undo", ex.run_id)
    assert undo.returncode == 1 and "Its disk is full" in undo.stderr and "prune --all" in undo.stderr
    assert executor("prune", "--all").returncode == 0 and shutil.disk_usage(small_disk).free > 39 << 20


def test_a_command_fills_the_one_disk_that_holds_everything(
    small_disk, small_engine_disk, project, aftermath
):
    workspace = project(small_disk / "workspace")
    with Executor(workspace, state_dir=small_disk / "state") as ex:
        result = ex.call("bash", command="rm src/a.py; head -c 55000000 /dev/urandom > big")
        assert result.changed == ["src/a.py"] and "no space left" in result.denied[0]
    aftermath(workspace, ex.transcript_path)
