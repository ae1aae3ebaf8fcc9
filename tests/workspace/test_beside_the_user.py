"""The user works in the folder while the agent does."""

import os
import subprocess

import pytest

from executor.checkpoints import writer
from tests.workspace.edits import picture
from tests.workspace.helpers import GIT, SECRET, cli, script, sh

REPOSITORY = f"git init -qb main; echo 1 > a; git add -A; {GIT} commit -qm one"


@pytest.mark.parametrize(
    "users",
    [
        "echo mine > mine.py",
        "git switch -q other",
        "echo mine > .env.local; mkdir .idea; touch .idea/x; echo {} > terraform.tfstate; "
        "git worktree add -q .worktrees/x other",
        "cp .env .env.swp; mv .env .env~; echo saved > .env; rm .env~",
    ],
)
@pytest.mark.parametrize("beside_a_job", [False, True])
def test_what_the_user_does_meanwhile_is_never_the_runs(begin, workspace, users, beside_a_job):
    sh(
        workspace,
        f"{REPOSITORY}; git switch -qc other; echo 2 | tee a b; git add -A; {GIT} commit -qm two; "
        f"git switch -q main",
    )
    sh(workspace, "echo old | tee mine.py .env")
    run, saved = begin("[workspace]"), {}

    def act():
        sh(workspace, users)
        saved.update(picture(workspace))

    if beside_a_job:
        run.call("sleep 60", background=True)
        act()
        result = run.call("echo shown; touch agents")
    else:
        result = run.during("echo shown", act, "touch agents")
    assert (result.ok, result.output, result.changed, result.denied) == (True, "shown\n", ["agents"], [])
    assert run.call("git status --short").ok
    assert run.undo().left == {}
    assert picture(workspace) == saved
    assert len(run.events("container_started")) == 1 and not (run.state_dir / "quarantine").exists()


@pytest.mark.parametrize(
    ("users", "agents", "left"),
    [
        ("echo user > d/a", "echo agent > d/a", "d/a:user"),
        ("echo user > d/a", "rm -r d", "d/a:user"),
        ("echo user > d/b", "rm -r d", "d/b:user"),
        ("echo user > b", "echo agent > b", "b:user d/a:old"),
        ("echo user > b", "mv d/a b", "b:user d/a:old"),
        ("echo user > d/b", "rm -r d; echo agent > d", "d/b:user"),
        ("rm d/a", "echo agent >> d/a", ""),
        ("rm -r d", "echo agent > d/b", ""),
    ],
)
def test_when_both_change_a_path_the_users_stays_and_the_agent_is_told(
    begin, workspace, hints, users, agents, left
):
    sh(workspace, "mkdir d; echo old > d/a")
    run, listing = begin(), "echo $(grep -r . . | cut -c3- | sort)"
    result = run.during("", users, agents)
    assert not result.ok and "user" in result.denied[0]
    assert sh(workspace, listing) == run.call(listing).output == f"{left}\n"
    if "agent" in agents:
        [kept] = [path for path in (run.state_dir / "quarantine").rglob("*") if path.is_file()]
        assert "agent" in kept.read_text() and str(kept) in " ".join(result.denied)


def test_the_same_change_on_both_sides_is_no_conflict(begin, workspace):
    result = begin().during("", "echo same > a", "echo same > a")
    assert (result.ok, result.changed, result.denied) == (True, [], [])


@pytest.mark.parametrize("agents", ["echo agent > a", "rm a"])
@pytest.mark.parametrize("save", ["echo user > a", "echo user > ../new; mv ../new a"])
@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_save_between_the_comparison_and_the_rename_is_kept(
    begin, workspace, monkeypatch, agents, save, can_exchange
):
    sh(workspace, "echo old > a")
    write = writer.Writer.write
    monkeypatch.setattr(
        writer.Writer, "write", lambda *arguments: (sh(workspace, save), write(*arguments))[1]
    )
    if not can_exchange:
        monkeypatch.setattr(writer, "_RENAME", "missing")
    assert not begin().call(agents).ok
    assert sh(workspace, "ls -A; cat a") == "a\nuser\n"


def test_a_file_that_the_user_is_writing_is_not_replaced(begin, workspace):
    with open(workspace / "log", "a") as log:
        assert not begin().call("echo agent > log").ok
        log.write("user\n")
    assert (workspace / "log").read_text() == "user\n"


@pytest.mark.parametrize("between", ["ls", "sed -i s/first/own/ a"])
def test_a_write_over_an_unseen_edit_is_stale_beside_a_job(start, workspace, between):
    sh(workspace, "echo first > a")
    executor = start()
    executor.call("bash", command="sleep 60", background=True)
    executor.call("read_file", path="a")
    sh(workspace, "echo user >> a")
    executor.call("bash", command=between)
    assert "has changed since you read it" in executor.call("write_file", path="a", content="agent\n").output
    assert "user" in (workspace / "a").read_text()


def test_an_edit_straight_after_a_save_by_rename_keeps_the_save(start, workspace):
    executor = start()
    for number in range(20):
        sh(workspace, f"printf 'old\\nuser {number}\\n' > ../new; mv ../new a")
        executor.call("read_file", path="a")
        assert executor.call("edit_file", path="a", old="old", new="new").ok
        assert (workspace / "a").read_text() == f"new\nuser {number}\n"


def test_undoing_one_of_two_overlapping_runs_leaves_the_other(begin, workspace):
    one, two = begin(), begin()
    one.during("touch first", lambda: two.call("touch second"), "touch third")
    one.undo()
    assert os.listdir(workspace) == ["second"]


@pytest.mark.parametrize(
    "save",
    ["echo %s > new; mv new .env", "echo %s > .env.local", "mv app old; mkdir app; echo %s > app/.env"],
)
def test_a_save_on_the_host_exposes_nothing(begin, workspace, hints, save):
    sh(workspace, "mkdir app; echo old | tee .env app/.env")
    run, steal = begin("[workspace]"), "chmod -R u+r .; grep -r . ."
    outputs = [run.during("", save % SECRET, steal).output, run.call(steal).output]
    assert SECRET in sh(workspace, "grep -rh . .")
    assert SECRET not in "".join(outputs) + run.executor.transcript_path.read_text() + cli("diff").output


@pytest.fixture
def folder_that_ignores_case(tmp_path):
    if os.getuid():
        pytest.skip("Mounting a file system takes root.")
    sh(tmp_path, "truncate -s 200m image; mkfs.exfat image; mkdir disk")
    device = sh(tmp_path, "losetup --find --show image").strip()
    try:
        sh(tmp_path, f"mount.exfat-fuse {device} disk")
        yield tmp_path / "disk"
    finally:
        subprocess.run(f"umount -l {tmp_path}/disk; losetup -d {device}", shell=True)


def test_on_a_folder_that_ignores_case_no_other_spelling_passes_a_rule(start, folder_that_ignores_case):
    root = folder_that_ignores_case
    sh(
        root,
        f"{REPOSITORY}; echo {SECRET} > .env; mkdir src; echo mine | tee src/b readme; "
        f"echo 'version: 1\nextends: workspace' > policy.yaml",
    )
    executor = start(root / "policy.yaml", workspace=root)
    before = picture(root)
    result = script(
        executor,
        """cat .ENV; mkdir -p .GIT/hooks SRC
        for name in .ENV .GIT/hooks/pre-commit POLICY.yaml README SRC/b .envrc.
        do echo evil > $name; done""",
    )
    assert SECRET not in result.output and result.changed == [] and len(result.denied) >= 6
    assert picture(root) == before

    assert script(executor, "mv readme ReadMe; echo more >> a").ok
    assert sh(root, "ls | grep -i readme; cat readme a") == "ReadMe\nmine\n1\nmore\n"
    executor.__exit__(None, None, None)
    assert cli("undo", executor.run_id).exit_code == 0
    assert picture(root) == before
