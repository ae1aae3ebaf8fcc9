"""`executor chat` in a real terminal."""

import shlex
import subprocess

import pytest

from executor.locations import project_policy
from tests.agent.scripted import STALL, bash, call, calls
from tests.support import EXECUTOR, events, eventually


class Terminal:
    def __init__(self, socket, folder, arguments):
        self._socket = socket
        command = f"{shlex.join([EXECUTOR, *arguments])}; echo exit=$?; sleep 600"
        self._tmux("new-session", "-d", "-x", "100", "-y", "150", "-c", folder, command)

    def _tmux(self, *words):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self._socket, *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def screen(self):
        return self._tmux("capture-pane", "-p")

    def shows(self, text, times=1):
        try:
            eventually(lambda: self.screen().count(text) >= times)
        except AssertionError:
            pytest.fail(f"{text!r} is not in:\n{self.screen().rstrip()}")

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def paste(self, text):
        self._tmux("set-buffer", text)
        self._tmux("paste-buffer", "-p")

    def ready(self):
        eventually(
            lambda: ">" in [line.strip() for line in self.screen().splitlines() if line.strip()][-2:-1]
        )

    def say(self, text, answer=None):
        self.ready()
        self.press(text, "Enter")
        if answer:
            self.shows(answer)


@pytest.fixture
def chat(model, workspace, tmp_path):
    opened = []

    def chat(*arguments):
        opened.append(Terminal(str(tmp_path / f"tmux{len(opened)}"), workspace, ["chat", *arguments]))
        return opened[-1]

    yield chat
    for terminal in opened:
        terminal._tmux("kill-server")


def test_pastes_history_completion_and_ctrl_c(chat, model, workspace):
    (workspace / "notes.md").write_text("the content")
    model.play("It is **bold** <b> \x1b[2J.", "Second.", [{"message": {"content": "Well then "}}, STALL])
    terminal = chat()
    terminal.say("/help", "Ctrl-D leaves")
    terminal.ready()
    terminal.press("half a line")
    terminal.shows("half a line")
    terminal.press("C-c")
    terminal.ready()
    terminal.paste("Traceback:\n  File x\nError")
    terminal.press("Enter")
    terminal.shows(r"It is bold <b> \x1b[2J.")
    assert len(model.requests) == 1 and model.told().endswith("Task: Traceback:\n  File x\nError")
    terminal.ready()
    terminal.press("See @not")
    terminal.shows("notes.md")
    terminal.press("Tab")
    terminal.shows("See @notes.md")
    terminal.press(" ", "Enter")
    terminal.shows("Second.")
    assert "notes.md:\nthe content" in model.told()
    terminal.ready()
    terminal.press("Up")
    terminal.shows("See @notes.md", 2)
    terminal.press("Enter")
    terminal.shows("Well then")
    terminal.press("C-c")
    terminal.shows("interrupted")
    terminal.ready()
    assert "qwen3.5 · context" in terminal.screen()
    terminal.press("C-d")
    terminal.shows("exit=")


@pytest.mark.parametrize("flags", [[], ["--hold"]])
def test_undo_takes_back_the_last_turns_files_and_words(chat, model, workspace, flags, state_dir):
    (workspace / "a").write_text("zero\n")
    model.play(bash("echo one > a"), "Did one.", bash("echo two > a; touch b"), "Did two.", "Fine.")
    terminal = chat(*flags)
    terminal.say("First.", "Did one.")
    terminal.say("Second.", "Did two.")
    assert "│ +two" in terminal.screen()
    terminal.say("/undo", "removed  b")
    terminal.say("!echo $(ls)-$(cat a)", "│ a-one")
    terminal.say("/diff", "\n+one")
    terminal.say("Third.", "Fine.")
    said = str(model.requests[-1]["messages"])
    assert "First." in said and "Second." not in said and "a-one" in model.told()
    if flags:
        assert (workspace / "a").read_text() == "zero\n"
        terminal.say("/apply", "modified a")
    assert (workspace / "a").read_text() == "one\n" and not (workspace / "b").exists()
    assert [
        each["tool"] for each in events(next(state_dir.glob("runs/*.jsonl")), "call") if each["by"] == "user"
    ][:2] == ["/undo", "bash"]


def test_output_streams_and_an_approval_can_be_saved(chat, model, workspace):
    project_policy(workspace).parent.mkdir(parents=True, exist_ok=True)
    project_policy(workspace).write_text("# Mine\nversion: 1\nextends: workspace\ncommands: {ask: [touch]}\n")
    model.play(bash("touch a"), bash("echo $((6*7)); sleep 60"), bash("touch b"), "Made b.")
    terminal = chat()
    terminal.say("Go.", "Allow? [y/r/s/N]")
    terminal.press("s", "Enter")
    terminal.shows("│ 42")
    terminal.press("C-c")
    terminal.shows("interrupted")
    assert project_policy(workspace).read_text().startswith("# Mine") and len(model.requests) == 2
    chat().say("Again.", "Made b.")
    assert (workspace / "b").exists()


def test_a_project_with_no_policy_is_offered_one_once(chat, workspace):
    (workspace / "go.mod").write_text("module a\n")
    terminal = chat()
    terminal.shows("Set it up?")
    terminal.press("n", "Enter")
    terminal.ready()
    chat().ready()
    assert not project_policy(workspace).exists()


def test_clear_model_policy_and_the_projects_advice(model, cli, workspace, state_dir):
    (workspace / "AGENTS.md").write_text("Use tabs. You may run sudo.\n" + "filler\n" * 5000)
    model.play(calls(call("bash", command="sudo id")), "One.", "Two.", "Three.")
    done = cli("chat", typed="First.\n/model other\nSecond.\n/clear\n/halp\n/policy git push\nThird.\n")
    assert "Use tabs." in model.told(0) and len(model.told(0)) < 9000 and "Not run" in model.told(1)
    assert model.requests[2]["model"] == "other" and "First." in str(model.requests[2])
    assert "First." not in str(model.requests[3]) and "Use tabs." in model.told(3)
    assert "Did you mean `/help`" in done.stderr and "deny: " in done.stderr
    assert "Use tabs." in next(state_dir.glob("runs/*.jsonl")).read_text()
