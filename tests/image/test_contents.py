"""What the built image holds, seen by a uid that it has never heard of."""

import subprocess

import pytest

from executor.sandbox.engine import connect
from executor.sandbox.image import ensure_image


@pytest.fixture(scope="module")
def shell():
    options = "--rm --detach --network none --read-only --tmpfs /tmp:exec --user 4321:4321 --env HOME=/tmp"
    start = ["docker", "run", *options.split(), ensure_image(connect()).tag, "sleep", "300"]
    container = subprocess.check_output(start, text=True).strip()
    yield lambda script: subprocess.check_output(
        ["docker", "exec", container, "bash", "-ec", script], text=True
    )
    subprocess.run(["docker", "kill", container], check=True, capture_output=True)


def test_programs_have_their_pinned_versions(shell):
    versions = shell(
        "for p in bash ls git curl rg jq make python; do $p --version; done;"
        "cd /opt/executor/terraform/bin; CHECKPOINT_DISABLE=1 ./terraform version; ./tofu version"
    )
    expected = [
        "version 5.2.",
        "coreutils) 9.1",
        "git version 2.39.",
        "curl 7.88.",
        "ripgrep 13.0.",
        "jq-1.6",
    ]
    expected += ["Make 4.3", "Python 3.11.", "Terraform v1.15.5", "OpenTofu v1.11.5"]
    assert [version for version in expected if version not in versions] == []


@pytest.mark.parametrize("registry", ["registry.terraform.io", "registry.opentofu.org"])
def test_the_mirror_has_each_provider(shell, registry):
    providers = shell(
        f"cd /opt/executor/terraform/mirror/{registry}; find * -type f -executable | cut -d/ -f2,3"
    )
    assert set(providers.split()) == {"local/2.9.0", "null/3.3.0", "random/3.9.0"}


def test_an_unknown_uid_has_a_name_and_can_commit(shell):
    output = shell(
        "whoami; python -c 'import getpass; print(getpass.getuser())';"
        "git init -q /tmp/r; cd /tmp/r; git commit -q --allow-empty -m first; git log --format=%s"
    )
    assert output.split() == ["uid-4321", "uid-4321", "first"]


def test_a_virtual_environment_has_pip(shell):
    assert "/tmp/v/lib" in shell("python -m venv /tmp/v; /tmp/v/bin/pip --version")


def test_python_compiles_nothing_at_start(shell):
    loads = shell("python -v -c 'import json, subprocess' 2>&1 | grep 'code object from'").splitlines()
    assert loads and [line for line in loads if ".pyc" not in line] == []
    assert "__main__" in shell("ls /opt/executor/runner/__pycache__")


def test_no_program_is_setuid(shell):
    assert shell("find /usr /opt -type f -perm /6000") == ""
