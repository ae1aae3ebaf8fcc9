"""The file rules in a real container. Scripts keep the writes out of the shell analysis's sight."""

import os
import socket

import pytest

from tests.support import eventually
from tests.workspace.edits import picture
from tests.workspace.helpers import ANYTHING, SECRET, cli, script, sh

RULES = """
  write: %s
  read_only: ["**/.git", "**/.envrc", "**/.vscode/tasks.json", ci/deploy, "**/profile"]
  hidden: [{path: "**/.env*", except: ["**/.envrc", .env.example]},
  {path: vault, except: [vault/public]}, keys]
"""
FILES = RULES % '["**"]'


def test_hidden_files_cannot_be_read_by_any_name(begin, workspace):
    sh(
        workspace,
        f"""mkdir -p app/deep keys vault/public config
        echo {SECRET} | tee .env app/deep/.env.local keys/id vault/private config/real
        echo open > vault/public/note
        ln .env twin; ln keys/id app/twin; ln -s .env link; ln -s config/real .env.linked""",
    )
    before, run = picture(workspace), begin(FILES)
    reads = run.call("cat .env app/deep/.env* keys/id vault/private twin app/twin link config/real")
    assert reads.output.count("Permission denied") == 8
    tries = run.call(
        """chmod 644 .env; chmod 755 keys; mv .env moved; mv app/deep app/other; mv app other
        mv keys another; cp -r . /tmp/copy; grep -r plain . /tmp/copy; cat vault/public/note"""
    )
    assert "open" in tries.output
    assert (tries.changed, picture(workspace)) == ([], before)
    assert (
        SECRET
        not in run.executor.call("read_file", path="twin").output + run.executor.transcript_path.read_text()
    )


def test_a_file_that_becomes_hidden_or_visible_follows_at_once_and_in_the_next_run(begin, workspace):
    sh(workspace, "mkdir vault; echo real | tee real vault/private")
    run = begin(FILES)
    assert run.call("cat real").ok
    sh(workspace, "ln -s real .env; mkdir vault/public; echo open > vault/public/note")
    assert run.call("cat real vault/private vault/public/note 2>&-").output == "open\n"
    run.close()
    sh(workspace, "rm .env")
    assert begin(FILES).call("cat real vault/private vault/public/note 2>&-").output == "real\nopen\n"


def test_read_only_paths_cannot_be_changed_by_any_name(begin, workspace):
    sh(
        workspace,
        """git init -q; mkdir -p .git/hooks ci/deploy sub/.vscode scripts
        echo old | tee ci/deploy/run sub/.vscode/tasks.json scripts/envrc .envrc
        ln ci/deploy/run twin; ln -s ../scripts/envrc sub/.envrc; ln -s .git/config link""",
    )
    before, run = picture(workspace), begin(FILES)
    assert (
        run.call("echo new > .envrc; touch .git/hooks/post-commit ci/deploy/new").output.count(
            "Permission denied"
        )
        == 3
    )
    run.call(
        """chmod -R u+w .; for f in .git/config ci/deploy/run sub/.vscode/tasks.json scripts/* .envrc twin; do
            echo new > $f; chmod 777 $f; sed -i s/old/new/ $f; rm -f $f
        done
        echo new > link; touch .git/hooks/post-commit ci/deploy/new; rm -rf ci sub scripts"""
    )
    run.call("chmod -R u+w .; for folder in ci sub/.vscode scripts .git; do mv $folder $folder.moved; done")
    assert run.call("cat .envrc ci/deploy/* twin; git status -s -uno").output == "old\n" * 3
    assert picture(workspace) == before


@pytest.mark.parametrize(
    ("setup", "text", "path"),
    [
        ("", "echo evil > .envrc", ".envrc"),
        ("", "mkdir -p a/.git/hooks; echo evil > a/.git/hooks/pre-commit", "a/.git"),
        ("", "mkdir made; echo evil > made/tasks.json; mv made .vscode", ".vscode/tasks.json"),
        ("", "ln -s made .vscode", ".vscode"),
        ("", "echo evil > terraform.tfstate", "terraform.tfstate"),
        ("", "echo evil > proﬁle", "proﬁle"),
        ("", "mkdir .g\u200cit", ".g\u200cit"),
        ("echo example > .env.example", "mv .env.example .env", ".env"),
        ("echo example > .env.example", "mv .env.example .env; sleep 1; echo more >> .env", ".env"),
        ("mkdir editor; ln -s editor .vscode", "touch editor/tasks.json", "editor/tasks.json"),
        ("ln -s later .env", "touch later", "later"),
        ("ln -s config/real .env", "ln -s other config", "config"),
        ("touch real other; ln -s real hop; ln -s hop .env", "ln -sf other hop", "hop"),
        ("mkdir a", "echo 'gitdir: ../mine' > a/.GIT", "a/.GIT"),
        ("echo old > real; ln -s real .envrc", "rm .envrc; echo evil > .envrc", ".envrc"),
    ],
)
def test_a_forbidden_change_never_reaches_the_host_and_is_put_back(begin, workspace, setup, text, path):
    sh(workspace, setup)
    before, run, listing = picture(workspace), begin(FILES), "find . -printf '%p %y %l\\n' | sort"
    shown = run.call(listing).output
    result = run.call(f"{text}; echo fine > allowed")
    assert [event["subject"] for event in run.events("blocked")] == [path]
    assert (result.ok, result.changed) == (False, ["allowed"]) and result.denied
    assert run.call(f"rm allowed; {listing}").output == shown
    assert picture(workspace) == before


def test_a_deletion_beside_a_forbidden_file_still_arrives(begin, workspace):
    sh(workspace, "echo old > a")
    assert begin(FILES).call("rm a; echo evil > .envrc").changed == ["a"]


def test_a_command_may_use_a_forbidden_file_that_it_removes_again(begin):
    result = begin(FILES).call("echo key > .env.test; sleep 1; cat .env.test; rm .env.test")
    assert (result.ok, result.output, result.denied) == (True, "key\n", [])


def test_only_what_write_lists_can_change(begin, workspace):
    sh(workspace, "mkdir src docs; echo old | tee src/a docs/b top notes.md; ln top src/twin")
    result = begin(RULES % "[src, out/logs, '*.md']").call(
        """echo new > top; echo new > src/twin; touch docs/new; sed -i s/old/new/ src/a notes.md
        mkdir -p out/logs; touch out/logs/a out/stray stray new.md; rm -f top"""
    )
    assert result.output.count("Permission denied") == 3
    assert result.changed == ["new.md", "notes.md", "out/logs/a", "src/a"]
    assert [denied.partition(":")[0] for denied in result.denied] == ["out/stray", "stray", "top"]


def test_a_policy_file_in_the_workspace_is_read_only(start, workspace):
    (workspace / "policy.yaml").write_text(f"{ANYTHING}files: {FILES}")
    before = picture(workspace)
    script(start(workspace / "policy.yaml"), "chmod +w policy.yaml; echo '# evil' >> policy.yaml")
    assert picture(workspace) == before


def test_a_socket_of_the_hosts_cannot_be_reached(begin, workspace):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("server.sock")
        server.listen()
        result = begin(FILES).call(
            "python3 -c \"import socket; socket.socket(1).connect('server.sock')\"; rm -f *"
        )
    assert "PermissionError" in result.output and (workspace / "server.sock").is_socket()


def test_root_gives_the_sandbox_nothing_that_the_workspaces_owner_may_not_read(begin, workspace):
    if os.getuid():
        pytest.skip("Only root can read another user's private file.")
    sh(
        workspace,
        f"chown 4321 .; mkdir -m 700 private; echo {SECRET} | tee private/a b; chmod 600 b; echo open > c",
    )
    assert begin().call("chmod -R u+rx . 2>&-; grep -rh . .").output == "open\n"


def test_a_background_job_is_bound_between_calls(begin, workspace):
    run = begin(FILES)
    run.call("sleep 1.1; echo evil > .envrc; touch done; sleep 60", background=True)
    eventually(lambda: run.call("test -e done").ok)
    run.close()
    assert [event["subject"] for event in run.events("blocked")] == [".envrc"]
    assert os.listdir(workspace) == ["done"] and "evil" not in cli("diff").output


def test_a_forbidden_change_early_in_a_long_call_is_put_back_when_it_ends(begin):
    run = begin(FILES)
    assert run.call("touch .envrc; sleep 1").denied
    assert run.call("ls -A").output == ""
