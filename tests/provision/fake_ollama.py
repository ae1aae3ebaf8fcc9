"""Stands in for `ollama serve`, and for the Hugging Face hub. Run as a script, it obeys OLLAMA_HOST."""

import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server.hub
        name = self.path.partition("?")[0].rpartition("/")[2]
        if self.path == "/api/version":
            self.reply(200, {"version": "0.24.0", "pid": os.getpid()})
        elif self.path == "/api/tags":
            self.reply(200, {"models": [{"model": model} for model in self.server.models]})
        elif self.path.startswith("/api/models/") and hub:
            self.reply(200, {"id": "owner/tiny", "siblings": [{"rfilename": file} for file in hub]})
        elif name in hub:
            self.send(
                200, hub[name], ETag=hashlib.sha256(hub[name]).hexdigest(), **{"X-Repo-Commit": "a" * 40}
            )
        else:
            self.reply(404, {"error": "not found"})

    do_HEAD = do_GET

    def do_POST(self):
        body = self.read_body()
        if self.path.startswith("/api/blobs/"):
            self.server.blobs[self.path.rpartition("/")[2]] = body
            return self.reply(201, {})
        request = self.server.requests[self.path] = json.loads(body)
        if self.path == "/api/show":
            found = request["model"] in self.server.models
            return self.reply(200, {}) if found else self.reply(404, {"error": "not found"})
        if self.server.events[-1] == {"status": "success"}:
            self.server.models.add(request["model"])
        return self.reply(200, *self.server.events)

    def read_body(self):
        if "Content-Length" in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def reply(self, status, *objects):
        self.send(status, "".join(json.dumps(item) + "\n" for item in objects).encode())

    def send(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class FakeOllama(ThreadingHTTPServer):
    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.models = {"present"}
        self.events = [{"digest": "sha256:1", "total": 9, "completed": 3}, {"status": "success"}]
        self.requests, self.blobs, self.hub = {}, {}, {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()


if __name__ == "__main__":
    FakeOllama(int(os.environ["OLLAMA_HOST"].rpartition(":")[2])).serve_forever()
