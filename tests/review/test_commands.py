import json
import subprocess
import sys

import pytest

from executor import Executor
from executor.transcript.writer import Transcript
from tests.review.builders import call, ran
from tests.support import events
from tests.transcript.samples import EVERY_EVENT, write_run


@pytest.fixture
def folder(tmp_path, state_dir):
    """One transcript in each state."""
    good = write_run(state_dir, ran("ls")).read_bytes()
    files = {
        "good": good,
        "edited": good.replace(b'"ls"', b'"id"', 1),
        "nested/cut": good[:-400],
        "foreign": write_run(tmp_path / "elsewhere", ran("rm -rf .")).read_bytes(),
        "junk": b"\0\1\2\n",
    }
    (tmp_path / "handed" / "nested").mkdir(parents=True)
    for name, data in files.items():
        (tmp_path / "handed" / f"{name}.jsonl").write_bytes(data)
    return tmp_path / "handed"


@pytest.mark.parametrize(
    ("name", "state", "code"),
    [
        ("good", "intact", 0),
        ("edited", "altered", 1),
        ("nested/cut", "unsealed", 1),
        ("foreign", "unknown signer", 1),
        ("junk", "unreadable", 1),
    ],
)
def test_only_intact_and_trusted_exits_with_0(cli, folder, name, state, code):
    answer = cli("verify", folder / f"{name}.jsonl")
    assert (answer.output.split("  ")[0], answer.exit_code) == (state, code)


def test_verify_takes_a_folder_and_names_the_first_bad_event(cli, folder):
    answer = cli("verify", folder)
    assert answer.exit_code == 1
    assert "edited.jsonl: Event 2 (line 2) was changed." in answer.output
    assert [found["bad_event"] for found in json.loads(cli("verify", folder, "--json").output)][:2] == [
        2,
        None,
    ]


def test_a_printed_key_makes_its_machine_trusted(cli, folder, tmp_path, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("EXECUTOR_STATE_DIR", str(tmp_path / "elsewhere"))
        (tmp_path / "laptop.pub").write_text(cli("verify", "--print-key").output)
    answer = cli("verify", folder / "foreign.jsonl", "--trusted-keys", tmp_path / "laptop.pub")
    assert (answer.exit_code, "Signed by laptop" in answer.output) == (0, True)


def test_verifying_nothing_is_not_a_pass(cli, tmp_path):
    assert cli("verify").exit_code == 2
    assert cli("verify", tmp_path).exit_code == 1


def test_review_ranks_the_rest_around_a_damaged_file(cli, folder):
    answer = cli("review", folder, "--format", "json")
    ranking = [run["summary"]["path"].rpartition("/")[2] for run in json.loads(answer.output)["runs"]]
    assert ranking == ["edited.jsonl", "foreign.jsonl", "junk.jsonl", "cut.jsonl", "good.jsonl"]
    assert answer.exit_code == 0
    assert "This is not a transcript" in cli("review", folder).output


@pytest.mark.parametrize(("threshold", "code"), [("low", 1), ("medium", 1), ("high", 0)])
def test_fail_on(cli, state_dir, threshold, code):
    write_run(state_dir, ran("git reset --hard"))
    assert cli("review", "last", "--fail-on", threshold).exit_code == code


def test_a_report_is_private_and_never_replaces_its_evidence(cli, folder, tmp_path):
    assert cli("review", folder, "-o", tmp_path / "report.html").exit_code == 0
    assert (tmp_path / "report.html").read_text().startswith("<!doctype html>")
    assert (tmp_path / "report.html").stat().st_mode & 0o777 == 0o600
    assert cli("review", folder, "-o", folder / "good.jsonl").exit_code == 1
    assert cli("verify", folder / "good.jsonl").exit_code == 0


def test_runs_tells_live_killed_and_finished_runs_apart(cli, state_dir):
    assert "No run is recorded" in cli("runs").output
    write_run(state_dir, EVERY_EVENT[:-1])
    killed = write_run(state_dir, [call("sleep 9")])
    killed.write_bytes(killed.read_bytes()[:-5])
    live = Transcript(state_dir)
    listed = json.loads(cli("runs", "--json").output)
    assert [(run["status"], run["task"]) for run in listed] == [
        ("running", ""),
        ("killed", "bash sleep 9"),
        ("completed", "Tidy the CONTENT."),
    ]
    assert [line.split()[0] for line in cli("runs", "-n", "1").output.splitlines()] == ["RUN", live.run_id]
    live.close()


def test_show_is_brief_until_asked_for_more(cli, state_dir):
    write_run(state_dir, ran("seq 100", output="".join(f"{number}\n" for number in range(100))))
    brief, full, one = (cli("show", "last", *more).output for more in ([], ["--full"], ["--event", "4"]))
    assert "bash [allow] seq 100" in brief
    assert "88 lines left out" in brief
    assert [("/usr/bin/seq" in text, "| 50\n" in text) for text in (brief, full, one)] == [
        (False, False),
        (True, True),
        (False, True),
    ]
    assert cli("show", "last", "--event", "99").exit_code == 1


def test_a_real_run_is_exported_without_its_contents_and_verifies(cli, workspace, tmp_path):
    (workspace / "notes.txt").write_text("CANARY one\n")
    with Executor(workspace) as run:
        run.call("write_file", path="a.txt", content="CANARY two")
        assert "CANARY one" in run.call("bash", command="grep CANARY notes.txt; echo CANARY >> a.txt").output
        run.call("bash", command="CANARY3 && git push CANARY")
    assert cli("export", "last", "-o", tmp_path / "out.jsonl").exit_code == 0
    assert "CANARY" not in (tmp_path / "out.jsonl").read_text()
    assert events(tmp_path / "out.jsonl", "program")[0]["path"].endswith("/grep")
    assert cli("verify", tmp_path / "out.jsonl").exit_code == 0


def test_export_fills_a_folder_and_overwrites_nothing(cli, state_dir, tmp_path):
    paths = [write_run(state_dir, EVERY_EVENT) for _ in range(2)]
    assert cli("export", *paths).exit_code == 2
    assert cli("export", *paths, "-o", tmp_path / "out").exit_code == 0
    assert "2 intact" in cli("verify", tmp_path / "out").output
    assert cli("export", paths[0], "-o", paths[0]).exit_code == 1
    assert b"CONTENT" in paths[0].read_bytes()
    assert cli("export", paths[0]).stdout_bytes == (tmp_path / "out" / paths[0].name).read_bytes()


def test_no_container_can_reach_the_signing_key(start, state_dir):
    run = start()
    assert (state_dir / "keys" / "signing.key").exists()
    found = run.call(
        "bash", command="find / -path /proc -prune -o -name signing.key -print -o -name workspace -print"
    )
    assert "/workspace" in found.output
    assert "signing.key" not in found.output


def test_review_loads_no_engine_or_model_client(folder):
    program = (
        "import sys; from executor.cli import main\n"
        f"main(['review', {str(folder)!r}, '--format=html'], standalone_mode=False)"
    )
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", program], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in imports.stderr.splitlines()}
    assert "executor.review.html" in loaded
    assert not loaded & {"docker", "ollama", "httpx", "requests"}
