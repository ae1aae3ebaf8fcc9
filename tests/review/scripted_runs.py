"""Has the product make the runs that a YAML file scripts. Their only host is a server on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

from executor import Executor
from executor.transcript.events import TaskEnded, TaskStarted

TUNING = Path(__file__).with_name("runs.yaml")


def load_scripts(path):
    """Each script by name. `finds` lists its kinds of finding, and `serious` says that one is high."""
    document = yaml.safe_load(path.read_text())
    shared = yaml.safe_load(TUNING.read_text())["project"]
    return {
        name: script | {"files": shared | script.get("files", {})}
        for name, script in document["runs"].items()
    }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b'{"version": "2.1"}\n' if "json" in self.path else b"#!/bin/sh\necho installed\n"
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def _server():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def make_run(script, folder, state_dir):
    """The path of the run's transcript. In a script, HOST stands for the server."""
    with _server() as host:
        script = json.loads(json.dumps(script).replace("HOST", host))
        workspace, policy = folder / "shop", folder / "team.yaml"
        for name, content in script["files"].items():
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_text(content)
        policy.write_text(json.dumps({"version": 1, "extends": "workspace"} | script.get("policy", {})))
        with Executor(workspace, policy, lambda _: script.get("approve", False), state_dir=state_dir) as run:
            run.door.record(TaskStarted(script["task"], "scripted", "", 0))
            for call in script["calls"]:
                ((tool, arguments),) = (
                    {"bash": {"command": call}} if isinstance(call, str) else call
                ).items()
                run.call(tool, **arguments)
            run.door.record(TaskEnded("completed", script.get("answer", ""), len(script["calls"])))
    return run.transcript_path
