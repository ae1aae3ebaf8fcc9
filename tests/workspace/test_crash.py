import os
import random
import signal
import subprocess
import sys
import time

import pytest

from executor.workspace import recovery
from tests.support import EXECUTOR, containers_of, eventually
from tests.workspace.helpers import HostRun, cli, picture, random_edits, sh, undo_run

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
SEEDS = range(int(os.environ.get("UNDO_SEEDS", 15)))
RULES = "{write: ['**'], read_only: ['**/.envrc']}"


def killed(action, after=None):
    """Runs an action in a child that is killed at its end, or at its `after`th call into the system."""
    if child := os.fork():
        return os.waitpid(child, 0)
    left = after

    def count(frame, event, function):
        nonlocal left
        if event == "c_call" and (
            function.__module__ == "posix" or function.__name__ in ("execute", "commit")
        ):
            left -= 1
            if left < 0:
                os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.setprofile(count if after is not None else None)
        action()
    finally:
        os.kill(os.getpid(), signal.SIGKILL)


def killed_mid_call(workspace, state_dir, policy, script):
    def work():
        HostRun(workspace, state_dir, policy, run_id="killed").workspace.before_call(1)
        sh(workspace, script)

    killed(work)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_run_killed_at_any_moment_is_undone(begin, workspace, state_dir, policy, seed):
    def work():
        run = HostRun(workspace, state_dir, rules, run_id="killed")
        for _ in range(3):
            run.call(lambda: random_edits(workspace, rng, 4))
        run.close()

    rng, rules = random.Random(seed), policy()
    random_edits(workspace, rng, 12)
    before = picture(workspace)
    killed(work, after=rng.randrange(900))
    begin().close()
    if picture(workspace) != before:
        assert undo_run(state_dir, "killed").left == {}
    assert picture(workspace) == before


@pytest.mark.parametrize("seed", SEEDS)
def test_an_undo_killed_at_any_moment_can_be_run_again_or_taken_back(begin, workspace, seed):
    rng = random.Random(seed)
    random_edits(workspace, rng, 30)
    before = picture(workspace)
    run = begin()
    run.call(lambda: random_edits(workspace, rng, 25))
    run.close()
    after = picture(workspace)
    for _ in range(2):
        killed(run.undo, after=rng.randrange(50, 500))
    if seed % 2:
        assert run.undo().left == {}
        assert picture(workspace) == before
    if picture(workspace) != after:
        killed(run.redo, after=rng.randrange(50, 500))
        assert run.redo().left == {}
    assert picture(workspace) == after


def test_the_next_run_takes_back_a_killed_runs_forbidden_write(begin, workspace, state_dir, policy):
    killed_mid_call(workspace, state_dir, policy(RULES), "echo evil > .envrc")
    assert ".envrc" in begin(RULES).workspace.warnings[0]
    assert os.listdir(workspace) == []


def test_what_the_user_does_after_a_kill_is_theirs(workspace, state_dir, policy, monkeypatch):
    monkeypatch.setattr(recovery, "_SUSPECT_NS", recovery._LINGER_NS)
    sh(workspace, "echo old | tee agents both; mkdir ../older; touch ../older/file")
    killed_mid_call(workspace, state_dir, policy(RULES), "echo agent | tee agents both")
    time.sleep(0.7)
    sh(workspace, "echo user | tee both new .envrc; mv ../older .")
    assert "both" in undo_run(state_dir, "killed").left
    assert sh(workspace, "cat agents both new .envrc older/file") == "old\nuser\nuser\nuser\n"


def test_undo_works_after_the_real_controller_is_killed(workspace, state_dir):
    sh(workspace, "echo old > a; echo old > b")
    before = picture(workspace)
    (workspace.parent / "policy.yaml").write_text(
        "version: 1\nextends: workspace\ncommands: {allow: [bash]}\n"
    )
    (workspace / "job.sh").write_text("rm b job.sh; echo evil > .envrc; echo new > a; sleep 60")
    command = [EXECUTOR, "exec", "-w", workspace, "-p", workspace.parent / "policy.yaml", "bash job.sh"]
    with subprocess.Popen(command) as controller:
        eventually(lambda: (workspace / "a").read_text() == "new\n")
        controller.kill()
    [transcript] = (state_dir / "runs").iterdir()
    eventually(lambda: not containers_of(transcript.stem))
    result = cli("undo", "last")
    assert ".envrc is read-only" in result.output
    (workspace / "job.sh").unlink()
    assert picture(workspace) == before
