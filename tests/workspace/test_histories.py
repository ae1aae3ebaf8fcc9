"""A user and an agent edit at random moments, and the controller is sometimes killed.

HISTORIES=1000 runs the long version. Every fifth history has a kill.
"""

import contextlib
import os
import random
import shutil
import signal
import threading
import time
import traceback
from pathlib import Path

import pytest

from executor import Executor
from executor.checkpoints.history import open_history
from tests.support import containers_of, events, eventually
from tests.workspace.edits import picture
from tests.workspace.helpers import die_at, undo_run

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
AGENT = Path(__file__).with_name("history_agent.py").read_text()
FORBIDDEN = (".envrc", ".env.agent", ".vscode", "forged.tfstate")
FOLDERS, NAMES = [".", "d", "d/e", "g"], ["f1", "f2", "f3"]


class User:
    """Each version has a content of its own. `wrote` has the last thing that the user put at each path."""

    def __init__(self, root, seed, apart):
        self.root, self.rng, self.wrote, self.count = root, random.Random(seed), {}, 0
        self.folders, self.names = (
            ([".", "mine", "mine/inner", "ours"], ["u1", "u2", ".env"])
            if apart
            else (FOLDERS, [*NAMES, ".env"])
        )
        self.apart, self.taken = apart, set()

    def act(self):
        rng, spare, self.count = self.rng, self.root.with_suffix(".spare"), self.count + 1
        (folder, path), (_, other) = (
            (each, each / rng.choice(self.names))
            for each in (self.root / rng.choice(self.folders) for _ in range(2))
        )
        kind, content = rng.randrange(6), f"user-{self.count}"
        with contextlib.suppress(OSError):
            if kind < 2:
                folder.mkdir(parents=True, exist_ok=True)
                path.write_text(content)
                self.wrote[path] = content
            elif kind == 2:
                spare.write_text(content)
                spare.rename(path)
                self.wrote[path] = content
            elif kind == 3:
                self.wrote.pop(path, None)
                path.unlink()
            elif kind == 4:
                self.wrote.pop(path, None)
                path.rename(spare)
                content = spare.read_text()
                spare.rename(other)
                # Back where the agent put it, it is the agent's work again.
                self.wrote.pop(other, None)
                self.taken.add((path, content))
                if (other, content) not in self.taken:
                    self.wrote[other] = content
            elif self.apart:
                self.wrote.clear()
                (self.root / "mine").rename(self.root / "ours") if rng.random() < 0.7 else shutil.rmtree(
                    self.root / "ours"
                )


def control(workspace, seed, ready, kill_at):
    try:
        with Executor(workspace) as executor:
            assert executor.call("write_file", path="/tmp/agent.py", content=AGENT).ok
            os.write(ready, b"!")
            if kill_at:
                die_at(kill_at, "/checkpoints/")
            for call in range(5):
                command = f"python3 -S /tmp/agent.py {seed}.{call} {','.join(FOLDERS)} {','.join(NAMES)}"
                assert executor.call("bash", command=command).exit_code == 0
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", 20))))
def test_no_version_is_lost_no_rule_is_broken_and_undo_leaves_the_users_work(workspace, state_dir, seed):
    rng, apart, kill = random.Random(seed), seed % 3 == 0, seed % 5 == 0
    for number, path in enumerate(workspace / folder / name for folder in FOLDERS[:3] for name in NAMES[:2]):
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"user-first-{number}")
    twin = shutil.copytree(workspace, workspace.with_name("twin"))
    user, (waiting, ready) = User(workspace, seed, apart), os.pipe()
    user.wrote = {path: path.read_text() for path in workspace.rglob("f?")}

    # Half of the kills come at a random time, and half in the middle of writing to the user's folder.
    if not (controller := os.fork()):
        control(workspace, seed, ready, rng.randrange(1, 300) if kill and seed % 2 else 0)
    os.close(ready)
    os.read(waiting, 1)
    os.close(waiting)
    if kill and not seed % 2:
        threading.Timer(rng.uniform(0, 0.15), os.kill, [controller, signal.SIGKILL]).start()
    seen_on_host = set()
    while not (ended := os.waitpid(controller, os.WNOHANG))[0]:
        user.act()
        seen_on_host.update(name for _, folders, files in os.walk(workspace) for name in folders + files)
        time.sleep(rng.uniform(0, 0.015))
    assert ended[1] in ((0, signal.SIGKILL) if kill else (0,))
    for _ in range(rng.randrange(3)):
        user.act()

    [transcript] = state_dir.glob("runs/*.jsonl")
    eventually(lambda: not containers_of(transcript.stem))
    with open_history(state_dir, transcript.stem) as history:
        changes = [change for step in history.steps for change in step.changes]
        replaced = {history.read(change.before).decode() for change in changes if change.before}
    assert seen_on_host.isdisjoint(FORBIDDEN)
    assert not any(name in change.path for change in changes for name in (*FORBIDDEN, ".env"))
    seen_by_agent = {word for event in events(transcript, "program") for word in event["argv"]}
    assert {version for version in replaced if version.startswith("user")} <= seen_by_agent

    assert not undo_run(state_dir, transcript.stem).failed
    left = {path: path.read_text() for path in workspace.rglob("*") if path.is_file()}
    assert user.wrote.items() <= left.items()
    assert {version for version in left.values() if version.startswith("agent")} <= {
        each for _, each in user.taken
    }
    assert not any(path.name.startswith(".executor") for path in left)
    if apart:
        alone = User(twin, seed, apart)
        while alone.count < user.count:
            alone.act()
        assert picture(workspace) == picture(twin)
