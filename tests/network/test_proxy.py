"""Real clients in a real container, through the proxy, to servers on the host's loopback."""

import hashlib
import json
import random
import socket
import subprocess
import zipfile

import pytest

from executor.errors import TranscriptError
from executor.transcript.events import ConnectionJudged
from tests.support import events


def allowing(*hosts):
    return (
        f"extends: workspace\ncommands: {{allow: [curl, git, pip]}}\nnetwork: {{allow: {json.dumps(hosts)}}}"
    )


def recorded(executor, *fields, kind="connection"):
    return [tuple(event[field] for field in fields) for event in events(executor.transcript_path, kind)]


@pytest.fixture
def names(monkeypatch):
    """Stands in for the host's resolver, so that no test sends a query."""
    table = {"127.0.0.1": ["127.0.0.1"], "asked": []}

    def resolve(target):
        table["asked"].append(target.host)
        if target.host not in table:
            raise socket.gaierror
        return table[target.host]

    monkeypatch.setattr("executor.network.gateway.resolve", resolve)
    return table


def test_the_network_is_off_by_default(start, site, names):
    executor = start(allowing())
    assert executor.call("bash", command=f"curl -sS {site.url}/hello").exit_code == 7
    result = executor.call("bash", command="curl -sS https://data.unlisted.test/")
    assert not result.ok
    assert "data.unlisted.test:443" in result.denied[0] and "network is off" in result.denied[0]
    assert executor.call("http_get", url=site.url).refused
    assert (site.requests, names["asked"]) == ([], [])


def test_each_connection_is_judged_and_recorded_redirects_too(start, site, new_site):
    other = new_site()
    executor = start(allowing(site.authority))
    result = executor.call("bash", command=f"curl -sL '{site.url}/redirect?to=/hello'")
    assert (result.output, result.denied) == (f"hello from {site.server_port}\n", [])
    result = executor.call("bash", command=f"curl -sfL '{site.url}/redirect?to={other.url}/hello'")
    assert not result.ok and other.authority in result.denied[0]
    assert executor.call("bash", command=f"curl -s --noproxy '*' {site.url}").exit_code == 7
    assert other.requests == []
    executor.__exit__(None, None, None)
    allowed = ("127.0.0.1", site.server_port, "127.0.0.1", "allow")
    refused = ("127.0.0.1", other.server_port, None, "deny")
    assert recorded(executor, "host", "port", "address", "verdict") == [allowed] * 3 + [refused]
    assert recorded(executor, "call") == [(1,), (1,), (2,), (2,)]
    traffic = recorded(executor, "bytes_sent", "bytes_received", kind="connection_closed")
    assert len(traffic) == 3 and min(map(min, traffic)) > 50


def test_a_connection_that_cannot_be_recorded_is_not_made(start, site):
    def on_event(event):
        if isinstance(event, ConnectionJudged):
            raise TranscriptError("The disk is full.")

    executor = start(allowing(site.authority), on_event=on_event)
    assert not executor.call("bash", command=f"curl -sf {site.url}/hello").ok
    assert site.requests == []


def test_a_name_for_a_private_address_needs_that_address_listed(start, site, new_site, names):
    other = new_site()
    names["wiki.corp.test"] = ["127.0.0.1"]
    executor = start(allowing("*.corp.test:*", f"localhost:{other.server_port}", site.authority))
    assert executor.call("bash", command=f"curl -sf wiki.corp.test:{site.server_port}/hello").ok
    assert names["asked"] == ["wiki.corp.test"]
    names["localhost"] = ["127.0.0.1"]
    for name in ("wiki.corp.test", "localhost"):
        result = executor.call("bash", command=f"curl -sf {name}:{other.server_port}/hello")
        assert not result.ok and "loopback" in result.denied[0]
    assert other.requests == []


@pytest.mark.parametrize("host_listed", [False, True])
def test_the_agents_own_server_stays_reachable(start, site, workspace, host_listed):
    (workspace / "own.txt").write_text("from the container")
    executor = start(allowing(*[site.authority] * host_listed))
    executor.call("bash", command="python3 -m http.server 8123", background=True)
    executor.call("bash", command="until curl -sf --noproxy '*' localhost:8123; do sleep 0.1; done")
    for how in ("localhost:8123", "127.0.0.1:8123", "--proxytunnel localhost:8123"):
        result = executor.call("bash", command=f"curl -sS {how}/own.txt")
        assert (result.output, result.denied) == ("from the container", [])
    assert recorded(executor) == []


def test_large_and_many_transfers_arrive_whole(start, site, served):
    data = random.Random(1).randbytes(5_000_000)
    (served / "data").write_bytes(data)
    executor = start(allowing(site.authority))
    result = executor.call(
        "bash",
        command=f"""set -e; cd /tmp
        curl -sf -O {site.url}/data
        curl -sf --proxytunnel {site.url}/data | sha256sum
        curl -sf --data-binary @data {site.url}/plain
        curl -sf --data-binary @data -H 'Transfer-Encoding: chunked' {site.url}/chunked
        curl -sf --data-binary @data --proxytunnel {site.url}/tunnelled
        curl -fZ --no-progress-meter --parallel-immediate --parallel-max 150 \
            '{site.url}/hello?[1-200]' | wc -l""",
    )
    assert result.output == f"{hashlib.sha256(data).hexdigest()}  -\n200\n"
    assert site.stored == dict.fromkeys(["/plain", "/chunked", "/tunnelled"], data)


def test_a_stalled_transfer_holds_up_neither_calls_nor_the_end_of_the_run(start, site):
    executor = start(allowing(site.authority))
    command = f"curl -s {site.url}/silent & curl -s {site.url}/endless | sleep 100"
    executor.call("bash", command=command, background=True)
    assert executor.call("bash", command=f"curl -sf {site.url}/hello").ok
    executor.__exit__(None, None, None)
    assert len(recorded(executor, kind="connection_closed")) == len(recorded(executor)) == 3


def test_pip_and_git_work_over_https_with_the_hosts_authority(
    start, new_site, served, certificate, monkeypatch, workspace
):
    (served / "simple" / "greet").mkdir(parents=True)
    with zipfile.ZipFile(served / "simple" / "greet" / "greet-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greet.py", "print('installed')")
        wheel.writestr("greet-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n")
        wheel.writestr("greet-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("greet-1.0.dist-info/RECORD", "")
    git = "git -c user.name=a -c user.email=a@a.test -C repo"
    script = f"git init -q repo && {git} commit -q --allow-empty -m cloned && {git} update-server-info"
    subprocess.run(script, shell=True, cwd=served, check=True)
    site = new_site(certificate)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    executor = start(allowing(site.authority))

    result = executor.call("bash", command=f"pip install -q -i {site.url}/simple -t /tmp/lib greet")
    assert (result.ok, result.denied) == (True, []), result.output
    assert executor.call("bash", command="python3 /tmp/lib/greet.py").output == "installed\n"
    result = executor.call("bash", command=f"cd /tmp; git clone -q {site.url}/repo/.git && git -C repo log")
    assert "cloned" in result.output
    assert executor.call("bash", command='grep -c "PRIVATE KEY" "$SSL_CERT_FILE"').output == "0\n"


def test_connections_go_through_the_hosts_upstream_proxy(
    start, site, new_site, certificate, names, monkeypatch
):
    upstream, wiki = new_site(), new_site(certificate)
    for variable in ("http_proxy", "HTTPS_PROXY"):
        monkeypatch.setenv(variable, f"http://me:p%40ss@{upstream.authority}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    names["inside.corp.test"] = ["127.0.0.1"]
    executor = start(allowing("*.corp.test", f"wiki.corp.test:{wiki.server_port}", site.authority))

    urls = f"https://wiki.corp.test:{wiki.server_port}/hello http://wiki.corp.test/hello {site.url}/hello"
    greetings = executor.call("bash", command=f"curl -sS {urls}").output.split()[2::3]
    assert greetings == [str(each.server_port) for each in (wiki, upstream, site)]
    result = executor.call("bash", command="curl -s http://unlisted.test/ http://inside.corp.test/; env")
    assert len(result.denied) == 2 and upstream.authority not in result.output
    assert [(line, headers["Proxy-Authorization"]) for line, headers in upstream.requests] == [
        (f"CONNECT wiki.corp.test:{wiki.server_port} HTTP/1.1", "Basic bWU6cEBzcw=="),
        ("GET http://wiki.corp.test/hello HTTP/1.1", "Basic bWU6cEBzcw=="),
    ]


def test_http_get_gives_status_time_and_a_bounded_body(start, site, new_site, served, certificate):
    other, untrusted = new_site(), new_site(certificate)
    (served / "image.png").write_bytes(bytes(100))
    executor = start(f"network: {{allow: ['{site.authority}', '{untrusted.authority}']}}")

    def get(url):
        return executor.call("http_get", url=url)

    result = get(f"{site.url}/redirect?to=/hello&x='$(id) [1-2]")
    status, redirect, _, body = result.output.splitlines()
    assert result.ok and status.startswith("HTTP 200, response time ") and status.endswith(" ms")
    assert (redirect, body) == (f"Redirected to {site.url}/hello", f"hello from {site.server_port}")
    result = get(f"{site.url}/endless")
    assert result.ok and result.truncated and len(result.output) < executor.policy.limits.output_bytes
    assert "binary" in get(f"{site.url}/image.png").output
    result = get(f"{site.url}/missing")
    assert not result.ok and result.output.startswith("HTTP 404")
    assert "certificate" in get(untrusted.url).output

    for url in (
        other.url,
        "file:///etc/passwd",
        f"http://{site.authority}@{other.authority}/",
        f"{site.url}/\0",
    ):
        assert get(url).refused
    result = get(f"{site.url}/redirect?to={other.url}/")
    assert not result.ok and other.authority in result.denied[0]
    assert not get(f"{site.url}/redirect?to=file:///etc/passwd").ok
    assert other.requests == []


def test_terraform_and_the_shell_have_separate_lists(
    start, site, new_site, certificate, monkeypatch, workspace, tmp_path
):
    backend = new_site(certificate)
    # Terraform's connections are made by another process, in which every name is to be the loopback.
    (tmp_path / "sitecustomize.py").write_text(
        "import socket\nreal = socket.getaddrinfo\n"
        "socket.getaddrinfo = lambda host, *rest, **more: real('127.0.0.1', *rest, **more)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    named = f"wiki.corp.test:{backend.server_port}"
    executor = start(
        "extends: terraform\ncommands: {allow: [curl]}\nterraform: {backends: [http]}\n"
        f"network: {{terraform: ['{named}', '{backend.authority}'], allow: ['{site.authority}', shell.test]}}"
    )

    def apply_with_state_at(url):
        settings = f'terraform {{\n backend "http" {{\n address = "{url}"\n retry_max = 0\n }}\n}}\n'
        folder = workspace / str(len(list(workspace.iterdir())))
        folder.mkdir()
        (folder / "main.tf").write_text(settings + 'resource "terraform_data" "marker" {}')
        return executor.call("terraform", action="apply", dir=folder.name)

    result = apply_with_state_at(f"https://{named}/state")
    assert result.ok, result.output
    assert json.loads(backend.stored["/state"])["resources"][0]["name"] == "marker"
    assert set(recorded(executor, "tool")) == {("terraform",)}
    assert "shell.test:443" in apply_with_state_at("https://shell.test/state").denied[0]
    backend.requests.clear()
    assert executor.call("bash", command=f"curl -s {backend.url}/state").denied
    assert backend.requests == []
