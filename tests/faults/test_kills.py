"""The controller, the container and the engine going away. STRESS=1 runs the long version."""

import os
import random
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from executor import Executor, ExecutorError
from executor.sandbox.engine import connect, engine_sockets
from executor.transcript.events import CallRequested, ProgramJudged
from tests.support import containers_of, eventually

KILLS = 200 if os.environ.get("STRESS") else 6
CONTROLLER = """
import itertools, sys
from executor import Executor

executor = Executor(sys.argv[1])
print(flush=True)
with executor as ex:
    for n in itertools.count():
        ex.call("bash", command=f"touch shell-{n}; echo {n} >> src/a.py; rm -f src/b.py; sleep 0.0{n % 3}")
        ex.call("write_file", path=f"tool-{n}", content="x" * 1000)
"""


@pytest.mark.parametrize("seed", range(KILLS))
def test_the_controller_is_killed_at_a_random_moment(seed, workspace, state_dir, project, aftermath):
    chance = random.Random(seed)
    command = [sys.executable, "-c", CONTROLLER, project(workspace)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as controller:
        controller.stdout.readline()
        # Half of the kills fall into the start, and half among the calls.
        eventually(lambda: list(workspace.glob("shell-*") if seed % 2 else state_dir.glob("runs/*.jsonl")))
        time.sleep(chance.uniform(0, 0.25))
        controller.kill()
    [transcript] = state_dir.glob("runs/*.jsonl")
    eventually(lambda: not containers_of(transcript.stem))
    made = {path.name for path in workspace.glob("[st][ho]*-*")}
    recorded = aftermath(workspace, transcript)
    announced = {event.argv[-1] for event in recorded if isinstance(event, ProgramJudged)}
    announced |= {event.arguments.get("path") for event in recorded if isinstance(event, CallRequested)}
    assert made <= announced


def when_running(workspace, action):
    thread = threading.Thread(target=lambda: eventually((workspace / "running").exists) and action())
    thread.start()
    return thread


def test_the_container_is_killed_mid_call(workspace, project, aftermath):
    with Executor(project(workspace)) as ex, connect() as client:
        killer = when_running(workspace, lambda: client.kill(containers_of(ex.run_id)[0]["Id"]))
        result = ex.call("bash", command="rm keep.txt; touch running; sleep 60")
        killer.join()
        assert not result.ok
        assert "The container is gone" in result.output
        assert result.changed == ["keep.txt", "running"]
        assert "new container" in ex.call("bash", command="true").output
    aftermath(workspace, ex.transcript_path)


class Relay:
    """Stands between the controller and the engine, so that the engine can go away for this test alone."""

    def __init__(self, path):
        with connect() as client:
            self.engine = engine_sockets(client)[0]
        self.sockets = [socket.create_server(str(path), family=socket.AF_UNIX)]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                near, far = self.sockets[0].accept()[0], socket.socket(socket.AF_UNIX)
                far.connect(self.engine)
                self.sockets += near, far
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self.pump, args=ends, daemon=True).start()

    def pump(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def cut(self):
        for each in self.sockets:
            with suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)


def test_the_engine_goes_away(workspace, project, aftermath, tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("engine") / "socket"
    relay = Relay(path)
    with monkeypatch.context() as patch, pytest.raises(ExecutorError, match=r"does not answer.*Start Docker"):
        patch.setenv("DOCKER_HOST", f"unix://{path}")
        with Executor(project(workspace)) as ex:
            when_running(workspace, relay.cut)
            assert "The container is gone" in ex.call("bash", command="touch running; sleep 60").output
            ex.call("bash", command="true")
    assert aftermath(workspace, ex.transcript_path)[-1].status == "failed"


def test_sixteen_runs_at_once(tmp_path, project, aftermath):
    def work(number):
        with Executor(project(tmp_path / str(number))) as ex:
            for step in range(5):
                result = ex.call("bash", command=f"echo {number}-{step} | tee file-{step}")
                assert (result.output, result.changed) == (f"{number}-{step}\n", [f"file-{step}"])
        return ex

    with ThreadPoolExecutor(16) as pool:
        for ex in list(pool.map(work, range(16))):
            aftermath(ex.root, ex.transcript_path)
