import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from executor.environment import inputs
from executor.environment.setup import setup_commands
from executor.errors import SandboxError, WorkspaceError
from tests.support import events


def policy(*run, secrets=(), **setup):
    return yaml.safe_dump(
        {"extends": "workspace", "secrets": secrets, "environment": {"setup": {"run": run, **setup}}}
    )


def did_set_up(ex):
    ex.call("bash", command="true")
    return events(ex.transcript_path, "call")[0]["tool"] == "setup"


def test_the_result_is_cached_until_an_input_changes(start, workspace):
    text = policy("mkdir .venv", "cp requirements.txt .venv")
    (workspace / "requirements.txt").write_text("one")
    assert did_set_up(start(text))
    (workspace / "app.py").write_text("not an input")
    assert not did_set_up(start(text))
    (workspace / "requirements.txt").write_text("two")
    assert start(text).call("bash", command="cat .venv/requirements.txt").output == "two"


def test_a_run_cannot_change_what_a_later_run_gets(start):
    text = policy("mkdir .venv; echo clean > .venv/marker")
    assert start(text).call("bash", command="echo poisoned >> .venv/marker; touch .venv/extra").ok
    assert start(text).call("bash", command="ls .venv; cat .venv/marker").output == "marker\nclean\n"


def test_the_step_sees_only_its_inputs_and_changes_no_file(start, workspace, tmp_path):
    (tmp_path / "outside").write_text("host file")
    (workspace / "lib/deep").mkdir(parents=True)
    for name in ("lib/deep/é.txt", "lib/.env", "setup.py"):
        (workspace / name).write_text("original")
    (workspace / "lib/link").symlink_to(tmp_path / "outside")
    os.mkfifo(workspace / "lib/fifo")
    script = "seen=$(find . ! -type d); mkdir .venv; echo $seen > .venv/seen; echo changed > lib/deep/é.txt"
    ex = start(policy(script, inputs=["lib"]))
    assert ex.call("bash", command="cat .venv/seen").output == "./lib/deep/é.txt\n"
    assert (workspace / "lib/deep/é.txt").read_text() == "original"


def test_a_link_left_by_the_step_is_not_mounted(start, workspace, tmp_path):
    ex = start(policy(f"ln -s {tmp_path} .venv"))
    assert not ex.call("bash", command="ls .venv/").ok
    assert os.listdir(workspace) == []


def test_a_failure_is_explained_masked_and_not_cached(start, workspace, monkeypatch):
    monkeypatch.setenv("INDEX_TOKEN", "s3cret-value-123")
    (workspace / "package.json").write_text("{}")
    secrets = [{"env": "INDEX_TOKEN", "to": ["setup"]}]
    text = policy(
        'mkdir .venv; echo "got ${#INDEX_TOKEN} $INDEX_TOKEN"; false; true', "true", secrets=secrets
    )
    for _ in range(2):
        with pytest.raises(SandboxError, match=r"(?s)got 16 .*inputs` \(package.json\)") as failure:
            start(text)
        assert "s3cret" not in str(failure.value)
    assert os.listdir(workspace) == ["package.json"]


def test_two_runs_at_once_set_up_once(start, tmp_path):
    text = tmp_path / "policy.yaml"
    text.write_text("version: 1\n" + policy("mkdir .venv"))
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(lambda _: did_set_up(start(text)), range(2))) == [False, True]


def test_the_step_is_call_zero_of_the_transcript(start):
    ex = start(policy("mkdir .venv"))
    ex.call("bash", command="true")
    calls = [(call["call"], call["arguments"]["command"]) for call in events(ex.transcript_path, "call")]
    assert calls == [
        (0, "mkdir .venv"),
        (1, "true"),
    ]


def test_inputs_past_the_limit_are_refused(start, workspace, monkeypatch):
    monkeypatch.setattr(inputs, "MAX_BYTES", 10)
    (workspace / "uv.lock").write_text("x" * 11)
    with pytest.raises(WorkspaceError, match=r"uv\.lock"):
        start(policy("true"))


@pytest.mark.parametrize(
    ("commands", "gets_venv"),
    [
        (["pip install -r requirements.txt"], True),
        (["python -m pip install pytest"], True),
        (["python -m venv .venv", "pip install pytest"], False),
        (["uv venv", "uv pip install pytest"], False),
        (["npm ci"], False),
    ],
)
def test_only_a_bare_pip_gets_a_virtual_environment(commands, gets_venv):
    assert setup_commands(commands, [".venv"]) == ["python3 -m venv .venv"] * gets_venv + commands
