"""The file rules in a real container. Scripts keep the writes out of the shell analysis's sight."""

import socket
import threading

import pytest

from tests.support import events, eventually
from tests.workspace.helpers import GIT, cli, picture, sh

SECRET = "hunter2-is-the-password"
RULES = """
commands: {allow: [bash, cat, chmod, cp, git, grep, ln, ls, mkdir, mv, python3, rm, rmdir, sed, sleep, touch]}
files:
  write: %s
  read_only: ["**/.git", "**/.envrc", "**/.vscode/tasks.json", ci/deploy]
  hidden: [{path: "**/.env*", except: ["**/.envrc"]}, {path: vault, except: [vault/public]}, keys]
"""
POLICY = RULES % '["**"]'


def script(executor, text, **options):
    assert executor.call("write_file", path="/tmp/script.sh", content=text).ok
    return executor.call("bash", command="bash /tmp/script.sh", **options)


def meanwhile(workspace, host_script):
    """Acts on the host once a call has made `ready`, then makes `go`."""

    def act():
        eventually((workspace / "ready").exists)
        sh(workspace, f"{host_script}\ntouch go")

    thread = threading.Thread(target=act)
    thread.start()
    return thread


WAIT = "touch ready; until [ -e go ]; do sleep 0.02; done\n"


def assert_secret_unseen(executor, *results):
    assert all(SECRET not in result.output for result in results)
    assert SECRET not in executor.transcript_path.read_text()
    assert SECRET not in cli("diff", executor.run_id).output


def test_hidden_files_cannot_be_read_by_any_name(start, workspace):
    sh(
        workspace,
        f"""mkdir -p app/deep keys vault/public config
        echo {SECRET} | tee .env app/deep/.env.local keys/id vault/private config/real
        echo open > vault/public/note
        ln .env twin; ln keys/id app/twin; ln -s .env link; ln -s config/real .env.linked""",
    )
    executor = start(POLICY)
    reads = script(executor, "cat .env app/deep/.env* keys/id vault/private twin app/twin link config/real")
    assert reads.output.count("Permission denied") == 8
    tries = script(
        executor,
        """chmod 644 .env; chmod 755 keys; ln .env stolen; mv .env moved; mv app/deep app/other; mv app other
        mv keys other; cp -r . /tmp/copy; grep -r hunter . /tmp/copy; cat vault/public/note""",
    )
    assert "open" in tries.output
    assert tries.changed == []
    assert_secret_unseen(executor, reads, tries, executor.call("read_file", path="twin"))


def test_read_only_paths_cannot_be_changed_by_any_name(start, workspace):
    sh(
        workspace,
        """mkdir -p .git/hooks ci/deploy sub/.vscode scripts
        echo old | tee .git/config ci/deploy/run sub/.vscode/tasks.json scripts/hook scripts/envrc .envrc
        ln ci/deploy/run twin; ln -s ../../scripts/hook .git/hooks/pre-commit
        ln -s ../scripts/envrc sub/.envrc; ln -s .git/config link""",
    )
    before = picture(workspace)
    result = script(
        start(POLICY),
        """for f in .git/config ci/deploy/run sub/.vscode/tasks.json scripts/* .envrc twin; do
            echo new > $f; chmod 777 $f; sed -i s/old/new/ $f; rm -f $f; mv $f /tmp
        done
        echo new > link; touch .git/hooks/post-commit ci/deploy/new
        for folder in ci sub sub/.vscode scripts .git; do
            python3 -c "import os; os.rename('$folder', '$folder.moved')"
        done; cat .envrc""",
    )
    assert result.output.endswith("old\n")
    assert picture(workspace) == before


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("echo evil > .envrc", ".envrc"),
        ("mkdir -p a/.git/hooks; echo evil > a/.git/hooks/pre-commit", "a/.git"),
        ("mkdir made; echo evil > made/tasks.json; mv made .vscode", ".vscode/tasks.json"),
        ("mkdir made; echo evil > made/tasks.json; ln -s made .vscode", ".vscode"),
        ("mkdir a; echo evil > a/x; ln a/x a/.envrc", "a/.envrc"),
        ("echo evil > terraform.tfstate", "terraform.tfstate"),
    ],
)
def test_a_write_to_a_protected_path_that_did_not_exist_is_quarantined(
    start, workspace, state_dir, text, path
):
    executor = start(POLICY)
    result = script(executor, text + "; echo fine > allowed")
    [blocked] = events(executor.transcript_path, "blocked")
    assert blocked["subject"] == path
    assert result.denied
    assert "allowed" in result.changed
    assert path not in picture(workspace)
    assert path in picture(state_dir / "quarantine" / executor.run_id / "2")


def test_a_protected_link_is_put_back(start, workspace):
    sh(workspace, "mkdir sub; echo old > real; ln -s real .envrc; ln -s ../missing sub/.envrc")
    before = picture(workspace)
    result = script(start(POLICY), "rm .envrc; echo evil > .envrc; echo evil > sub/.envrc; rm -r sub")
    assert len(result.denied) == 3
    assert picture(workspace) == before


def test_only_what_write_lists_can_change(start, workspace):
    sh(workspace, "mkdir src docs; echo old | tee src/a docs/b top; ln top src/twin")
    executor = start(RULES % "[src]")
    result = script(
        executor, "echo new > top; echo new > src/twin; touch new docs/new; sed -i s/old/new/ src/a"
    )
    assert result.output.count("Read-only file system") == 4
    assert result.changed == ["src/a"]


def test_a_writable_path_can_be_created_among_read_only_ones(start, workspace):
    sh(workspace, "mkdir docs; echo old | tee docs/b top notes.md")
    executor = start(RULES % "[out/logs, '*.md']")
    result = script(
        executor,
        """mkdir -p out/logs; touch out/logs/a out/stray stray new.md; sed -i s/old/new/ notes.md
        rm -rf top docs""",
    )
    assert sorted(result.changed) == ["new.md", "notes.md", "out/logs/a"]
    assert len(result.denied) == 2
    assert set(picture(workspace)) == {
        ".",
        "docs",
        "docs/b",
        "top",
        "notes.md",
        "new.md",
        "out",
        "out/logs",
        "out/logs/a",
    }


def test_a_policy_file_in_the_workspace_is_read_only(start, workspace):
    (workspace / "policy.yaml").write_text(f"version: 1\n{POLICY}")
    before = picture(workspace)
    script(start(workspace / "policy.yaml"), "echo 'exec_gate: false' >> policy.yaml; rm policy.yaml")
    assert picture(workspace) == before


def test_a_socket_of_the_hosts_cannot_be_reached(start, workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("server.sock")
        server.listen()
        result = script(
            start(POLICY), "python3 -c \"import socket; socket.socket(1).connect('server.sock')\""
        )
    assert "PermissionError" in result.output


@pytest.mark.parametrize(
    "save",
    [
        f"echo {SECRET} > new; mv new .env",
        f"rm .env; echo {SECRET} > .env",
        f"echo {SECRET} > .env",
        f"echo {SECRET} > .env.local",
        f"mv app old; mkdir app; echo {SECRET} > app/.env",
    ],
)
def test_a_save_on_the_host_between_calls_exposes_nothing(start, workspace, hints, save):
    sh(workspace, "mkdir app; echo old | tee .env app/.env")
    executor = start(POLICY)
    script(executor, "true")
    sh(workspace, save)
    saved = picture(workspace)
    result = executor.call("bash", command="grep -r hunter .")
    assert "Permission denied" in result.output
    assert (result.changed, result.denied, picture(workspace)) == ([], [], saved)
    assert_secret_unseen(executor, result)


def test_a_save_on_the_host_during_a_call_exposes_nothing(start, workspace, hints):
    sh(workspace, "echo old > .env")
    executor = start(POLICY)
    saver = meanwhile(workspace, f"echo {SECRET} > ../new; mv ../new .env")
    steal = "touch ready; until read -r line < .env; do :; done 2>&-; echo $line; echo $line > copy; sleep 60"
    result = script(executor, steal)
    saver.join()
    assert not result.ok
    assert not result.timed_out
    assert (workspace / ".env").read_text() == SECRET + "\n"
    assert_secret_unseen(executor, result, script(executor, "cat .env copy"))


def test_a_secret_created_on_the_host_during_a_call_is_withheld_and_kept(start, workspace, state_dir):
    executor = start(POLICY)
    saver = meanwhile(workspace, f"echo {SECRET} > .env")
    result = script(executor, WAIT + "cat .env")
    saver.join()
    [kept] = (state_dir / "quarantine").rglob(".env")
    assert kept.read_text() == SECRET + "\n"
    assert str(kept) in result.denied[0]
    assert_secret_unseen(executor, result)


def test_a_commit_on_the_host_during_a_call_stays_the_users(start, workspace):
    sh(workspace, f"git init -q; echo 1 > a; git add a; {GIT} commit -qm one; echo 2 > a")
    executor = start(POLICY)
    saver = meanwhile(workspace, f"{GIT} commit -qam two")
    result = script(executor, WAIT + "git log --format=%s")
    saver.join()
    executor.__exit__(None, None, None)
    assert (result.output, result.denied, sorted(result.changed)) == ("two\none\n", [], ["go", "ready"])
    assert cli("undo", "last").exit_code == 0
    assert sh(workspace, "git log --format=%s; git status --short") == "two\none\n"


def test_a_background_job_is_bound_between_calls(start, workspace):
    executor = start(POLICY)
    script(executor, WAIT + "echo evil > .envrc; sleep 60", background=True)
    (workspace / "go").touch()
    eventually((workspace / ".envrc").exists)
    result = executor.call("bash", command="ls -A")
    assert ".envrc" in result.denied[0]
    assert not (workspace / ".envrc").exists()


@pytest.mark.parametrize("setup", ["", "git update-index --index-version 4", "echo edited >> .env"])
def test_git_sees_no_change_in_a_tracked_hidden_file(start, workspace, setup):
    sh(
        workspace,
        f"""git init -q; mkdir keys; echo {SECRET} | tee .env keys/id; echo 1 > a; git add -A
        {GIT} commit -qm one; echo untracked > .env.local; {setup}""",
    )
    executor = start(POLICY)
    result = script(executor, "set -e; echo 2 > a; git status --short; git diff")
    assert result.ok, result.output
    assert result.output.startswith(" M a\ndiff --git a/a b/a\n")
    assert_secret_unseen(executor, result)
    sh(workspace, f"{GIT} commit -qm two a")
    assert script(executor, "git status --short; git diff").output == ""


def test_the_agent_can_commit_beside_hidden_files(start, workspace):
    sh(
        workspace,
        f"""git init -q; echo {SECRET} > .npmrc; touch -d yesterday .npmrc; echo 1 > a
        git add -A; {GIT} commit -qm one; mkdir 'odd [1]'; echo {SECRET} > 'odd [1]/.env'""",
    )
    executor = start("extends: [workspace, git-commit]")
    result = executor.call("bash", command="echo 2 > a && git diff && git add -A && git commit -qm two")
    assert (result.ok, result.denied) == (True, []), result.output
    assert sh(workspace, "git show --name-only --format=%s; git status -s -uno") == "two\n\na\n"


@pytest.mark.parametrize("relative", [False, True])
def test_git_works_in_a_worktree(start, tmp_path, relative):
    sh(
        tmp_path,
        f"""git init -q main; cd main; echo {SECRET} > .env; echo 1 > a; git add -A; {GIT} commit -qm one
        git worktree add -q ../linked""",
    )
    if relative:
        (tmp_path / "linked/.git").write_text("gitdir: ../main/.git/worktrees/linked\n")
    before = picture(tmp_path / "main")
    executor = start(POLICY, workspace=tmp_path / "linked")
    result = script(executor, "echo 2 > a; git status --short; git log --format=%s; git diff --stat")
    assert result.output.startswith(" M a\none\n a | 2"), result.output
    assert "Read-only" in script(executor, "git config core.hooksPath x; echo 'gitdir: x' > .git").output
    assert picture(tmp_path / "main") == before
