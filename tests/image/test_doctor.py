import pytest
from click.testing import CliRunner

from executor.cli import main
from executor.doctor import judge_limits
from executor.sandbox.engine import connect
from tests.provision.fake_ollama import FakeOllama


@pytest.fixture
def ollama(monkeypatch):
    with FakeOllama() as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        yield server


def doctor(*arguments):
    result = CliRunner().invoke(main, ["doctor", *arguments], catch_exceptions=False)
    checks = {line[6:15].strip(): (line[:4].strip(), line[17:]) for line in result.stdout.splitlines()}
    return result.exit_code, checks


def test_a_sound_machine_passes_with_the_policys_limits(ollama, tmp_path):
    (tmp_path / "policy.yaml").write_text("version: 1\nlimits: {memory: 300m, cpus: 0.5, processes: 99}")
    code, checks = doctor("-m", "present", "-p", str(tmp_path / "policy.yaml"))
    assert list(checks) == ["engine", "image", "workspace", "limits", "exec gate", "ollama", "model"]
    assert (code, {mark for mark, _ in checks.values()}) == (0, {"ok"})
    assert checks["limits"][1] == "300 MiB of memory, 0.5 CPUs, 99 processes"


def test_each_failure_has_its_remedy_and_hides_no_other(ollama, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    code, checks = doctor("-m", "absent")
    assert [mark for mark, _ in checks.values()] == ["FAIL", "skip", "skip", "skip", "skip", "ok", "FAIL"]
    assert code == 1
    assert "Start Docker" in checks["engine"][1] and "executor run" in checks["model"][1]
    assert "/api/pull" not in ollama.requests


def test_a_limit_that_the_engine_ignores_fails():
    passed, detail = judge_limits({"memory": 2**30, "cpus": None, "processes": 512})
    assert not passed and "no limit on cpus." in detail


def test_image_build_prints_the_tag():
    tag = CliRunner().invoke(main, ["image", "build"]).stdout.strip()
    assert tag.startswith("executor-sandbox:") and connect().inspect_image(tag)
