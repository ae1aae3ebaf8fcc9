import hashlib
import json
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from docker.errors import APIError
from hypothesis import given
from hypothesis import strategies as st

from executor.errors import SandboxError
from executor.resources import SANDBOX_IMAGE
from executor.sandbox import image
from executor.sandbox.engine import connect
from executor.sandbox.image import Image, ensure_image, plan_layers
from executor.sandbox.image.bootstrap import debian_sources
from executor.sandbox.image.build import KEEP_NEWEST, superseded
from executor.sandbox.image.host import certificates


@pytest.fixture
def client():
    client = connect()
    ensure_image(client)
    return client


@pytest.fixture
def sources(client, tmp_path, monkeypatch):
    """A copy of the image's sources, to edit."""
    copy = shutil.copytree(SANDBOX_IMAGE, tmp_path / "sources")
    monkeypatch.setattr("executor.sandbox.image.plan.SANDBOX_IMAGE", copy)
    return copy


@pytest.fixture
def built(client):
    """Tags to remove afterwards."""
    tags = []
    yield tags
    for tag in reversed(tags):
        with suppress(APIError):
            client.remove_image(tag)


def tags(base=None, packages=()):
    return [layer.tag for layer in plan_layers(base, packages)]


def pem(kind, content):
    return f"-----BEGIN {kind}-----\n{content}\n-----END {kind}-----\n"


def output_in(tag, script):
    command = ["docker", "run", "--rm", "--network", "none", "--user", "0", tag, "bash", "-c", script]
    return subprocess.run(command, capture_output=True, text=True).stdout


def test_each_input_changes_its_layer_and_those_above(sources):
    tools, runner = tags()
    (sources / "runner/__pycache__").mkdir(exist_ok=True)
    (sources / "runner/__pycache__/stray.pyc").write_bytes(b"x")
    assert tags() == [tools, runner]
    (sources / "runner/added.py").touch()
    assert tags()[0] == tools and tags()[1] != runner
    (sources / "install/conda-packages.txt").write_text("terraform==1.0.0")
    assert tags()[0] != tools


def test_base_and_packages_are_inputs_but_their_order_is_not():
    assert tags(packages=["a", "b"]) == tags(packages=["b", "a", "a"])
    variants = [tags(), tags(packages=["a"]), tags(Image("x", "sha256:1")), tags(Image("x", "sha256:2"))]
    assert len({variant[-1] for variant in variants}) == 4


def test_two_runs_at_once_build_a_changed_runner_once(client, sources, built):
    (sources / "runner/added.py").write_text(f"# {sources}")
    built.append(tags()[-1])
    steps = []
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: ensure_image(connect(), progress=steps.append), range(2))
    assert first == second
    assert [step for step in steps if not step.startswith("Waiting")] == ["Installing the runner"]
    assert ensure_image(client, progress=pytest.fail) == first


def test_a_failed_build_shows_its_output_and_leaves_nothing(client, sources):
    (sources / "runner/__main__.py").write_text("raise SystemExit('the index is broken')")
    with pytest.raises(SandboxError, match="the index is broken"):
        ensure_image(client, progress=lambda step: None)
    assert image.find_image(client, tags()[-1]) is None
    assert not client.containers(all=True, filters={"name": "executor-build-", "exited": 1})


def test_a_base_that_cannot_be_had_names_the_policy_key(client):
    with pytest.raises(SandboxError, match=r"environment\.base"):
        ensure_image(client, base="Not A Name", progress=lambda step: None)


@pytest.fixture
def apt_proxy(tmp_path):
    """A loopback proxy that is also a repository with one package, `greeter`."""
    package = tmp_path / "greeter"
    (package / "DEBIAN").mkdir(parents=True)
    (package / "usr/bin").mkdir(parents=True)
    control = "Package: greeter\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: greets\n"
    (package / "DEBIAN/control").write_text(control)
    (package / "usr/bin/greet").write_text("#!/bin/sh\necho hello\n")
    (package / "usr/bin/greet").chmod(0o4755)
    script = "tar x -C /tmp && chmod 755 /tmp/DEBIAN && dpkg-deb -b /tmp /p.deb >&2 && cat /p.deb"
    deb = subprocess.check_output(
        ["docker", "run", "--rm", "-i", "--network", "none", "--user", "0", tags()[0], "sh", "-c", script],
        input=subprocess.check_output(["tar", "c", "-C", package, "DEBIAN", "usr"]),
    )
    index = f"{control}Filename: greeter.deb\nSize: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n"
    files = {"Packages": index.encode(), "greeter.deb": deb}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = files.get(self.path.rpartition("/")[2], b"")
            self.send_response(407 if "Proxy-Authorization" not in self.headers else 200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_packages_go_on_another_base_and_the_hosts_settings_do_not_stay(
    client, built, apt_proxy, tmp_path, monkeypatch
):
    source = f"deb [trusted=yes] http://{apt_proxy}/ ./"
    script = f"rm -f /etc/apt/sources.list.d/*; echo '{source}' > /etc/apt/sources.list"
    container = client.create_container(tags()[0], ["sh", "-c", script], user="0", environment=["OWN=kept"])
    client.start(container)
    client.wait(container)
    base = Image("", client.commit(container)["Id"])
    client.remove_container(container)
    built += [base.digest, *tags(base, ["greeter"])]
    (tmp_path / "ca.pem").write_text(pem("CERTIFICATE", "privateauthority"))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("http_proxy", f"http://me:privatepassword@{apt_proxy}")
    monkeypatch.setenv("no_proxy", "")

    tag = ensure_image(client, base=base.digest, packages=["greeter"], progress=lambda step: None).tag

    assert output_in(tag, "greet; echo $OWN; stat -c %a /usr/bin/greet").split() == ["hello", "kept", "755"]
    search = "grep -rlE 'private(password|authority)' /build /etc /root /tmp /var; ls -d /build"
    assert output_in(tag, search) == ""
    assert "privatepassword" not in json.dumps([client.inspect_image(tag), client.history(tag)])
    with pytest.raises(SandboxError, match="Unable to locate package misspelt"):
        ensure_image(client, base=base.digest, packages=["misspelt"], progress=lambda step: None)


def test_certificates_are_handed_on_without_the_key_beside_them(tmp_path, monkeypatch):
    (tmp_path / "ca.pem").write_text(pem("PRIVATE KEY", "ownkey") + pem("CERTIFICATE", "ownauthority"))
    monkeypatch.setenv("NODE_EXTRA_CA_CERTS", str(tmp_path / "ca.pem"))
    assert b"ownauthority" in certificates()
    assert b"ownkey" not in certificates()


@given(st.dictionaries(st.text(), st.integers(0, 100)), st.integers(0, 100))
def test_only_old_images_beyond_the_newest_are_superseded(created, cutoff):
    removed = superseded(created, cutoff)
    kept = [age for tag, age in created.items() if tag not in removed]
    assert len(kept) == max(min(len(created), KEEP_NEWEST), sum(age >= cutoff for age in created.values()))
    assert all(created[tag] < cutoff and created[tag] <= min(kept) for tag in removed)


def test_the_bootstrap_takes_debians_mirrors_from_among_others():
    listing = """\
https://vendor.example/debian/ bookworm main
https://engine.example/linux/debian/ trixie stable
http://mirror.example/d/ trixie main
http://mirror.example/d/ trixie-updates main
http://mirror.example/s/ trixie-security main
"""
    assert [line.split()[2:] for line in debian_sources(listing).splitlines()] == [
        ["http://mirror.example/d/", "bookworm", "main"],
        ["http://mirror.example/s/", "bookworm-security", "main"],
    ]


def test_the_bootstrap_follows_a_mirror_list(tmp_path):
    (tmp_path / "mirrors").write_text("# nearest first\nhttps://mirror.example/debian\n")
    assert " https://mirror.example/debian " in debian_sources(
        f"mirror+file:{tmp_path}/mirrors bookworm main"
    )


def test_the_bootstrap_needs_a_debian_source():
    with pytest.raises(SandboxError, match="no Debian source"):
        debian_sources("http://mirror.example/ubuntu/ noble main")
