import os
import random
import shutil
import subprocess
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor import Executor
from executor.checkpoints import hunks
from executor.transcript import events
from tests.support import EXECUTOR
from tests.workspace.edits import picture, random_edits
from tests.workspace.helpers import cli, sh


@pytest.fixture
def recorded(begin):
    """Records a whole run with one call for each script, then any further events."""

    def recorded(*scripts, further=(), **options):
        run = begin(**options)
        for text in scripts:
            run.call(text) if isinstance(text, str) else run.edit_at_random(text, 10)
        for event in further:
            run.executor.door.record(event)
        run.close()
        return run.executor.transcript_path

    return recorded


def as_git_sees(root):
    return {
        path: (int(mode, 8) & 0o170100, content)
        for path, (mode, _, _, content) in picture(root).items()
        if content is not None
    }


@pytest.mark.parametrize("seed", range(int(os.environ.get("UNDO_SEEDS", 8))))
def test_git_applies_the_patch_of_random_edits(recorded, workspace, tmp_path, seed):
    rng = random.Random(seed)
    random_edits(workspace, rng, 30)
    copy = shutil.copytree(workspace, tmp_path / "copy", symlinks=True)
    sh(copy, "find . -mindepth 1 -type d -empty -delete")  # As in a checkout.
    recorded(rng.random(), rng.random())
    patch = cli("diff", "last", "--patch").stdout_bytes
    done = subprocess.run(["git", "apply", "--allow-empty"], cwd=copy, input=patch, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert as_git_sees(copy) == as_git_sees(workspace)


TEXTS = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\r\n", b"\n", b"d"]), max_size=40).map(b"".join)


@given(TEXTS, TEXTS, TEXTS, TEXTS, st.integers(1, 60))
def test_hunks_turn_one_text_into_the_other_however_small_the_window(start, old, new, end, window):
    before, after = start + old + end, start + new + end
    with mock.patch.object(hunks, "WINDOW_LINES", window):
        found = list(hunks.streamed_hunks(*([bytes([byte]) for byte in text] for text in (before, after))))
    assert hunks.with_hunks(before, after, found) == after


@pytest.mark.parametrize("window", [hunks.WINDOW_LINES, 4000])
def test_a_diff_is_minimal(window):
    before = [b"line %d\n" % (number % 700) for number in range(50_000)]
    after = [b"changed\n" if number % 50 == 0 else line for number, line in enumerate(before)]
    with mock.patch.object(hunks, "WINDOW_LINES", window):
        text = b"".join(hunk.text for hunk in hunks.streamed_hunks(before, after))
    assert text.count(b"\n-") == text.count(b"\n+") == 1000


def test_a_large_file_takes_little_memory_and_its_patch_applies(recorded, workspace, tmp_path):
    recorded("truncate -s 300M zeros; seq 500000 > lines")
    limited = f"ulimit -d 200000; {EXECUTOR} diff last"
    assert "Binary files" in sh(workspace, f"{limited} zeros")
    sh(workspace, f"{limited} --patch > ../patch")
    sh(tmp_path, "git apply --exclude zeros patch; cmp lines workspace/lines")
    assert (
        sh(workspace, f"{EXECUTOR} diff last 2>../errors | head -1; cat ../errors")
        == "diff --git a/lines b/lines\n"
    )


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


def test_diff_takes_paths_and_counts_lines(recorded, workspace, monkeypatch):
    sh(workspace, "mkdir src; seq 5 > src/a; echo 0 > b")
    recorded("seq 2 9 > src/a; rm b; head -c 9 /dev/zero > src/binary")
    assert cli("diff", "--stat").output == (
        " b          |  1 -\n src/a      |  5 ++++-\n src/binary | created\n"
        " 3 files changed, 4 insertions(+), 2 deletions(-)\n"
    )
    monkeypatch.chdir(workspace / "src")
    assert cli("diff", "last", "a", "../b", "--names").output == "deleted  b\nmodified src/a\n"
    assert "did not change src/c" in cli("undo", "last", "c").output
    assert "outside the run's workspace" in cli("diff", "last", "../..").output


def test_a_terminal_gets_colour_and_the_pager(recorded, tmp_path):
    recorded("echo new > a")
    pager = tmp_path / "less"
    pager.write_text(f"#!/bin/sh\ncat > {tmp_path}/paged\n")
    pager.chmod(0o755)
    outer, inner = os.openpty()
    env = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {
        "PAGER": str(pager),
        "TERM": "xterm",
    }
    subprocess.run([EXECUTOR, "diff"], stdin=inner, stdout=inner, env=env, check=True)
    os.close(outer), os.close(inner)
    assert "\x1b[32m+new" in (tmp_path / "paged").read_text()


def test_last_is_this_projects_run(recorded, workspace, tmp_path, monkeypatch):
    (tmp_path / "other").mkdir()
    recorded("mkdir src; touch src/here")
    recorded("touch there", root=tmp_path / "other")
    monkeypatch.chdir(workspace / "src")
    assert cli("diff", "--names").output == "created  src/here\n"
    monkeypatch.chdir(workspace)
    assert cli("undo", "last").exit_code == 0
    assert (os.listdir(workspace), os.listdir(tmp_path / "other")) == ([], ["there"])

    monkeypatch.chdir("/")
    for command in ("diff", "show"):
        assert f"in {tmp_path}/other" in cli(command, "last").stderr
    for typed in (None, "n\n"):
        assert cli("undo", "last", typed=typed).exit_code == 1
        assert os.listdir(tmp_path / "other") == ["there"]
    assert cli("undo", "last", typed="y\n").exit_code == 0
    assert os.listdir(tmp_path / "other") == []
