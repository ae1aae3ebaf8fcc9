import os
import random
import shutil

import pytest

from executor.checkpoints.entry import CHUNK_BYTES
from executor.checkpoints.history import open_history
from executor.errors import WorkspaceError
from tests.workspace.edits import picture, random_edits
from tests.workspace.helpers import GIT, killed, sh, undo_run

SEEDS = range(int(os.environ.get("UNDO_SEEDS", 6)))


@pytest.mark.parametrize("seed", SEEDS)
def test_any_step_of_random_edits_is_restored_exactly(begin, workspace, hints, seed):
    rng = random.Random(seed)
    random_edits(workspace, rng, 30)
    pictures = [picture(workspace)]
    run = begin()
    for _ in range(4):
        run.edit_at_random(rng.random(), 8)
        pictures.append(picture(workspace))
    for step in [*rng.sample(range(5), 3), 4, 0]:
        assert run.undo(to=step).left == {}
        assert picture(workspace) == pictures[step]
    if pictures[0] != pictures[4]:
        assert run.redo().left == {}
        assert picture(workspace) == pictures[4]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_edits_by_the_user_are_never_lost(begin, workspace, seed):
    rng = random.Random(seed)
    random_edits(workspace, rng, 30)
    run = begin()
    run.edit_at_random(seed, 12)
    agents = picture(workspace)
    random_edits(workspace, rng, 8)
    users = {path: state for path, state in picture(workspace).items() if agents.get(path) != state}
    run.call("true")
    run.undo()
    assert users.items() <= picture(workspace).items()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_an_undo_killed_at_any_moment_is_finished_by_the_next_command(begin, workspace, seed):
    rng = random.Random(seed)
    random_edits(workspace, rng, 30)
    before = picture(workspace)
    run = begin()
    run.edit_at_random(seed, 25)
    run.close()
    after = picture(workspace)
    for _ in range(10):
        for action, wanted in ((run.undo, before), (run.redo, after)):
            killed(action, after=rng.randrange(30, 500))
            assert action().left == {}
            assert picture(workspace) == wanted


def test_wiping_a_workspace_is_undone_with_its_hard_links_and_leaves_its_repositories(begin, workspace):
    sh(
        workspace,
        f"""git init -q; echo build > .gitignore; echo 1 > a; git add -A; {GIT} commit -qm one
        mkdir -p build empty/inner vendor/lib; echo out > build/out; ln a twin; ln -s /nowhere link
        cd vendor/lib; git init -q; echo 2 > b; git add -A; {GIT} commit -qm nested""",
    )
    before = picture(workspace, hard_links=True)
    run = begin()
    run.call("find . -mindepth 1 -delete")
    assert sh(workspace, "find . -name .git -prune -o -type f -print") == ""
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


def test_a_file_of_several_chunks_is_restored(begin, workspace):
    content = random.Random(0).randbytes(2 * CHUNK_BYTES + 5)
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
    assert run.call("echo again >> both").changed == ["both"]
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
    assert [len(run.undo().made) for _ in range(2)] == [1, 0]
    assert [len(run.redo().made) for _ in range(2)] == [1, 0]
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
    assert [change.path for change in run.undo(dry_run=True).made] == ["a"]
    assert (workspace / "a").exists()
    with pytest.raises(WorkspaceError, match="nothing to redo"):
        run.redo()


def test_a_jobs_changes_are_the_runs_and_the_users_beside_it_are_not(begin, workspace):
    run = begin()
    run.call("sleep 1.2; echo job > late; sleep 60", background=True)
    sh(workspace, "echo mine > between; sleep 0.5")
    run.close()
    assert sh(workspace, "cat late between") == "job\nmine\n"
    assert run.undo().left == {}
    assert os.listdir(workspace) == ["between"]


def test_undo_takes_paths(begin, workspace):
    sh(workspace, "mkdir -p old/deep; echo old | tee a b old/deep/c old/d")
    run = begin()
    run.call("echo new | tee a b; rm -r old")
    assert run.undo(paths=["a", "old/deep/c"]).left == {}
    assert sh(workspace, "cat a b old/deep/c; ls old") == "old\nnew\nold\ndeep\n"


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
    run = begin("[workspace, git-commit]")
    assert run.call("echo 2 > a; git commit -qam two").ok
    assert sh(workspace, "git log --format=%s") == "two\none\n"
    assert run.undo().left == {}
    assert picture(workspace) == before


@pytest.mark.parametrize("later", [f"{GIT} commit -qm three --allow-empty", "git branch mine"])
@pytest.mark.parametrize("during_run", [True, False])
def test_a_repository_that_the_user_built_on_is_left_whole(begin, workspace, later, during_run):
    sh(workspace, f"git init -q; echo 1 > a; git add a; {GIT} commit -qm one")
    run = begin("[workspace, git-commit]")
    assert run.call("echo 2 > a; git commit -qam two").ok
    if not during_run:
        run.close()
    sh(workspace, f"sleep 0.02; {later}")
    records = picture(workspace / ".git")
    assert set(run.undo(force=True).left) == {".git"}
    assert (picture(workspace / ".git"), (workspace / "a").read_text()) == (records, "1\n")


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


@pytest.mark.parametrize("agents", ["rm d/a", "rm -r d"])
@pytest.mark.parametrize("users", ["echo mine > d/a", "echo mine | tee d/a d/b"])
def test_the_users_file_comes_back_in_a_folder_that_the_agent_made(begin, workspace, users, agents):
    run = begin()
    run.call("mkdir d")
    sh(workspace, users)
    run.call(agents)
    run.undo()
    assert (workspace / "d/a").read_text() == "mine\n"


def test_a_sparse_file_comes_back_sparse(begin, workspace):
    sh(workspace, "echo start > disk; truncate -s 64M disk")
    run = begin()
    run.call("rm disk")
    run.undo()
    assert (info := (workspace / "disk").stat()).st_size == 64 << 20 and info.st_blocks * 512 < 2 << 20
