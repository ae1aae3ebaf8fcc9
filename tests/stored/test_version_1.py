"""What executor 0.1.0 really wrote still opens. record.py says how it was made."""

import os
import shutil
import subprocess
import tarfile
import threading
from pathlib import Path

import pytest

from executor import load_policy
from executor.locks import exclusive
from executor.policy.policy import own_rules
from executor.sandbox.engine import connect
from executor.workspace.slots import prune_copies
from tests.agent.scripted import ScriptedOllama, bash
from tests.support import EXECUTOR, events
from tests.workspace.helpers import cli, sh

TOP = Path("/tmp/executor-version-1")  # The stored runs name their workspaces by this path.
UNTOUCHED = ".env:.env\na.txt:a.txt\nrun:run\nsrc/b.txt:src/b.txt\n"


@pytest.fixture
def enter(monkeypatch):
    """Unpacks the archive. Gives what goes into one of its workspaces and returns that one's transcript."""

    def enter(name):
        monkeypatch.chdir(TOP / name)
        return next(path for path in TOP.glob("state/runs/*") if events(path)[1]["workspace"] == os.getcwd())

    with exclusive(TOP.with_suffix(".lock")):
        shutil.rmtree(TOP, ignore_errors=True)
        with tarfile.open(Path(__file__).with_name("version-1.tar.gz")) as archive:
            archive.extractall(TOP, filter="tar")
        monkeypatch.setenv("EXECUTOR_STATE_DIR", str(TOP / "state"))
        yield enter
        with connect() as client:
            prune_copies(client, TOP / "state", 0)
        shutil.rmtree(TOP)


def files():
    return sh(".", "grep -R . | sort")


def as_root():
    if os.getuid():
        pytest.skip("The stored files are root's.")


def test_the_policy_and_the_transcripts(enter):
    assert own_rules(load_policy(TOP / "policy.yaml").resolved) == own_rules(
        events(enter("closed"))[1]["policy"]
    )
    for name, state in (("closed", "intact"), ("undone", "intact"), ("killed", "unsealed")):
        assert state in cli("verify", "--trusted-keys", TOP / "signer.pub", enter(name)).output
        assert "bash" in cli("show", "last").output and cli("review", "last").exit_code == 0


def test_a_run_is_shown_undone_and_redone(enter):
    as_root()
    enter("closed")
    edited = files()
    assert (
        cli("diff", "--names").output
        == "modified a.txt\ncreated  link\ncreated  new/c.txt\nmodified run\ndeleted  src/b.txt\n"
    )
    assert cli("diff", "--step", 3).output.endswith(" a.txt\n agent\n+again\n")
    assert "Left" not in cli("undo", "last").output and files() == UNTOUCHED
    assert "Left" not in cli("undo", "last", "--redo").output and files() == edited


def test_an_undone_run_is_redone(enter):
    as_root()
    enter("undone")
    assert cli("undo", "last", "--redo").exit_code == 0
    assert Path("link").read_text() == "a.txt\nagent\n"


def test_the_call_that_a_killed_run_never_recorded_is_undone(enter):
    as_root()
    enter("killed")
    for heartbeat in TOP.glob("state/checkpoints/*/runs/*/presence"):
        heartbeat.touch()  # Unpacking has given every file a new change time.
    sh(".", "sleep 0.6; echo mine > later")
    assert cli("diff", "--step", 2, "--names").output == "created  late.txt\ndeleted  src/b.txt\n"
    cli("undo", "last")
    assert Path("later").read_text() == "mine\n"
    Path("later").unlink()
    assert files() == UNTOUCHED


def test_a_run_is_resumed(enter):
    as_root()
    old = enter("closed").stem
    with ScriptedOllama() as model:
        threading.Thread(target=model.serve_forever, args=[0.01], daemon=True).start()
        model.play(bash("echo resumed >> a.txt"), "Done.")
        subprocess.run([EXECUTOR, "resume", "last"], env=os.environ | {"OLLAMA_HOST": model.url}, check=True)
        model.shutdown()
    assert "echo again" in str(model.requests[0]) and Path("a.txt").read_text().endswith("again\nresumed\n")
    cli("undo", "last")
    cli("undo", old)
    assert files() == UNTOUCHED
