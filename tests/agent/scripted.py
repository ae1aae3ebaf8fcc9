"""A loopback server that speaks Ollama's protocol and plays a script."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CUT = object()
"""As a line of a raw reply: close the connection here."""
STALL = object()
"""As a line of a raw reply: send nothing more."""


def call(tool, **arguments):
    return {"function": {"name": tool, "arguments": arguments}}


def calls(*tool_calls, **message):
    return {"tool_calls": tool_calls, **message}


def bash(command):
    return calls(call("bash", command=command))


class ScriptedOllama(ThreadingHTTPServer):
    """A reply is text, a message, a (status, error) pair, raw lines, or a function of the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.shown = {"capabilities": ["completion", "tools"]}
        self.replies = []
        self.requests = []
        self.released = threading.Event()

    def play(self, *replies):
        self.replies += replies

    def told(self, request=-1):
        """The last message of a request."""
        return self.requests[request]["messages"][-1]["content"]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(200, [{"version": "0.24.0", "models": [{"model": "qwen3.5:latest", "digest": "d1"}]}])

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/api/show":
            return self._send(200, [self.server.shown])
        self.server.requests.append(request)
        reply = self.server.replies.pop(0) if self.server.replies else (400, "the script has ended")
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, tuple):
            return self._send(reply[0], [{"error": reply[1]}])
        if isinstance(reply, str):
            pieces = [{"message": {"content": reply[at : at + 5]}} for at in range(0, len(reply), 5)]
            reply = [*pieces, {"done": True, "eval_count": 10}]
        elif isinstance(reply, dict):
            reply = [{"message": reply}, {"done": True, "eval_count": 10}]
        return self._send(200, reply)

    def _send(self, status, lines):
        self.send_response(status)
        self.end_headers()
        for line in lines:
            if line is STALL:
                self.server.released.wait(60)
            if line is STALL or line is CUT:
                return
            self.wfile.write((line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\n")

    def log_message(self, *arguments):
        pass
