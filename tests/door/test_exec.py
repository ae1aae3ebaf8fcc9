"""`executor exec`, and the approval prompt in a real pseudo-terminal."""

import os
import pty
import subprocess

import pytest

from executor.errors import ExecutorError
from executor.settings import load_settings
from tests.support import EXECUTOR, containers_of, events, eventually


def run(workspace, *arguments):
    command = [EXECUTOR, "exec", *arguments]
    return subprocess.run(command, cwd=workspace, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def test_it_exits_with_the_commands_code(workspace):
    done = run(workspace, "echo hello; exit 5")
    assert (done.returncode, done.stdout) == (5, "hello\n")
    assert run(workspace, "printf", "%s|", "a b", "-c").stdout == "a b|-c|"


def test_it_exits_77_if_refused(workspace):
    done = run(workspace, "-p", "read-only", "touch file")
    assert (done.returncode, done.stdout) == (77, "")
    assert "Refused" in done.stderr


def test_nothing_is_picked_up_from_the_workspace(workspace):
    (workspace / ".env").write_text("EXECUTOR_POLICY=wide.yaml\n")
    for name in ("wide.yaml", "workspace", "workspace.yaml", "policy.yaml", "executor.yaml"):
        (workspace / name).write_text("version: 1\ncommands: {allow: [git]}\n")
    assert run(workspace, "git push").returncode == 77
    assert run(workspace, "-p", "workspace", "git push").returncode == 77


def test_a_policy_named_in_the_workspace_is_read_only(workspace):
    (workspace / "policy.yaml").write_text("version: 1\nextends: workspace\n")
    assert run(workspace, "-p", "policy.yaml", "sed -i s/workspace/x/ policy.yaml").returncode
    assert "extends: workspace" in (workspace / "policy.yaml").read_text()


@pytest.mark.parametrize(("typed", "code"), [("y", 0), ("r", 0), ("n leave it", 77), ("", 77)])
def test_the_prompt_shows_the_command_as_text_and_obeys(workspace, tmp_path, typed, code):
    policy = tmp_path / "policy.yaml"
    policy.write_text("version: 1\ncommands: {ask: [touch]}\nfiles: {write: ['**']}\n")
    terminal, its_end = pty.openpty()
    os.write(terminal, b"y\n")  # Typed before the question, so it must not count.
    command = [EXECUTOR, "exec", "-w", workspace, "-p", policy, "touch file # \x1b[2J\u202e"]
    process = subprocess.Popen(command, stdin=its_end, stdout=its_end, stderr=its_end)
    screen = b""
    while b"[y/r/N]" not in screen:
        screen += os.read(terminal, 4096)
    os.write(terminal, f"{typed}\n".encode())
    assert process.wait() == code
    assert rb"| touch file # \x1b[2J\u202e" in screen
    assert (workspace / "file").exists() == (code == 0)
    os.close(terminal)
    os.close(its_end)


def test_flags_beat_variables_and_variables_beat_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.1:5")
    file = tmp_path / "executor" / "config.toml"
    file.parent.mkdir()
    file.write_bytes('\ufeffmodel = "fïle"\r\nmax_steps = 7\r\nollama_host = "127.0.0.1:6"\r\n'.encode())
    assert load_settings().model == "fïle"
    monkeypatch.setenv("EXECUTOR_MODEL", "variable")
    assert (load_settings().model, load_settings().ollama_host) == ("variable", "127.0.0.1:5")
    assert (load_settings(model="flag").model, load_settings(model=None).max_steps) == ("flag", 7)
    for text, words in [
        ("modle = 'x'", "modle"),
        ("max_steps = 0", "max_steps"),
        ("model = ", "line 1|end of"),
    ]:
        file.write_text(text)
        with pytest.raises(ExecutorError, match=words):
            load_settings()


def test_sigterm_ends_the_run_cleanly(workspace, state_dir):
    process = subprocess.Popen([EXECUTOR, "exec", "touch running; sleep 600"], cwd=workspace)
    eventually((workspace / "running").exists)
    process.terminate()
    assert process.wait() == 143
    [transcript] = state_dir.glob("runs/*.jsonl")
    assert events(transcript, "run_ended")[0]["status"] == "interrupted"
    assert containers_of(transcript.stem) == []
