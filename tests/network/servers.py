"""Loopback servers for the network tests."""

import datetime
import ipaddress
import selectors
import socket
import ssl
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Site(ThreadingHTTPServer):
    """Serves a folder and whatever is posted to it, and remembers each request. It is a proxy too."""

    request_queue_size = 256

    def __init__(self, folder, certificate=None):
        super().__init__(("127.0.0.1", 0), lambda *args: _Handler(*args, directory=folder))
        self.requests, self.stored = [], {}
        self.authority = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if certificate else 'http'}://{self.authority}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Tests hang up on purpose."""

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def parse_request(self):
        if understood := super().parse_request():
            self.server.requests.append((self.requestline, self.headers))
        return understood

    def log_message(self, *args):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/redirect":
            self.answer(302, Location=parse_qs(url.query)["to"][0])
        elif url.path == "/hello":
            self.answer(200, f"hello from {self.server.server_port}\n".encode())
        elif url.path == "/endless":
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            while True:
                self.wfile.write(b"more " * 10_000)
        elif url.path == "/silent":
            self.rfile.read()
        elif url.path in self.server.stored:
            self.answer(200, self.server.stored[url.path])
        else:
            super().do_GET()

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while "Transfer-Encoding" in self.headers:
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:-2]
            if not size:
                break
        self.server.stored[urlsplit(self.path).path] = body
        self.answer(200)

    def do_CONNECT(self):
        """Every name is this machine."""
        port = int(self.path.rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port)) as server, selectors.DefaultSelector() as ready:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            ready.register(server, selectors.EVENT_READ, self.connection)
            ready.register(self.connection, selectors.EVENT_READ, server)
            while data := (key := ready.select()[0][0]).fileobj.recv(65536):
                key.data.sendall(data)
        self.close_connection = True


def self_signed():
    """A key and its certificate in one PEM file, for 127.0.0.1 and wiki.corp.test."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=Test authority")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    names = [x509.IPAddress(ipaddress.ip_address("127.0.0.1")), x509.DNSName("wiki.corp.test")]
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + certificate.public_bytes(pem)
