"""A provider registry on loopback, with TLS and a signing key of its own."""

import hashlib
import json
import ssl
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer


class _Files(SimpleHTTPRequestHandler):
    def guess_type(self, path):
        return "application/json"

    def log_message(self, *arguments):
        self.server.requests.append(self.path)


@contextmanager
def registry(folder, archive):
    """Serves `archive` as acme/null 1.0.0. Its certificate is `folder / "certificate.pem"`."""

    def run(command):
        return subprocess.run(command.split(), cwd=folder, check=True, capture_output=True, text=True).stdout

    digest, gpg = hashlib.sha256(archive).hexdigest(), f"gpg --homedir {folder} --batch"
    (folder / "null.zip").write_bytes(archive)
    (folder / "sums").write_text(f"{digest}  null.zip\n")
    run(f"{gpg} --passphrase= --quick-generate-key registry rsa2048")
    run(f"{gpg} --detach-sign sums")
    run(f"gpgconf --homedir {folder} --kill gpg-agent")
    run(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=registry "
        "-addext subjectAltName=IP:127.0.0.1"
    )
    platform = {"os": "linux", "arch": "amd64"}
    documents = {
        ".well-known/terraform.json": {"providers.v1": "/v1/"},
        "v1/acme/null/versions": {"versions": [{"version": "1.0.0", "platforms": [platform]}]},
        "v1/acme/null/1.0.0/download/linux/amd64": platform
        | {"filename": "null.zip", "download_url": "/null.zip", "shasum": digest}
        | {"shasums_url": "/sums", "shasums_signature_url": "/sums.sig"}
        | {"signing_keys": {"gpg_public_keys": [{"ascii_armor": run(f"{gpg} --armor --export")}]}},
    }
    for path, document in documents.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(json.dumps(document))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "certificate.pem", folder / "key.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Files, directory=folder)) as server:
        server.socket, server.requests = context.wrap_socket(server.socket, server_side=True), []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
