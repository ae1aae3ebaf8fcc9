import subprocess
import threading

import pytest

from tests.agent.scripted import ScriptedOllama
from tests.support import EXECUTOR


@pytest.fixture
def model(monkeypatch):
    """A scripted model, which the settings point to. Everything behind it is real."""
    with ScriptedOllama() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def spawn(workspace):
    """Starts the command line in the workspace, with no terminal."""
    processes = []

    def spawn(*arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [EXECUTOR, *arguments]
        processes.append(subprocess.Popen(command, cwd=workspace, text=True, start_new_session=True, **pipes))
        return processes[-1]

    yield spawn
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def cli(spawn):
    def cli(*arguments, typed=""):
        process = spawn(*arguments)
        output = process.communicate(typed)
        return subprocess.CompletedProcess(arguments, process.returncode, *output)

    return cli
