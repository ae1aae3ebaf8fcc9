import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.terraform.configurations import WITH_PROVISIONER


@pytest.fixture
def write(workspace):
    """Puts files in the workspace, as the user would. A lone text becomes main.tf."""

    def write(files):
        for name, text in (files if isinstance(files, dict) else {"main.tf": files}).items():
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_text(text)

    return write


class StateHandler(BaseHTTPRequestHandler):
    def serve(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.methods.append(self.command)
        server.connections += 1
        server.credentials.add(self.headers["Authorization"])
        status, reply = 200, b""
        if self.command == "GET":
            reply = server.state
        elif self.command == "POST":
            status, server.state = (403, server.state) if server.full else (200, body)
        elif self.command == "LOCK" and server.lock:
            status, reply = 423, server.lock
        else:
            server.lock = body if self.command == "LOCK" else b""
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = do_LOCK = do_UNLOCK = serve

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve_state():
    """Starts a server for Terraform's http backend."""
    with ExitStack() as stack:

        def serve():
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), StateHandler))
            server.state, server.methods, server.credentials, server.full = b"", [], set(), False
            server.lock, server.connections = b"", 0
            server.url = url = f"http://127.0.0.1:{server.server_port}/state"
            server.block = (
                f'terraform {{\n backend "http" {{\n  address = "{url}"\n  lock_address = "{url}"\n'
                f'  unlock_address = "{url}"\n  retry_max = 0\n }}\n}}\n'
            )
            server.policy = f"{WITH_PROVISIONER}network: {{terraform: ['127.0.0.1:{server.server_port}']}}\n"
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield serve


@pytest.fixture
def backend(serve_state):
    return serve_state()
