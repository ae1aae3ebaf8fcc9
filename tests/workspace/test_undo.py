import os
import random
import shutil

import pytest

from executor.errors import WorkspaceError
from executor.workspace import store
from executor.workspace.history import open_history
from tests.workspace.helpers import GIT, picture, random_edits, sh, undo_run


@pytest.mark.parametrize("seed", range(int(os.environ.get("UNDO_SEEDS", 12))))
def test_any_step_of_random_edits_is_restored_exactly(begin, workspace, hints, seed):
    rng = random.Random(seed)
    random_edits(workspace, rng, 30)
    pictures = [picture(workspace)]
    run = begin()
    for _ in range(4):
        run.call(lambda: random_edits(workspace, rng, 8))
        pictures.append(picture(workspace))
    for step in [*rng.sample(range(5), 3), 4, 0]:
        assert run.undo(to=step).left == {}
        assert picture(workspace) == pictures[step]
    if pictures[0] != pictures[4]:
        assert run.redo().left == {}
        assert picture(workspace) == pictures[4]


@pytest.mark.parametrize("seed", range(int(os.environ.get("UNDO_SEEDS", 12))))
def test_random_edits_by_the_user_are_never_lost(begin, workspace, seed):
    rng = random.Random(seed)
    random_edits(workspace, rng, 30, specials=False)
    run = begin()
    run.call(lambda: random_edits(workspace, rng, 12, specials=False))
    agents = picture(workspace)
    random_edits(workspace, rng, 8, specials=False)
    users = {path: state for path, state in picture(workspace).items() if agents.get(path) != state}
    run.call("true")
    run.undo()
    assert users.items() <= picture(workspace).items()


def test_wiping_a_workspace_is_undone_with_its_repositories_and_hard_links(begin, workspace):
    sh(
        workspace,
        f"""git init -q; echo build > .gitignore; echo 1 > a; git add -A; {GIT} commit -qm one
        mkdir -p build empty/inner vendor/lib; echo out > build/out; ln a twin; ln -s /nowhere link
        cd vendor/lib; git init -q; echo 2 > b; git add -A; {GIT} commit -qm nested""",
    )
    before = picture(workspace, hard_links=True)
    run = begin()
    run.call("find . -mindepth 1 -delete; chmod 700 .")
    assert run.undo().left == {}
    assert picture(workspace, hard_links=True) == before
    sh(workspace, "git fsck; git -C vendor/lib fsck")


@pytest.mark.parametrize(
    "script", ["rm b", "echo more >> a", "rm b; echo other > b", "ln a c; echo more >> c"]
)
def test_hard_links_come_back_as_hard_links(begin, workspace, hints, script):
    sh(workspace, "echo 1 > a; ln a b")
    before = picture(workspace, hard_links=True)
    run = begin()
    run.call(script)
    run.undo()
    assert picture(workspace, hard_links=True) == before


def test_a_fifo_that_a_call_made_and_a_later_one_removed_comes_back(begin, workspace):
    run = begin()
    run.call("mkfifo pipe")
    run.call("rm pipe")
    run.undo(to=1)
    assert (workspace / "pipe").is_fifo()


def test_a_file_of_several_chunks_is_restored(begin, workspace):
    content = random.Random(0).randbytes(2 * store.CHUNK_BYTES + 5)
    (workspace / "big").write_bytes(content)
    run = begin()
    run.call("truncate -s 9 big")
    run.undo()
    assert (workspace / "big").read_bytes() == content


def test_a_file_edited_since_is_left_and_reported(begin, workspace):
    sh(workspace, "echo old > edited; echo old > plain")
    run = begin()
    run.call("echo agent | tee edited plain; mkdir new; touch new/agents")
    run.close()
    sh(workspace, "echo mine > edited; touch new/mine")
    undone = run.undo()
    assert set(undone.left) == {"edited", "new"}
    assert sh(workspace, "cat edited plain; ls new") == "mine\nold\nmine\n"


def test_edits_between_calls_stay_the_users(begin, workspace, hints):
    sh(workspace, "echo old | tee theirs both gone")
    run = begin()
    run.call("echo agent >> both")
    sh(workspace, "echo user | tee -a theirs both created; rm gone")
    assert [event.path for event in run.call("echo again >> both").files] == ["both"]
    assert set(run.undo().left) == {"both"}
    assert sh(workspace, "ls; cat theirs both") == "both\ncreated\ntheirs\nold\nuser\nold\nagent\nuser\n"
    run.undo(force=True)
    assert (workspace / "both").read_text() == "old\n"


def test_force_keeps_the_users_version_and_redo_brings_it_back(begin, workspace):
    sh(workspace, "echo old > a")
    run = begin()
    run.call("echo agent > a")
    sh(workspace, "echo mine > a")
    undone = run.undo(force=True)
    assert ((workspace / "a").read_text(), undone.set_aside["a"].read_text()) == ("old\n", "mine\n")
    run.redo()
    assert (workspace / "a").read_text() == "mine\n"


def test_undo_and_redo_change_nothing_the_second_time(begin, workspace):
    run = begin()
    run.call("touch a")
    assert [len(run.undo().restored) for _ in range(2)] == [1, 0]
    assert [len(run.redo().restored) for _ in range(2)] == [1, 0]
    assert (workspace / "a").exists()


def test_redo_leaves_what_the_user_edited_after_the_undo(begin, workspace):
    sh(workspace, "echo old > a")
    run = begin()
    run.call("echo agent > a")
    run.undo()
    sh(workspace, "echo mine > a")
    assert set(run.redo().left) == {"a"}
    assert (workspace / "a").read_text() == "mine\n"


def test_a_dry_run_changes_nothing(begin, workspace):
    run = begin()
    run.call("touch a")
    assert [change.path for change in run.undo(dry_run=True).restored] == ["a"]
    assert (workspace / "a").exists()
    with pytest.raises(WorkspaceError, match="nothing to redo"):
        run.redo()


def test_changes_while_a_job_lives_need_force(begin, workspace):
    run = begin()
    run.call("true", jobs=True)
    sh(workspace, "echo whose > between")
    assert [event.path for event in run.call("true").files] == ["between"]
    assert set(run.undo().left) == {"between"}
    run.undo(force=True)
    assert not (workspace / "between").exists()


def test_undo_follows_no_link_put_in_place_of_a_folder(begin, workspace, tmp_path):
    sh(tmp_path, "mkdir outside; echo agent > outside/made; mkdir workspace/d; echo old > workspace/d/gone")
    outside = picture(tmp_path / "outside")
    run = begin()
    run.call("rm d/gone; echo agent > d/made")
    sh(workspace, "rm -r d; ln -s ../outside d")
    assert set(run.undo(force=True).left) == {"d/gone"}
    assert picture(tmp_path / "outside") == outside


def test_the_users_git_records_are_untouched(begin, workspace):
    sh(workspace, f"git init -q; echo 1 > a; git add a; {GIT} commit -qm one; echo 2 > a; git add a")
    records = picture(workspace / ".git")
    run = begin("{write: ['**'], read_only: [.git]}")
    run.call("echo 3 > a")
    run.undo()
    assert (picture(workspace / ".git"), (workspace / "a").read_text()) == (records, "2\n")


def test_the_agents_commit_is_taken_back(begin, workspace):
    sh(workspace, f"git init -q; echo 1 > a; git add a; {GIT} commit -qm one")
    before = picture(workspace)
    run = begin()
    run.call(f"echo 2 > a; {GIT} commit -qam two")
    assert run.undo().left == {}
    assert picture(workspace) == before


@pytest.mark.parametrize("later", [f"{GIT} commit -qm three --allow-empty", "git branch mine"])
@pytest.mark.parametrize("during_run", [True, False])
def test_a_repository_that_the_user_built_on_is_left_whole(begin, workspace, later, during_run):
    sh(workspace, f"git init -q; echo 1 > a; git add a; {GIT} commit -qm one")
    run = begin()
    run.call(f"echo 2 > a; {GIT} commit -qam two")
    if not during_run:
        run.close()
    sh(workspace, f"sleep 0.02; {later}")
    records = picture(workspace / ".git")
    assert set(run.undo(force=True).left) == {".git"}
    assert (picture(workspace / ".git"), (workspace / "a").read_text()) == (records, "1\n")


def test_terraform_state_is_never_rewound(begin, workspace):
    sh(workspace, "echo 1 > terraform.tfstate")
    run = begin()
    run.call("echo 2 > terraform.tfstate; echo 1 > terraform.tfstate.backup; touch made", trusted=True)
    assert set(run.undo(force=True).left) == {"terraform.tfstate", "terraform.tfstate.backup"}
    assert sh(workspace, "ls; cat terraform.tfstate") == "terraform.tfstate\nterraform.tfstate.backup\n2\n"


def test_a_file_too_large_to_checkpoint_is_set_aside_rather_than_deleted(begin, workspace, monkeypatch):
    monkeypatch.setattr(store, "MAX_FILE_BYTES", 10)
    run = begin()
    run.call("seq 100 > big")
    assert run.undo().set_aside["big"].stat().st_size == 292
    assert not (workspace / "big").exists()


def test_damaged_content_is_never_restored(begin, workspace, state_dir):
    sh(workspace, "echo old > a")
    run = begin()
    run.call("echo agent > a")
    run.close()
    with open_history(state_dir, run.id) as history:
        history.store.db.execute("UPDATE chunks SET data = x'00'")
        history.store.commit()
    assert "damaged" in run.undo().left["a"]
    assert sh(workspace, "ls -A; cat a") == "a\nagent\n"


def test_a_live_run_is_not_undone(begin, state_dir):
    run = begin()
    with pytest.raises(WorkspaceError, match="still going"):
        undo_run(state_dir, run.id)


def test_a_workspace_that_became_a_link_is_not_undone(begin, workspace, tmp_path):
    run = begin()
    run.call("touch a")
    run.close()
    shutil.move(workspace, tmp_path / "other")
    workspace.symlink_to(tmp_path / "other")
    with pytest.raises(WorkspaceError, match="no longer there"):
        run.undo()


def test_two_runs_at_once_each_undo_their_own(begin, workspace):
    sh(workspace, "echo old | tee a b")
    before = picture(workspace)
    one, two = begin(), begin()
    for _ in range(2):
        one.call("echo one >> a")
        two.call("echo two >> b")
    one.undo()
    assert sh(workspace, "cat a b") == "old\nold\ntwo\ntwo\n"
    two.undo()
    assert picture(workspace) == before
