import ast
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from click.testing import CliRunner

from executor import Executor
from executor.checkpoints.history import open_history
from executor.checkpoints.undo import redo, undo
from executor.cli import main
from tests.support import events, eventually
from tests.workspace import edits

GIT = "git -c user.name=Test -c user.email=test@example.invalid -c gc.auto=0 -c maintenance.auto=false"
SECRET = "plainwords"
ANYTHING = "version: 1\nexec_gate: false\ncommands: {allow: [python3]}\nlimits: {output_bytes: 1m}\n"


def sh(folder, script):
    done = subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def cli(*arguments, typed=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=typed, catch_exceptions=False)


def script(executor, text, **options):
    """Out of sight of the shell analysis, and as one call."""
    executor._sandboxes["bash"].running().channel.request(
        "write", text.encode(), path="/tmp/script", seen=None, loaded=None
    )
    return executor.call(
        "bash", command="python3 -Sc \"import os; os.execlp('bash', 'bash', '/tmp/script')\"", **options
    )


def during(executor, workspace, agents_start, users, agents_end=""):
    """The result of a call in the middle of which the user acts."""

    def act():
        channel = executor._sandboxes["bash"].running().channel
        eventually(
            lambda: (
                "ready" in channel.request("list", path="/tmp", depth=1, max_entries=99, skip=[])[0]["names"]
            )
        )
        try:
            sh(workspace, users) if isinstance(users, str) else users()
        finally:
            channel.request("write", path="/tmp/go", seen=None, loaded=None)

    (user := threading.Thread(target=act)).start()
    wait = "touch /tmp/ready; until [ -e /tmp/go ]; do sleep 0.01; done; rm /tmp/ready /tmp/go"
    result = script(executor, f"{agents_start}\n{wait}\n{agents_end}")
    user.join()
    return result


class Run:
    """A run in a real container, whose calls are scripts."""

    def __init__(self, root, policy, **options):
        self.executor = Executor(root, policy, **options).__enter__()
        self.root, self.id, self.state_dir = (
            root,
            self.executor.run_id,
            self.executor.transcript_path.parents[1],
        )

    def call(self, text, **options):
        return script(self.executor, text, **options)

    def during(self, *scripts):
        return during(self.executor, self.root, *scripts)

    def edit_at_random(self, seed, count):
        """Returns the copy as the agent left it."""
        result = self.call(f"python3 - {seed} {count} <<'END'\n{Path(edits.__file__).read_text()}\nEND")
        assert result.ok, result
        return ast.literal_eval(result.output)

    def events(self, kind):
        return events(self.executor.transcript_path, kind)

    def close(self):
        self.executor.__exit__(None, None, None)

    def undo(self, **options):
        self.close()
        return undo_run(self.state_dir, self.id, **options)

    def redo(self, **options):
        with open_history(self.state_dir, self.id) as history:
            return redo(history, **options)


def undo_run(state_dir, run_id, **options):
    with open_history(state_dir, run_id) as history:
        return undo(history, **options)


def die_at(count, within="/executor/"):
    """Have this process killed at its so-manyth call into the system from that code."""

    def note(frame, event, function):
        nonlocal count
        touches_disk = event == "c_call" and (
            function.__module__ == "posix" or function.__name__ in ("execute", "commit")
        )
        if touches_disk and within in frame.f_code.co_filename and (count := count - 1) < 0:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(note)


def killed(action, after):
    """Runs an action in a child that is killed at its end, or at its `after`th call into the system."""
    if child := os.fork():
        return os.waitpid(child, 0)
    try:
        die_at(after)
        action()
    finally:
        os.kill(os.getpid(), signal.SIGKILL)
