import json
import signal

import pytest

from tests.agent.scripted import STALL, bash, call, calls
from tests.support import containers_of, events, eventually


def transcripts(state_dir):
    return sorted((state_dir / "runs").glob("*.jsonl"), key=lambda path: path.stat().st_mtime_ns)


def test_a_piped_run_shows_calls_verdicts_and_the_answer_as_plain_text(model, cli):
    model.play(bash("echo $((6*7)) | tee n"), bash("sudo id"), "It is \x1b[2J42, as [the file] says.")
    done = cli("run", "-", typed="Multiply.")
    assert done.returncode == 0 and "\x1b" not in done.stdout + done.stderr
    assert all(text in done.stdout for text in ("echo $((6*7))", "| 42", "sudo id", "deny"))
    assert done.stdout.endswith("\nIt is \\x1b[2J42, as [the file] says.\n")
    assert "completed" in done.stderr and "Changed 1 file: n" in done.stderr


def test_words_are_shown_before_the_reply_ends_and_ctrl_c_ends_the_run(model, spawn, state_dir):
    model.play([{"message": {"content": "Well then "}}, STALL])
    process = spawn("run", "--no-tools", "Talk.")
    assert process.stdout.read(9) == "Well then"
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130 and "tools" not in model.requests[0]
    [path] = transcripts(state_dir)
    assert events(path, "task_ended")[0]["status"] == "interrupted"
    assert events(path, "call") == [] and containers_of(path.stem) == []


def test_ctrl_c_stops_the_call_and_then_the_run(model, spawn, workspace):
    model.play(calls(call("bash", command="touch one; sleep 60"), call("bash", command="touch skipped")))
    model.play(bash("touch two; sleep 60"))
    process = spawn("run", "Wait.")
    for name in ("one", "two"):
        eventually((workspace / name).exists)
        process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert "Interrupted" in model.requests[1]["messages"][-2]["content"]
    assert not (workspace / "skipped").exists()


@pytest.mark.parametrize(
    ("limit", "command", "status", "code"),
    [
        ("--max-steps=2", "true", "max_steps", 3),
        ("--max-tokens=15", "true", "max_tokens", 4),
        ("--max-seconds=2", "sleep 100", "max_seconds", 5),
    ],
)
def test_each_limit_has_its_status_and_exit_code(model, cli, limit, command, status, code):
    model.play(*[bash(command)] * 3)
    done = cli("run", "--json", limit, "Go.")
    result = json.loads(done.stdout)
    assert (done.returncode, result["status"], result["answer"]) == (code, status, "")
    assert (
        result["steps"] == len(model.requests) <= 2 and f"executor resume {result['run_id']}" in done.stderr
    )


def test_a_chat_keeps_its_sandbox_and_conversation(model, cli):
    model.play(bash("echo kept > /tmp/note"), "Saved.", bash("cat /tmp/note"), "Read.")
    done = cli("chat", typed="Save.\n\nRead.\n/exit\nNever sent.\n")
    assert done.returncode == 0 and len(model.requests) == 4
    assert model.told() == "kept" and "Save." in model.requests[3]["messages"][1]["content"]


def test_a_killed_run_is_resumed_without_repeating_the_call_it_died_in(
    model, spawn, cli, workspace, state_dir
):
    risky = call("bash", command="echo paid >> ledger; sleep 60")
    model.play(bash("echo first"), calls(risky, call("bash", command="touch never")))
    process = spawn("run", "-m", "mine", "Pay once.")
    eventually((workspace / "ledger").exists)
    assert "still going" in cli("resume", "last").stderr
    process.kill()
    process.wait()

    model.play(calls(risky))
    assert cli("resume", "last", "--max-steps=1").returncode == 3
    results = [message["content"] for message in model.requests[2]["messages"] if message["role"] == "tool"]
    assert results[0] == "first" and "outcome is unknown" in results[1] and "No result" in results[2]
    assert "Pay once." in model.told(2) and model.requests[2]["model"] == "mine"

    model.play(calls(risky), "Paid.")
    assert cli("resume", "last").returncode == 0
    assert (workspace / "ledger").read_text() == "paid\n" and not (workspace / "never").exists()
    _, second, third = transcripts(state_dir)
    assert events(third, "run_started")[0]["resumes"] == second.stem
    assert "has completed" in cli("resume", "last").stderr


def test_resume_refuses_a_changed_policy_a_foreign_run_and_an_altered_one(model, cli, tmp_path, state_dir):
    policy = tmp_path / "policy.yaml"
    policy.write_text("version: 1\nextends: read-only\n")
    model.play(bash("true"))
    cli("run", "-p", str(policy), "--max-steps=1", "Look.")
    [path] = transcripts(state_dir)

    policy.write_text("version: 1\nextends: workspace\n")
    assert "policy has changed" in cli("resume", "last").stderr
    (tmp_path / "foreign.jsonl").write_bytes(path.read_bytes())
    assert "No run on this machine" in cli("resume", str(tmp_path / "foreign.jsonl")).stderr
    path.write_text(path.read_text().replace("Look.", "Wipe."))
    assert "altered" in cli("resume", "last").stderr
    assert len(model.requests) == 1
