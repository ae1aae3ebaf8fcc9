import os
import random
import shutil
import subprocess
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor import Executor
from executor.transcript import events
from executor.transcript.writer import Transcript
from executor.workspace import diff
from tests.workspace.helpers import cli, picture, random_edits, sh


@pytest.fixture
def recorded(begin, state_dir):
    """Records a whole run with one call for each action, then any further events."""

    def recorded(*actions, further=()):
        transcript = Transcript(state_dir)
        run = begin(run_id=transcript.run_id)
        for number, action in enumerate(actions, 1):
            transcript.record(events.CallRequested(number, "bash", {}, "allow", "", None, None))
            run.call(action)
        for event in further:
            transcript.record(event)
        run.close()
        transcript.close()
        return transcript.path

    return recorded


def as_git_sees(root):
    return {
        path: (int(mode, 8) & 0o170100, content)
        for path, (mode, _, _, content) in picture(root).items()
        if content is not None
    }


@pytest.mark.parametrize("seed", range(int(os.environ.get("UNDO_SEEDS", 15))))
def test_git_applies_the_patch_of_random_edits(recorded, workspace, tmp_path, seed):
    rng = random.Random(seed)
    random_edits(workspace, rng, 30, specials=False)
    copy = shutil.copytree(workspace, tmp_path / "copy", symlinks=True)
    sh(copy, "find . -mindepth 1 -type d -empty -delete")  # As in a checkout.
    recorded(*[lambda: random_edits(workspace, rng, 10, specials=False)] * 2)
    patch = cli("diff", "last", "--patch").stdout_bytes
    done = subprocess.run(["git", "apply", "--allow-empty"], cwd=copy, input=patch, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert as_git_sees(copy) == as_git_sees(workspace)


TEXTS = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\r\n", b"\n", b"d"]), max_size=40).map(b"".join)


@given(TEXTS, TEXTS, TEXTS, TEXTS, st.integers(0, 500))
def test_hunks_turn_one_text_into_the_other_however_soon_matching_stops(start, old, new, end, steps):
    before, after = start + old + end, start + new + end
    lines, result, at = before.split(b"\n"), [], 0
    lines = [line + b"\n" for line in lines[:-1]] + lines[-1:]
    with mock.patch.object(diff, "_MAX_MATCHING_STEPS", steps):
        hunks = list(diff.hunks(before, after))
    for line in hunks:
        line = line.removesuffix(b"\n\\ No newline at end of file\n")
        if line.startswith(b"@@"):
            first = max(int(line.split()[1][1:].split(b",")[0]) - 1, 0)
            result += lines[at:first]
            at = first
            continue
        if not line.startswith(b"+"):
            assert lines[at] == line[1:]
            at += 1
        if not line.startswith(b"-"):
            result.append(line[1:])
    assert b"".join(result + lines[at:]) == after


def test_diff_shows_the_run_or_one_step(recorded, workspace):
    sh(workspace, "echo 0 > a")
    recorded("echo 1 > a; mkdir empty", "echo 2 > a")
    header = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n"
    assert cli("diff", "last").output == f"{header}-0\n+2\n# created empty (a folder)\n"
    assert cli("diff", "last", "--step", 2).output == f"{header}-1\n+2\n"
    assert cli("diff", "--names").output == "modified a\ncreated  empty\n"
    assert "no step 3" in cli("diff", "last", "--step", 3).output


def test_names_and_content_cannot_drive_the_terminal(recorded):
    recorded(r"printf '\033[2Jtext\n' > $'\033[31mname\nremoved  other'")
    for command in (["diff"], ["diff", "--names"], ["undo", "last"]):
        output = cli(*command).output
        assert "name" in output
        assert "\x1b" not in output
        assert "\nremoved  other" not in output


def test_undo_goes_to_a_step_and_can_be_taken_back(recorded, workspace):
    recorded("echo 1 > a", "echo 2 > a; touch b")
    assert "restored a\n  removed  b" in cli("undo", "last", "--to", 1).output
    assert sh(workspace, "cat *") == "1\n"
    cli("undo", "last", "--redo")
    assert sh(workspace, "cat a b") == "2\n"


def test_undo_says_what_remains(recorded):
    change = events.PlannedChange("local_file.a", "local_file", ["create"], [], "allow", None)
    recorded(
        "true",
        further=[
            events.PlanJudged(1, "infra", "default", "", [change], "", "allow", applying=True),
            events.PlanJudged(1, "planned", "default", "", [change], "", "allow", applying=False),
            events.ConnectionJudged(1, 1, "bash", "api.example.com", 443, "192.0.2.1", "allow", "", None),
            events.ConnectionJudged(1, 2, "bash", "refused.example.com", 443, None, "deny", "", None),
        ],
    )
    assert cli("undo", "last").output.endswith(
        "Not undone:\n  Terraform, step 1 in infra: create local_file.a\n"
        "  Network, step 1: whatever was sent to api.example.com:443\n"
    )


def test_undo_after_a_real_apply_keeps_the_state_and_says_so(workspace):
    with Executor(workspace, "terraform", approve=lambda request: True) as executor:
        assert executor.call("write_file", path="main.tf", content='resource "null_resource" "a" {}\n').ok
        assert executor.call("terraform", action="apply").ok
    state = (workspace / "terraform.tfstate").read_bytes()
    assert "lineage" not in cli("diff").output
    output = cli("undo", "last", "--force").output
    assert "terraform.tfstate: Terraform's state is never rewound" in output
    assert "create null_resource.a" in output
    assert (workspace / "terraform.tfstate").read_bytes() == state
    assert not (workspace / "main.tf").exists()


def test_undo_acts_only_on_runs_of_this_machine(recorded, workspace, state_dir):
    transcript = recorded("touch a")
    assert cli("undo", transcript).exit_code == 1
    shutil.rmtree(state_dir / "checkpoints")
    assert "another machine" in cli("undo", "last").output
    assert (workspace / "a").exists()
