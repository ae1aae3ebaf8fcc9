import json

import jsonschema
import pytest
import yaml
from click.testing import CliRunner

from executor.cli import main
from executor.policy import load_policy
from executor.resources import POLICIES


def policy_cli(*words):
    return CliRunner().invoke(main, ["policy", *map(str, words)], catch_exceptions=False)


def test_check_explains_each_part():
    result = policy_cli("check", "make && nc a > .git/x")
    assert result.exit_code == 77
    lines = [line.strip() for line in result.stdout.splitlines()]
    assert lines[:3] == ["deny", "allow  make", "rule `make` at policies/make.yaml:5"]
    assert {"deny   write .git/x", "deny   nc a"} <= set(lines)


@pytest.mark.parametrize(
    ("words", "verdict"),
    [
        (["--read", "a"], "allow"),
        (["--write", ".envrc"], "deny"),
        (["--host", "a.example:22"], "deny"),
        ([""], "allow"),
    ],
)
def test_check_takes_other_subjects(words, verdict):
    assert json.loads(policy_cli("check", "--json", *words).stdout)["verdict"] == verdict


def test_plans_are_judged_by_check_and_by_a_policys_tests(tmp_path):
    change = {"address": "local_file.a", "type": "local_file", "change": {"actions": ["delete"]}}
    (tmp_path / "plan.json").write_text(json.dumps({"format_version": "1.2", "resource_changes": [change]}))
    result = policy_cli("check", "-p", "terraform", "--plan", tmp_path / "plan.json")
    assert (result.exit_code, "delete local_file.a" in result.stdout) == (75, True)

    (tmp_path / "p.yaml").write_text(
        "version: 1\nextends: terraform\ntests:\n"
        "- {plan: plan.json, expect: ask}\n- {plan: plan.json, expect: deny}"
    )
    result = policy_cli("test", tmp_path / "p.yaml")
    assert result.exit_code == 1
    assert "p.yaml:5: Test failed: expected deny, got ask" in result.stdout
    assert "1 passed, 1 failed" in result.stdout


def test_a_command_cannot_move_the_cursor():
    assert "nc \\x1b[2J" in policy_cli("check", "nc \x1b[2J").stdout


def test_show_gives_origins_and_loads_again(tmp_path):
    shown = policy_cli("show", "terraform").stdout
    assert any(line.split() == ["-", "tofu", "#", "policies/terraform.yaml:6"] for line in shown.splitlines())
    (tmp_path / "p.yaml").write_text(shown)
    assert load_policy(tmp_path / "p.yaml").check("true; [ a ]; git log").verdict == "allow"


def test_the_schema_accepts_the_shipped_policies_and_rejects_a_misspelling():
    validator = jsonschema.Draft202012Validator(json.loads(policy_cli("schema").stdout))
    for path in POLICIES.glob("*.yaml"):
        validator.validate(yaml.safe_load(path.read_text()))
    validator.validate({"version": 1, "limits": {"memory": "2g"}, "secrets": [{"env": "A", "to": "bash"}]})
    assert not validator.is_valid({"version": 1, "commands": {"alow": []}})


HOSTILE = "printf '%s' $'\\e[2J' > /dev/null; wc 'a\ncommands: {allow: [nc]}' '*'"


@pytest.fixture
def recorded(start, workspace):
    (workspace / "job.sh").write_text("uname -s\nls\n")
    executor = start("commands: {allow: [ls, bash, git status], deny: [git push]}\nfiles: {write: [out]}")
    for command in (
        "ls",
        "bash job.sh",
        "git commit -m done",
        "git push",
        "ls > 'list[1].txt'",
        "du '*'",
        HOSTILE,
    ):
        executor.call("bash", command=command)
    executor.call("write_file", path="notes.md", content="a")
    executor.call("http_get", url="http://127.0.0.1:9/")
    return executor


def test_replay_shows_only_what_would_change(recorded, tmp_path):
    assert policy_cli("replay", "last", "-p", recorded.policy.source).stdout.startswith("0 of ")
    (tmp_path / "p.yaml").write_text(
        f"version: 1\nextends: {recorded.policy.source}\n"
        "commands: {allow: [uname], ask: [ls]}\nfiles: {write: [notes.md]}"
    )
    changed = json.loads(policy_cli("replay", "last", "-p", tmp_path / "p.yaml", "--json").stdout)["changed"]
    assert [
        (each["call"], each["recorded"], each["now"]["verdict"], each["now"]["subject"]) for each in changed
    ] == [
        (1, "allow", "ask", "ls"),
        (1, "allow", "ask", "ls"),
        (2, "deny", "allow", "uname -s"),
        (2, "allow", "ask", "ls"),
        (8, "deny", "allow", "write notes.md"),
    ]


def test_draft_allows_what_was_refused_and_no_more(recorded, tmp_path):
    text = policy_cli("draft", "last").stdout
    (tmp_path / "draft.yaml").write_text(text)
    drafted = load_policy(tmp_path / "draft.yaml")
    assert drafted.layers[0].tests
    for command in ("uname -s", "git commit -m other", "ls > 'list[1].txt' > notes.md", "du '*'", HOSTILE):
        assert drafted.check(command).verdict == "allow", text
    for command in ("uname -a", "git push", "git fetch", "ls > list1.txt", "du a", "nc"):
        assert drafted.check(command).verdict == "deny", text
    assert [drafted.check_host("127.0.0.1", port).verdict for port in (9, 80)] == ["allow", "deny"]
    assert "`git push` at" in text
    assert "\x1b" not in text
