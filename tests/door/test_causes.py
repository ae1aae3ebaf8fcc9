"""A refusal or a failure gives its true cause, and a remedy that works."""

import json

import pytest

from executor.policy import load_policy, loader
from executor.policy.terraform.sources import Use, judge_use
from tests.workspace.helpers import GIT, cli, sh


def said(executor, command):
    result = executor.call("bash", command=command)
    return result.output + "".join(result.denied)


def test_not_installed_is_told_from_not_allowed(start):
    ex = start("extends: workspace\nlimits: {command_seconds: 0.5}")
    assert "`cal` is not installed" in said(ex, "cal") and "environment.packages" in said(ex, "cal")
    assert "does not list the program `su`" in said(ex, "su")
    assert "rule set `rust`" in said(ex, "cargo test") and "rule set `git-commit`" in said(ex, "git add .")
    assert "`node` is not installed" in said(ex, "node -v") + said(ex, "sh -c node")
    assert "limits.command_seconds" in said(ex, "sleep 5")


def test_a_hidden_fixture_is_named_and_can_be_exposed(start, workspace):
    sh(workspace, "mkdir -p tests/certs; echo fixture > tests/certs/server.key; touch real.key")
    read = "cd tests; python3 -c \"print(open('certs/server.key').read())\""
    ex = start()
    assert "The policy hides tests/certs/server.key," in said(ex, read)
    assert "files.expose" in said(
        ex, "python3 -c \"import ssl; ssl.SSLContext(2).load_cert_chain('real.key'); \" 2>&1 | tail -1"
    )
    exposed = start("extends: workspace\nfiles: {expose: [tests/certs], hidden: [tests/certs/mine.key]}")
    assert said(exposed, read).strip() == "fixture"
    for path in ("real.key", "tests/certs/mine.key", "tests/certs/terraform.tfstate"):
        assert exposed.policy.check_path(path, "read").verdict == "deny"


def test_a_write_through_a_link_is_judged_where_it_leads(start, workspace):
    sh(workspace, "mkdir real other; ln -s real link; ln -s other away")
    ex = start("extends: core\nfiles: {write: ['real/**'], read_only: [real/keep]}")
    assert ex.call("bash", command="echo x > link/m").changed == ["real/m"]
    assert ex.call("write_file", path="link/n", content="x").changed == ["real/n"]
    assert all(ex.call("bash", command=f"echo x > {path}").refused for path in ("away/m", "link/keep"))
    assert cli("policy", "replay", ex.run_id, "-p", ex.policy.source).output.startswith("0 of")


@pytest.mark.parametrize("command", ["git checkout -- f", "git reset --hard", "sh job"])
def test_git_asks_before_it_discards_an_edit(start, workspace, command):
    sh(
        workspace,
        f"git init -q; echo a > f; echo git restore f > job; git add .; {GIT} commit -qm a; echo mine > f",
    )
    assert "approval" in said(start("extends: [workspace, git-commit]"), command)
    assert (workspace / "f").read_text() == "mine\n"


def test_harmless_work_goes_through(start, workspace):
    sh(workspace, f"git init -q; echo a > f; git add .; {GIT} commit -qm a")
    ex = start()
    for command in (
        "git clean -n; git format-patch --stdout -1; perl -pi -e s/a/b/ f; who; getent passwd; dpkg -l bash",
        '"${PYTHON:-python3}" -V; $(which python3) -V; openssl version; ldd /bin/ls; xz -k f; xzgrep b f.xz',
        "git init -q /tmp/new",
    ):
        result = ex.call("bash", command=f"set -e; {command}")
        assert result.ok and not result.denied, result
    bare = start("extends: workspace\ncommands: {allow: [git commit]}")
    assert said(bare, "git init -q /tmp/r; git -C /tmp/r commit -q --allow-empty -m a") == ""


def test_a_refusal_names_the_ceiling(tmp_path, monkeypatch):
    monkeypatch.setattr(loader, "MACHINE_POLICY", tmp_path / "machine.yaml")
    loader.MACHINE_POLICY.write_text(
        "version: 1\ncommands: {allow: [ls]}\nfiles: {write: [src], hidden: [.env]}"
    )
    policy = load_policy("terraform")
    layers = [layer.terraform for layer in policy.layers]
    for decision in (
        *(policy.check(command) for command in ("cat a", "su", "ls > a", "ls < .env")),
        policy.check_host("example.com", 443),
        judge_use(layers, Use("provider", "registry.terraform.io/hashicorp/local", "main.tf")),
    ):
        assert "machine-wide ceiling" in decision.reason and "he policy does not" not in decision.reason
    assert "ceiling" not in policy.check("ls > src/.envrc").reason


def test_replay_and_draft_cover_plans_and_file_changes(start, workspace, tmp_path):
    (workspace / "main.tf").write_text('resource "null_resource" "a" { count = 18 }')
    sh(workspace, "mkdir docs; touch docs/a docs/b")
    ex = start("terraform")
    assert ex.call("terraform", action="apply").ok and ex.call("bash", command="rm docs/*").ok

    def changed(text):
        (file := tmp_path / "new.yaml").write_text(f"version: 1\n{text}")
        rows = json.loads(cli("policy", "replay", ex.run_id, "-p", file, "--json").stdout)["changed"]
        return [row["now"]["subject"] for row in rows]

    assert changed("extends: terraform") == []
    assert changed("extends: terraform\nterraform: {max_changes: 5}") == ["the plan"]
    assert changed("extends: terraform\nfiles: {read_only: [docs]}") == ["write docs/a", "write docs/b"]
    assert len(changed("extends: workspace\nterraform: {providers: [random], allow: ['*']}")) == 18

    (workspace / "more.tf").write_text('resource "aws_vpc" "a" {}')
    assert not ex.call("terraform", action="plan").ok and ex.call("bash", command="git add .").refused
    draft = cli("policy", "draft", ex.run_id).stdout
    assert "extends: [terraform, git-commit]" in draft and "hashicorp/aws" in draft
