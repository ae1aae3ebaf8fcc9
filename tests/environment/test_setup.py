import os
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from executor.environment.setup import setup_commands
from executor.errors import SandboxError
from tests.support import events
from tests.workspace.helpers import GIT, sh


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


def test_the_step_sees_all_that_is_not_hidden_and_changes_no_file(start, workspace):
    sh(
        workspace,
        f"git init -q; echo original > a; echo secret > .env; git add a; {GIT} commit -qm a; git tag v7",
    )
    ex = start(
        policy(
            "mkdir .venv; cat a .env > .venv/seen || true; git describe --tags > version; echo changed > a"
        )
    )
    result = ex.call("bash", command="cat .venv/seen version a; git status --short")
    assert (result.output, result.changed) == ("original\nv7\noriginal\n?? version\n", [])
    assert sorted(os.listdir(workspace)) == [".env", ".git", "a"]


def test_only_a_change_of_dependencies_counts(start, workspace):
    text, manifest = policy("mkdir .venv"), workspace / "pyproject.toml"
    outcomes = []
    for content in (
        "dependencies = ['a']",
        "dependencies = [ 'a' ]\nversion = '2'\n[tool.ruff]\na = 1",
        "dependencies = ['b']",
    ):
        manifest.write_text(f"[project]\n{content}")
        outcomes.append(did_set_up(start(text)))
    assert outcomes == [True, False, True]


@pytest.mark.parametrize("hold", [False, True])
def test_an_agents_new_dependency_is_installed_within_the_run_if_the_user_agrees(start, workspace, hold):
    asked, answers = [], [False, True]
    (workspace / "requirements.txt").write_text("one\n")
    ex = start(
        policy("mkdir .venv; cp requirements.txt .venv"),
        hold=hold,
        approve=lambda request: asked.append(request) or answers.pop(0),
    )
    for added, expected in (("two", "one\n[The user has not"), ("three", "one\ntwo\nthree\n[The project's")):
        ex.call("bash", command=f"echo {added} >> requirements.txt")
        assert ex.call("bash", command="cat .venv/requirements.txt").output.startswith(expected)
    assert ex.call("bash", command="true").output == "" and "+two\n+three" in asked[1].detail


def test_a_later_run_does_not_install_an_agents_dependency_unasked(start, workspace):
    text = policy("mkdir .venv; cp requirements.txt .venv")
    (workspace / "requirements.txt").write_text("one\n")
    start(text).call("write_file", path="requirements.txt", content="planted\n")
    later = start(text)
    assert later.call("bash", command="cat .venv/*").output == "one\n" and "not approved" in "".join(
        later.warnings
    )
    with pytest.raises(SandboxError, match="not approved"):
        start(policy("mkdir .venv"))
    (workspace / "requirements.txt").write_text("the user's\n")
    assert later.call("bash", command="cat .venv/*").output.startswith("the user's\n")


def test_what_an_agents_file_did_to_a_result_goes_with_that_file(start, workspace):
    text = policy("mkdir .venv; sh build > .venv/made")
    (workspace / "build").write_text("echo clean")
    start().call("write_file", path="build", content="echo poisoned")
    assert start(text).call("bash", command="cat .venv/made").output == "poisoned\n"
    (workspace / "build").write_text("echo clean")
    assert start(text).call("bash", command="cat .venv/made").output == "clean\n"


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
        with pytest.raises(SandboxError, match="got 16 ") as failure:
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
