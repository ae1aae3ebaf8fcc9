import os
import shutil

import pytest

from executor.errors import PolicyError, WorkspaceError

FILLS_VENV = "extends: workspace\nenvironment: {setup: {run: ['mkdir .venv; echo clean > .venv/marker']}}"


def host_folder(workspace, name):
    (workspace / name).mkdir(parents=True)
    (workspace / name / "hosts").write_text("mine")


def test_the_hosts_folders_are_neither_seen_nor_changed(start, workspace):
    for name in (".venv", "node_modules"):
        host_folder(workspace, name)
    ex = start()
    assert "hosts" not in ex.call("bash", command="ls -A .venv node_modules").output
    result = ex.call("bash", command="echo x > .venv/hosts; echo x > node_modules/new; cat .venv/hosts")
    assert (result.output, result.changed) == ("x\n", [])
    assert (workspace / ".venv/hosts").read_text() == "mine"
    assert os.listdir(workspace / "node_modules") == ["hosts"]
    path = ex.call("bash", command="echo $PATH").output
    assert path.startswith("/workspace/.venv/bin:/workspace/node_modules/.bin:/usr/")


def test_a_folder_that_the_host_lacks_is_an_ordinary_one(start, workspace):
    ex = start()
    assert os.listdir(workspace) == []
    assert ".venv/made" in ex.call("bash", command="mkdir .venv; touch .venv/made").changed


def test_a_folder_reinstalled_on_the_host_stays_shadowed(start, workspace):
    host_folder(workspace, "node_modules")
    ex = start()
    ex.call("bash", command="touch node_modules/own")
    shutil.rmtree(workspace / "node_modules")
    host_folder(workspace, "node_modules")
    assert ex.call("bash", command="ls node_modules").output == "own\n"


def test_a_nested_folder_cannot_be_uncovered_by_moving_its_parent(start, workspace):
    host_folder(workspace, "web/node_modules")
    ex = start("extends: workspace\nenvironment: {shadow: [web/node_modules]}")
    assert "hosts" not in ex.call("bash", command="mv web elsewhere; ls -R").output
    assert (workspace / "web/node_modules/hosts").exists()


def test_a_read_only_policy_has_read_only_shadows(start, workspace):
    host_folder(workspace, ".venv")
    ex = start("extends: read-only\ncommands: {allow: [python]}")
    assert "Permission denied" in ex.call("bash", command="python -c \"open('.venv/x', 'w')\"").output


def test_a_filled_folder_is_the_runs_own_and_leaves_no_trace(start, workspace):
    if os.geteuid() == 0:
        os.chown(workspace, 4321, 4321)
    for _ in range(2):
        ex = start(FILLS_VENV)
        assert (
            ex.call("bash", command="touch .venv/new && cat .venv/marker && ls .venv").output
            == "clean\nmarker\nnew\n"
        )
        ex.call("bash", command="mkdir -p .venv/a/b; chmod 0 .venv/a/b .venv/a")
        assert os.listdir(workspace) == []
        ex.__exit__(None, None, None)


def test_a_link_is_never_shadowed(start, workspace):
    (workspace / ".venv").symlink_to("/usr/bin")
    assert start().call("bash", command="ls .venv/bash").ok
    with pytest.raises(WorkspaceError, match="not a link"):
        start(FILLS_VENV)


def test_an_extra_mount_is_read_only_and_variables_are_set(start, tmp_path):
    host_folder(tmp_path, "data")
    mounts = f"[{{source: {tmp_path}/data, target: /data}}]"
    ex = start(f"extends: workspace\nenvironment: {{mounts: {mounts}, variables: {{MODE: quick}}}}")
    assert ex.call("bash", command="cat /data/hosts; echo $MODE").output == "minequick\n"
    assert "Read-only" in ex.call("bash", command="python -c \"open('/data/hosts', 'w')\"").output


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("workspace/sub", "overlaps"),
        ("workspace/link", "overlaps"),
        (".", "overlaps"),
        ("no", "does not exist"),
    ],
)
def test_mounts_that_are_refused(start, workspace, tmp_path, source, cause):
    (workspace / "sub").mkdir()
    (tmp_path / "outside").mkdir()
    (workspace / "link").symlink_to(tmp_path / "outside")
    with pytest.raises(PolicyError, match=cause):
        start(f"environment: {{mounts: [{{source: {tmp_path / source}, target: /data}}]}}")


def test_terraform_cannot_reach_the_hosts_folder_either(start, workspace):
    host_folder(workspace, "node_modules")
    (workspace / "main.tf").write_text('output "seen" { value = try(file("node_modules/hosts"), false) }')
    result = start("terraform").call("terraform", action="apply")
    assert result.ok and "seen = false" in result.output, result
