"""Review before it lands: --hold, apply and discard."""

import os
import random
import shutil
import subprocess

import pytest

from tests.support import EXECUTOR
from tests.workspace.edits import picture, random_edits
from tests.workspace.helpers import cli, sh
from tests.workspace.test_copy import contents


@pytest.mark.parametrize("seed", range(int(os.environ.get("UNDO_SEEDS", 6))))
def test_apply_gives_what_the_agent_saw_and_can_be_undone(begin, workspace, seed):
    rng = random.Random(seed)
    random_edits(workspace, rng, 30)
    before, run = picture(workspace), begin(hold=True)
    for _ in range(4):
        seen = run.edit_at_random(rng.random(), 8)
    run.close()
    assert picture(workspace) == before
    later = begin()
    assert contents(later.edit_at_random(0, 0)) == contents(before)
    later.close()
    for _ in range(2):
        assert cli("apply", run.id).exit_code == 0
        assert contents(picture(workspace)) == contents(seen)
        assert "holds no changes" in cli("apply", run.id).output
        assert "Left" not in cli("undo", run.id).output
        assert picture(workspace) == before


def test_apply_does_exactly_what_diff_showed(workspace, tmp_path):
    sh(workspace, "seq 9 > a; touch gone")
    twin = shutil.copytree(workspace, tmp_path / "twin")
    done = subprocess.run(
        [EXECUTOR, "exec", "--hold", "sed -i 3d a; rm gone; mkdir d; echo new > d/b"],
        capture_output=True,
        text=True,
    )
    assert "Held" in done.stderr and picture(workspace) == picture(twin)
    subprocess.run(["git", "apply"], cwd=twin, input=cli("diff", "--patch").stdout_bytes, check=True)
    assert cli("apply", "last").exit_code == 0
    assert picture(workspace) == picture(twin)


def test_the_users_edits_come_in_beside_held_ones_and_apply_refuses_a_file_that_both_changed(
    begin, workspace
):
    sh(workspace, "mkdir d; echo old | tee a b c d/e")
    run = begin(hold=True)
    assert run.call("echo agent | tee a b d/f").changed == ["a", "b", "d/f"]
    sh(workspace, "echo user | tee b c")
    assert run.call("cat a b c d/f").output == "agent\nagent\nuser\nagent\n"
    assert "still going" in cli("apply", "last").output
    run.close()
    result = cli("apply", "last")
    assert result.exit_code == 1 and "b: you have changed it since" in result.output
    assert sh(workspace, "cat a b c d/f") == "agent\nuser\nuser\nagent\n"
    assert cli("diff", "--names").stdout == "modified b\n"


def test_apply_takes_paths_and_discard_drops_the_rest(begin, workspace):
    run = begin(hold=True)
    run.call("mkdir -p x/y; touch x/y/a x/b c")
    run.close()
    assert "Runs pruned: 0" in cli("prune", "--days", 0).output
    assert "Still held: 2 paths" in cli("apply", "last", "x/y/a").output
    assert "2 paths" in cli("discard", "last").output
    assert cli("apply", "last").exit_code == 1
    assert list(picture(workspace)) == [".", "x", "x/y", "x/y/a"]
    assert cli("diff", "--names").output == "created  x/y/a\n"


def test_hunks_can_be_picked_and_the_rest_applied_later(begin, workspace):
    (workspace / "a").write_bytes(b"".join(b"%d\r\n" % number for number in range(30)) + b"caf\xe9")
    original, run = (workspace / "a").read_bytes(), begin(hold=True)
    run.call("sed -i 's/^2\\r/two\\r/; s/^15/x\\r\\n15/; /^28/d' a; mkdir d; touch d/new z")
    run.close()
    cli("apply", "last", "-i", typed="y\nn\ny\nn\nq\n")
    picked = original.replace(b"\n2\r", b"\ntwo\r").replace(b"28\r\n", b"")
    assert (os.listdir(workspace), (workspace / "a").read_bytes()) == (["a"], picked)
    assert [line for line in cli("diff", "last", "a").stdout.split("\n")[3:] if line[:1] in ("+", "-")] == [
        "+x\\r"
    ]
    assert cli("apply", "last").exit_code == 0
    assert (workspace / "a").read_bytes() == picked.replace(b"15", b"x\r\n15")
    cli("undo", "last")
    assert (os.listdir(workspace), (workspace / "a").read_bytes()) == (["a"], original)


def test_a_resumed_run_goes_on_from_what_was_held(begin, workspace):
    first = begin(hold=True)
    first.call("mkdir d; echo 1 > d/a")
    first.close()
    second = begin(hold=True, resumes=first.id)
    assert second.call("echo 2 >> d/a; cat d/a").output == "1\n2\n"
    second.close()
    assert (cli("apply", first.id).exit_code, cli("apply", second.id).exit_code) == (1, 0)
    assert (workspace / "d/a").read_text() == "1\n2\n"


def test_terraform_sees_held_sources_and_its_state_is_never_held(start, workspace):
    executor = start("terraform", hold=True)
    source = 'resource "local_file" "a" {\n filename = "made"\n content = "x"\n}\n'
    assert executor.call("write_file", path="infra/main.tf", content=source).ok
    assert executor.call("terraform", action="apply", dir="infra").ok
    assert executor.call("bash", command="cat infra/made").output == "x"
    assert "No changes" in executor.call("bash", command="terraform -chdir=infra plan").output
    executor.__exit__(None, None, None)
    assert os.listdir(workspace / "infra") == ["terraform.tfstate"]
    assert cli("apply", "last").exit_code == 0
    assert sorted(os.listdir(workspace / "infra")) == ["made", "main.tf", "terraform.tfstate"]
