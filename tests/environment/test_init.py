"""What `executor init` reads from manifests, and the policy that it writes."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor import Executor, load_policy
from executor.environment.indexes import package_index
from executor.environment.project import detect
from executor.environment.project.needs import Needs
from executor.environment.project.policy_text import policy_text, with_approved
from executor.errors import WorkspaceError
from executor.locations import project_policy
from executor.policy.loader import extended
from tests.workspace.helpers import cli

PACKAGE = '[build-system]\n[project]\nname = "a"\n'


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def policy_for(folder, files):
    write(folder, files)
    base = load_policy("workspace")
    return extended(base, policy_text("project", "workspace", detect(folder, base.files)))


@pytest.mark.parametrize(
    ("files", "toolchain", "installs", "test"),
    [
        ({"requirements-dev.txt": ""}, "uv", "-r requirements-dev.txt pip pytest", "python -m pytest -q"),
        (
            {"pyproject.toml": f'\ufeff{PACKAGE}requires-python = ">=3.12"\r\n'},
            "python=3.13",
            "-e .",
            "pytest",
        ),
        ({"pyproject.toml": PACKAGE, ".python-version": "3.10.4"}, "python=3.10", "-e .", "pytest"),
        (
            {"pyproject.toml": f"{PACKAGE}optional-dependencies = {{test = [], docs = []}}"},
            "uv",
            "'.[test]'",
            "pytest",
        ),
        (
            {"pyproject.toml": "[project]\n[dependency-groups]\ndev = []\ntests = []"},
            "uv",
            "-r pyproject.toml --group tests pip pytest",
            "pytest",
        ),
        ({"pyproject.toml": PACKAGE, "uv.lock": ""}, "uv", "uv export", "pytest"),
        (
            {"pyproject.toml": '[tool.poetry]\ndependencies.python = "~3.12"\ngroup.test = {}'},
            "python=3.12",
            "--with=test",
            "pytest",
        ),
        (
            {"setup.py": "setup(python_requires='<3.11', extras_require={'dev': []})"},
            "python=3.10",
            "'.[dev]'",
            "pytest",
        ),
        (
            {"api/requirements.txt": "", "api/manage.py": ""},
            "uv",
            "cd ./api && uv pip",
            "(cd ./api && python manage.py test)",
        ),
        (
            {"Cargo.toml": '[workspace.package]\nrust-version = "1.85"'},
            "rust>=1.85",
            "cargo fetch",
            "cargo test --workspace",
        ),
        (
            {"Cargo.toml": "[package]", "rust-toolchain.toml": 'channel = "1.80.1"'},
            "rust=1.80",
            "cargo fetch",
            "cargo test",
        ),
        ({"go.mod": "module a\ngo 1.24.1"}, "go-nocgo>=1.24.1", "go mod download", "go test ./..."),
        (
            {"package.json": '{"engines": {"node": "^18 || >=20 <23"}, "scripts": {"test": "x"}}'},
            "nodejs=22",
            "npm install",
            "npm test",
        ),
        (
            {"package.json": '{"packageManager": "pnpm@10.1.0", "scripts": {"test": "x"}}'},
            "pnpm=10",
            "pnpm install",
            "pnpm test",
        ),
        (
            {"package.json": '{"scripts": {"test": "x"}}', "yarn.lock": ""},
            "yarn=1",
            "yarn install",
            "yarn test",
        ),
        ({"CMakeLists.txt": "cmake_minimum_required(VERSION 3.28)", "a.cpp": ""}, "cmake>=3.28", "", "ctest"),
    ],
)
def test_manifests_give_the_toolchain_the_set_up_and_the_test_command(
    workspace, files, toolchain, installs, test
):
    policy = policy_for(workspace, files)
    wanted = policy.environment
    assert toolchain in wanted.toolchains and installs in "\n".join(wanted.setup.run) and test in wanted.test
    assert policy.check(wanted.test).verdict == "allow" and not policy.destinations("bash")


def test_several_projects_in_one_repository(workspace):
    files = {
        "pyproject.toml": PACKAGE,
        "package.json": '{"devDependencies": {}, "scripts": {"test": "lint"}}',
        "examples/go.mod": "",
        "native/Makefile": "check:\n",
        "native/a.c": "",
        "infra/prod/main.tf": 'terraform {\n backend "s3" {}\n}\nmodule "a" { source = "../net" }',
        "infra/net/main.tf": 'resource "aws_vpc" "a" {}\nmodule "b" { source = "acme/vpc/aws" }',
    }
    policy = policy_for(workspace, files)
    terraform = policy.layers[0].terraform
    assert (
        policy.environment.test
        == "python -m pytest -q && (cd ./native && make check) && terraform -chdir=infra/prod validate"
    )
    assert "hashicorp/aws" in terraform.providers and (terraform.modules, terraform.backends) == (
        ("acme/vpc/aws",),
        ("s3",),
    )
    assert [rule.actions for rule in terraform.allow if rule.type == "aws_*"] == [("read",)]


def test_a_manifest_can_neither_run_nor_write_rules(workspace, tmp_path):
    (tmp_path / "outside").write_text("[package]")
    (workspace / "Cargo.toml").symlink_to(tmp_path / "outside")
    hostile = 'x\\"]}\\nnetwork: {allow: [\\"*\\"]} $(touch ran)'
    files = {
        "setup.py": "open('ran', 'w')",
        "pyproject.toml": f'{PACKAGE}[tool.uv]\ndev-dependencies = ["{hostile}"]',
        "$(id)/go.mod": "",
    }
    policy = policy_for(workspace, files)
    assert policy.environment.toolchains == ("uv",) and not policy.destinations("bash")
    assert [effect.argv[0] for effect, _ in policy.explain(policy.environment.setup.run[1])] == ["uv"]
    with pytest.raises(WorkspaceError, match=r"Cannot understand package\.json"):
        policy_for(workspace, {"package.json": '{"scripts": 3}'})


@given(
    st.text(min_size=1),
    st.lists(st.text(st.characters(codec="ascii", categories="LP"), min_size=1), max_size=2),
)
def test_any_text_survives_in_a_policy(text, rules):
    written = policy_text(
        text, "workspace", [Needs(name=text, run=[text + "."], remarks=[text], test=f"a{text}")]
    )
    policy = extended(
        load_policy("core"), with_approved(with_approved(written, ["a b"]), [f"x{each}" for each in rules])
    )
    assert (policy.environment.setup.run, policy.environment.test) == ((text + ".",), f"a{text}")
    assert policy.approved_rules == {"a b", *(f"x{each}" for each in rules)}


def test_indexes_are_those_of_the_users_own_settings(tmp_path, monkeypatch):
    for name in [
        name for name in os.environ if name.upper().startswith(("PIP_", "UV_", "NPM_", "GO", "CARGO_"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    files = {
        "pip/pip.conf": "[global]\nindex-url = https://me:pass%21word@py.example/simple",
        ".cargo/config.toml": '[source.crates-io]\nreplace-with = "m"\n[source.m]\nregistry = "sparse+https://rs.example/"',
        ".npmrc": "registry=http://js.example:81/\r\n//js.example:81/:_authToken=t0ken\r\n",
        "go/env": "GOPROXY=https://go.example,direct\n",
    }
    write(tmp_path, files)
    indexes = [package_index(manager) for manager in ("pip", "cargo", "npm", "go")]
    assert [index.hosts for index in indexes] == [
        ["py.example:443"],
        ["rs.example:443"],
        ["js.example:81"],
        ["go.example:443"],
    ]
    assert "pass!word" in indexes[0].credentials and indexes[2].credentials == ["t0ken"]


def test_init_asks_once_and_its_policy_is_the_folders_default(workspace, index, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"http://{index}")
    monkeypatch.chdir(workspace)
    write(workspace, {"requirements.txt": "pytest\n", "test_a.py": "def test_a():\n    assert True\n"})
    refused = cli("init")
    assert refused.exit_code == 1 and index in refused.output and not project_policy(workspace).exists()
    assert cli("init", "--yes").exit_code == 0
    assert sorted(os.listdir(workspace)) == ["requirements.txt", "test_a.py"]
    assert json.loads(cli("policy", "show", "--json").stdout)["environment"]["test"] == "python -m pytest -q"
    with Executor(workspace) as ex:
        assert "1 passed" in ex.call("bash", command=ex.policy.environment.test).output
        fetch = ex.call("bash", command=f"uv pip install -i http://{index} other")
        assert not fetch.ok and "add it to the project's manifest" in fetch.output
