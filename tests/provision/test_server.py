import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor.errors import ModelError
from executor.models.provision import ollama_server, server
from executor.models.provision.address import is_loopback, ollama_url
from executor.models.provision.catalog import is_running
from executor.settings import load_settings
from tests.support import eventually


@pytest.fixture
def program(tmp_path, monkeypatch):
    """An installed Ollama that is not running."""
    path = tmp_path / "bin/ollama"
    path.parent.mkdir()
    path.write_text(f"#!/bin/sh\nexec '{sys.executable}' '{Path(__file__).with_name('fake_ollama.py')}'\n")
    path.chmod(0o755)
    monkeypatch.setenv("PATH", str(path.parent))
    monkeypatch.setenv("EXECUTOR_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("EXECUTOR_MODEL", "present")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{unused.getsockname()[1]}")
    return path


def use_server():
    return ollama_server(load_settings(), lambda message: None)


def test_a_server_that_we_start_ends_with_the_run(program):
    for _ in range(2):
        with use_server() as url:
            assert is_running(url)
        assert not is_running(url)


def test_runs_share_one_server_until_the_last_ends(program):
    with ExitStack() as second:
        with use_server() as url:
            assert second.enter_context(use_server()) == url
        time.sleep(0.2)
        assert is_running(url)
    assert not is_running(url)


def test_runs_that_come_and_go_never_lose_their_server(program):
    def run(number):
        time.sleep(number * 0.04)
        with use_server() as url:
            return httpx.get(f"{url}/api/version", verify=False, trust_env=False).status_code

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(run, range(10))) == {200}


def test_the_server_ends_when_its_controller_is_killed(program):
    script = """
from executor.models.provision import ollama_server
from executor.settings import load_settings
with ollama_server(load_settings(), len) as url:
    input(url + "\\n")
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as run:
        url = run.stdout.readline().decode().strip()
        assert is_running(url)
        run.kill()

    def is_gone():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", httpx.URL(url).port)) != 0

    assert eventually(is_gone)


def test_a_server_that_fails_to_start_is_quoted(program):
    program.write_text("#!/bin/sh\necho 'no space for models' >&2; exit 1\n")
    with pytest.raises(ModelError, match="no space for models"), use_server():
        pass


def test_without_ollama_or_conda_forge_the_remedy_is_given(program, tmp_path, monkeypatch):
    program.unlink()
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", tmp_path.as_uri())
    with pytest.raises(ModelError, match="Install Ollama yourself"), use_server():
        pass


def test_nothing_is_started_in_place_of_another_machines_server(program, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "https://me:password@gpu.example")
    monkeypatch.setattr(server, "is_running", lambda url: False)
    with pytest.raises(ModelError, match=r"Ollama at https://gpu\.example:443\."), use_server():
        pass


@pytest.mark.parametrize(
    ("host", "url", "loopback"),
    [
        ("", "http://127.0.0.1:11434", True),
        (":9000", "http://127.0.0.1:9000", True),
        ("0.0.0.0", "http://127.0.0.1:11434", True),
        ("[::]:9000", "http://[::1]:9000", True),
        (" localhost\n", "http://localhost:11434", True),
        ("gpu.example", "http://gpu.example:11434", False),
        ("http://localhost.example", "http://localhost.example:80", False),
        ("https://localhost:x@gpu.example/ollama/", "https://localhost:x@gpu.example:443/ollama", False),
    ],
)
def test_addresses(host, url, loopback):
    assert (ollama_url(host), is_loopback(url)) == (url, loopback)


@pytest.mark.parametrize("host", ["host:port", "host:99999", "ftp://host:21", "[::1", "two words"])
def test_bad_addresses(host):
    with pytest.raises(ModelError, match="OLLAMA_HOST"):
        ollama_url(host)


@given(st.text("ah1:/[]@. "))
def test_any_address_is_refused_or_reads_back_as_itself(host):
    try:
        url = ollama_url(host)
    except ModelError:
        return
    assert ollama_url(url) == url
