"""What the container itself guarantees, whatever runs in it."""

import os
import sys
import time

import pytest

from executor import Executor, ExecutorError
from executor.sandbox.engine import connect, engine_sockets
from executor.sandbox.hardening import container_settings, container_user
from executor.sandbox.types import Blueprint, Mount
from tests.support import containers_of, events, python


def test_no_privilege_network_or_writable_root(start):
    ex = start()
    status = ex.call("bash", command="cat /proc/self/status").output
    for line in ("CapEff:\t0000000000000000", "CapBnd:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"):
        assert line in status
    assert python(ex, "import socket; print(socket.if_nameindex())").output == "[(1, 'lo')]\n"
    assert python(ex, "import socket; print(socket.gethostbyname('localhost'))").output == "127.0.0.1\n"
    assert "Read-only file system" in python(ex, "open('/usr/bin/planted', 'w')").output
    with connect() as client:
        settings = client.inspect_container(containers_of(ex.run_id)[0]["Id"])["HostConfig"]
    assert settings["LogConfig"]["Type"] == "none"
    assert settings["NetworkMode"] == "none"


def test_the_hosts_environment_stays_out(start, monkeypatch):
    monkeypatch.setenv("HOST_ONLY", "on-the-host")
    result = start().call("bash", command="env")
    assert "HOME=/tmp/home" in result.output
    assert "on-the-host" not in result.output


def test_limits_are_in_force(start):
    ex = start("extends: workspace\nlimits: {memory: 256m, processes: 64, cpus: 1, tmp: 8m}")
    assert "No space left" in ex.call("bash", command="head -c 9000000 /dev/zero > /tmp/big").output
    limits = events(ex.transcript_path, "container_started")[0]["settings"]["LimitsInForce"]
    assert (limits["memory"], limits["processes"], limits["cpus"]) == (256 << 20, 64, 1)


def test_new_files_belong_to_the_workspaces_owner(start, workspace):
    if os.getuid() == 0:
        os.chown(workspace, 4321, 4322)
    owner = workspace.stat()
    ex = start()
    assert ex.call("bash", command="touch shell").ok
    assert ex.call("write_file", path="deep/tool", content="").ok
    for name in ("shell", "deep", "deep/tool"):
        assert (workspace / name).stat().st_uid == owner.st_uid


@pytest.mark.parametrize(
    ("owner", "controller", "rootless", "user"),
    [
        ((1000, 100), (0, 0), False, "1000:100"),
        ((0, 0), (0, 0), False, "0:0"),
        ((1000, 100), (1000, 100), False, "1000:100"),
        ((0, 0), (1000, 100), False, "1000:100"),
        ((1000, 100), (1000, 100), True, "0:0"),
    ],
)
def test_container_user(owner, controller, rootless, user):
    assert container_user(owner, controller, rootless) == user


def test_commands_cannot_end_or_reach_the_runner(start):
    ex = start()
    result = python(
        ex,
        """
import os, resource, signal
for number in signal.valid_signals():
    os.kill(1, number)
for attempt in (
    lambda: resource.prlimit(1, resource.RLIMIT_NOFILE, (0, 0)),
    lambda: open("/proc/1/fd/1", "wb"),
    lambda: open("/proc/1/mem", "rb"),
    lambda: resource.setrlimit(10, (0, 0)),
):
    try:
        attempt()
    except (PermissionError, ValueError):
        print("refused")
""",
    )
    assert result.output == "refused\n" * 4
    python(ex, "import os; os.kill(-1, 9)")
    assert ex.call("bash", command="echo alive").output == "alive\n"
    assert len(events(ex.transcript_path, "container_started")) == 1


def test_no_container_is_left(workspace):
    with Executor(workspace) as ex:
        assert ex.call("bash", command="sleep 60", background=True).ok
        assert len(containers_of(ex.run_id)) == 1
    assert containers_of(ex.run_id) == []


def test_folders_that_would_give_away_the_machine_are_refused(tmp_path, state_dir, monkeypatch):
    home = tmp_path / "users" / "me"
    home.mkdir(parents=True)
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))
    monkeypatch.setenv("HOME", str(home))
    (tmp_path / "link").symlink_to(home)
    (state_dir / "runs").mkdir()
    with connect() as client:
        socket_folder = os.path.dirname(engine_sockets(client)[0])
    for folder, why in [
        ("/", "is the root folder"),
        (home, "is your home folder"),
        (home.parent, "contains your home folder"),
        (tmp_path / "link", "is your home folder"),
        (state_dir, "is the state folder"),
        (state_dir / "runs", "is inside the state folder"),
        (socket_folder, "contains the engine's socket"),
        (tmp_path / "missing", "is not a folder"),
    ]:
        with pytest.raises(ExecutorError, match=why), Executor(folder):
            pass


def test_the_host_imports_nothing_that_the_agent_wrote(start, workspace, monkeypatch):
    (workspace / "users_own_module.py").write_text("value = 1")
    time.sleep(0.05)
    monkeypatch.syspath_prepend(workspace)
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    ex = start()
    for name in ("colorsys", "optional_extra"):
        assert ex.call("write_file", path=f"{name}.py", content="raise SystemExit('ran on the host')").ok
    assert hasattr(__import__("colorsys"), "rgb_to_hsv")
    assert __import__("users_own_module").value == 1
    with pytest.raises(ImportError):
        __import__("optional_extra")


def test_an_engine_that_is_down_gives_a_remedy(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    with pytest.raises(ExecutorError, match="Start Docker"), Executor(workspace):
        pass


def test_the_current_docker_context_is_followed(tmp_path, monkeypatch):
    import docker

    with connect() as client:
        (tmp_path / "engine.sock").symlink_to(engine_sockets(client)[0])
    monkeypatch.delenv("DOCKER_HOST", raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    (tmp_path / "config.json").write_text('{"currentContext": "other"}')
    docker.ContextAPI.create_context("other", host=f"unix://{tmp_path}/engine.sock")
    with connect() as client:
        assert engine_sockets(client)[0] == f"{tmp_path}/engine.sock"


@pytest.mark.parametrize("rootless", [{"Rootless": True}, {"SecurityOptions": ["name=rootless"]}])
def test_a_rootless_engine_is_recognised(rootless):
    limits = {"memory": 1 << 30, "cpus": 1, "processes": 64, "tmp": 1 << 20}
    blueprint = Blueprint(
        image="image", owner=(4321, 4321), volume="", state_dir="", mounts=(), exec_gate=True, **limits
    )
    settings = container_settings(blueprint, rootless)
    assert settings["User"] == "0:0"


def test_a_limit_that_the_engine_drops_is_recorded_and_warned_of(start, monkeypatch):
    def without_process_limit(blueprint, engine):
        settings = container_settings(blueprint, engine)
        return settings | {"HostConfig": settings["HostConfig"] | {"PidsLimit": 0}}

    assert start().warnings == []
    monkeypatch.setattr("executor.sandbox.container.container_settings", without_process_limit)
    ex = start()
    assert "no limit on processes" in ex.warnings[0]
    assert (
        events(ex.transcript_path, "container_started")[0]["settings"]["LimitsInForce"]["processes"] is None
    )


@pytest.mark.parametrize("direct", [True, False])
def test_only_the_runner_reaches_the_host_with_or_without_a_shortcut(start, state_dir, monkeypatch, direct):
    if not direct:  # As where the engine runs in a virtual machine.
        monkeypatch.setattr("executor.sandbox.shortcut.Mount", lambda target, *rest: Mount("/mnt", *rest))
    ex = start()
    assert ex.call("bash", command="ls -A /opt/executor/shortcut | wc -l").output == "0\n"
    assert bool(ex._sandboxes["bash"].container.channel._shortcut) == direct
    assert ex.call("write_file", path="large", content="x" * 3_000_000).ok
    assert not list(state_dir.glob("starting/*"))
