"""Which mounts are planned. test_file_rules.py shows what they do in a container."""

import os
import random

import pytest

from executor.errors import WorkspaceError
from executor.workspace import Workspace, covers
from executor.workspace.entry import parent, upwards
from tests.workspace.helpers import GIT, HostRun, picture, sh

RULES = "{write: ['**'], read_only: ['**/.git', '**/.vscode/tasks.json'], hidden: ['**/.env']}"


def test_a_plain_workspace_needs_one_mount(begin, workspace):
    sh(workspace, "mkdir -p a/b; touch a/b/c; ln -s a link; ln a/b/c twin")
    assert begin(RULES).covers() == {".": "write"}


def test_a_protected_folder_is_one_mount_with_its_parents_pinned(begin, workspace):
    sh(workspace, "mkdir -p a/b/.git/objects/00; touch a/b/.git/objects/00/1 a/b/.git/objects/.env")
    assert begin(RULES).covers() == {
        ".": "write",
        "a": "write",
        "a/b": "write",
        "a/b/.git": "read_only",
        "a/b/.git/objects/.env": "stand-in",
    }


def test_a_narrow_write_is_a_read_only_root_with_writable_children(begin, workspace):
    sh(workspace, "mkdir -p a/src a/docs; touch 1 2 3 a/4; ln -s a/src link")
    assert begin("{write: [a/src]}").covers() == {".": "read_only", "a/src": "write"}


def test_rules_apply_through_a_link_to_a_folder(begin, workspace):
    sh(workspace, "mkdir editor; touch editor/tasks.json editor/other; ln -s editor .vscode")
    assert begin(RULES).covers() == {".": "write", "editor": "write", "editor/tasks.json": "read_only"}


@pytest.mark.parametrize(
    ("setup", "script", "path"),
    [
        ("mkdir editor; ln -s editor .vscode", "touch editor/tasks.json", "editor/tasks.json"),
        ("ln -s later .env", "touch later", "later"),
        ("ln -s config/real .env", "mkdir other; ln -s other config", "config"),
        ("touch real other; ln -s real hop; ln -s hop .env", "ln -sf other hop", "hop"),
        ("mkdir a", "echo 'gitdir: ../mine' > a/.GIT", "a/.GIT"),
        ("true", "mkdir -p $(printf 'd/%.0s' $(seq 120))", "/".join("d" * 101)),
    ],
)
def test_no_new_way_to_a_protected_path_is_left(begin, workspace, setup, script, path):
    sh(workspace, setup)
    before = picture(workspace)
    assert [blocked.subject for blocked in begin(RULES).call(script).blocked] == [path]
    assert picture(workspace).get(path) == before.get(path)


def test_a_shadowed_folder_is_left_out_and_pinned(begin, workspace):
    sh(workspace, "mkdir -p web/node_modules; touch web/node_modules/.env")
    run = begin(RULES, shadowed=["web/node_modules"])
    assert run.covers() == {".": "write", "web": "write"}
    assert run.call("touch web/node_modules/new").files == []
    sh(workspace, "rm -r web/node_modules; mkdir web/node_modules")
    assert run.workspace.before_call(9)


def test_only_terraform_gets_at_its_own_state(begin, workspace):
    sh(workspace, "mkdir one two; touch one/terraform.tfstate two/terraform.tfstate")
    run = begin()
    mounts = run.workspace.mounts(trusted=True, own_state=lambda path: path.startswith("one/"))
    assert [mount.target for mount in mounts] == [
        "/workspace",
        "/workspace/two",
        "/workspace/two/terraform.tfstate",
    ]
    assert run.covers()["one/terraform.tfstate"] == "stand-in"


def test_state_that_terraform_made_mid_script_is_put_back(begin, workspace):
    run = begin()
    [made] = run.call("mkdir infra; echo secret > infra/terraform.tfstate", trusted=True).files
    assert made.diff == ""
    run.workspace.before_call(2)
    sh(workspace, "rm -r infra; ln -s /tmp infra")
    assert run.workspace.after_call(2).blocked
    assert (workspace / "infra/terraform.tfstate").read_text() == "secret\n"


def test_a_protected_name_that_docker_cannot_take_is_refused(begin, workspace):
    (workspace / "caf\udce9.pem").touch()
    with pytest.raises(WorkspaceError, match="not UTF-8"):
        begin("{hidden: ['*.pem']}")


def test_too_many_mounts_are_refused(begin, workspace, monkeypatch):
    monkeypatch.setattr(covers, "MAX_COVERS", 5)
    sh(workspace, "mkdir -p many/{1..3}; touch many/{1..3}/.env")
    with pytest.raises(WorkspaceError, match=r"8 mounts here, the most under many.*whole folders"):
        begin(RULES)


def test_a_git_file_cannot_bring_in_a_repository_that_does_not_name_it(begin, workspace, tmp_path):
    sh(
        tmp_path,
        f"git init -q main; cd main; {GIT} commit -qm one --allow-empty; git worktree add -q ../linked",
    )
    (workspace / ".git").write_text((tmp_path / "linked/.git").read_text())
    assert begin().covers() == {".": "write", ".git": "read_only"}


def test_work_trees_inside_a_bare_repository_stay_out_of_sight(state_dir, policy, tmp_path):
    sh(
        tmp_path,
        f"""git init -q main; {GIT} -C main commit -qm one --allow-empty; git clone -q --bare main bare
        cd bare; git worktree add -q one; git worktree add -q two""",
    )
    run = HostRun(tmp_path / "bare/one", state_dir, policy())
    outside = {os.path.basename(path): mode for path, mode in run.covers().items() if path.startswith("..")}
    run.close()
    assert outside == {"bare": "read_only", "one": "stand-in", "two": "stand-in"}


def test_a_repository_that_a_git_file_names_in_the_workspace_is_read_only(begin, workspace):
    sh(workspace, "git init -q --separate-git-dir store")
    assert begin(RULES).covers()["store"] == "read_only"


@pytest.mark.parametrize(
    "index", [b"DIRC", b"DIRC\0\0\0\2\xff\xff\xff\xff.env", b"DIRC\0\0\0\4\0\0\0\1" + b"\xff" * 99]
)
def test_a_damaged_git_index_is_passed_over(begin, workspace, index):
    sh(workspace, "mkdir .git; touch .env")
    (workspace / ".git/index").write_bytes(index)
    assert ".git/index" not in begin(RULES).covers()


def test_a_workspace_may_not_hold_the_state_folder(workspace, policy):
    with pytest.raises(WorkspaceError, match="EXECUTOR_STATE_DIR"):
        Workspace(workspace, workspace / "state", "run", policy())


@pytest.mark.parametrize("seed", range(int(os.environ.get("UNDO_SEEDS", 40))))
def test_mounts_give_every_file_the_access_that_the_policy_names(begin, policy, workspace, seed):
    rng = random.Random(seed)

    def pattern():
        return "/".join(rng.choices(["a", "b", "c", "*", "**"], [4, 4, 4, 1, 1], k=rng.randint(1, 3)))

    def grow():
        for _ in range(10):
            path = "/".join(rng.choices("abc", k=rng.randint(1, 4)))
            sh(workspace, f"{rng.choice(['mkdir -p', 'install -D /dev/null', 'rm -r'])} {path} || true")

    def rules():
        return [
            {"path": pattern(), "except": [pattern()] * rng.randint(0, 1)} for _ in range(rng.randint(0, 2))
        ]

    files = str(
        {"write": rng.choice([["**"], [pattern(), pattern()]]), "read_only": rules(), "hidden": rules()}
    )
    grow()
    run = begin(files)
    grow()
    mounts, access = run.covers(), policy(files).files.access
    mounts[""] = mounts.pop(".")

    def given(path):
        return next(mounts[up] for up in upwards(path) if up in mounts).replace("stand-in", "hidden")

    for path in picture(workspace):
        if (workspace / path).is_file():
            assert given(path) == access(path), (path, files, mounts)
            if access(path) != "write":
                movable = [up for up in upwards(path) if up not in mounts and given(parent(up)) == "write"]
                assert movable == []
