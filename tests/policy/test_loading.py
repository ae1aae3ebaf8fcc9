import subprocess
import sys

import pytest

from executor.errors import PolicyError
from executor.policy import load_policy, loader


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("comands: {}", 2, "Did you mean `commands`?"),
        ("files:\n  write: []\n  read-only: [a]", 4, "Did you mean `read_only`?"),
        ("commands:\n  deny: [a]\n  deny: [b]", 4, "Duplicate key `deny`, first on line 3"),
        ("commands:\n  allow: ls, cat", 3, "Expected a list"),
        ("commands:\n  allow:\n    - ls\n    - ls | wc", 5, "is not one command"),
        ("commands:\n  deny: ['Bash(rm:*)']", 3, "is not one command"),
        ("commands:\n  deny: [{command: a, origin: b}]", 3, "Unknown key `origin`"),
        ("commands:\n  deny:\n    -\n", 4, "length >= 1"),
        ("commands:\n\tallow: [ls]", 3, "Indent with spaces"),
        ("files:\n  hidden: [*.pem]", 3, "quote text that starts with *"),
        ("files:\n  hidden: ['!a']", 3, "except: [a]"),
        ("files:\n  hidden: [/home/me/.ssh]", 3, "outside the workspace"),
        ("files:\n  hidden: ['*.{pem,key}']", 3, "one pattern for each"),
        ("files:\n  hidden: [{path: a, unless: comit}]", 3, "git-commit"),
        ("network:\n  allow: ['https://example.com']", 3, "Leave out any scheme"),
        ("network:\n  allow: ['example.*']", 3, "is not a host"),
        ("limits:\n  cpus: 1\n  memory: plenty", 4, "Write 512m or 2g"),
        ("limits:\n  cpus: 1\n  command_seconds: -1", 4, "Bad `command_seconds`"),
        ("secrets: [{file: token, to: bash}]", 2, "needs `name`"),
        ("secrets: [{env: A, to: [shell]}]", 2, "`shell` is not known"),
        ("environment: {mounts: [{source: ., target: /workspace/a}]}", 2, "such as /data"),
        ("environment: {packages: ['a; b']}", 2, "Bad `packages`"),
        ("extends: workspce", 2, "Did you mean `workspace`?"),
        ("tests:\n  - {command: ls, expect: allowed}", 3, "Did you mean `allow`?"),
        (
            "tests:\n  - {command: cd, expect: allow}\n  - {command: ls, expect: allow}",
            4,
            "expected allow, got deny",
        ),
    ],
)
def test_a_mistake_is_reported_with_its_line_and_remedy(policy_from, text, line, message):
    with pytest.raises(PolicyError) as error:
        policy_from(text)
    assert f".yaml:{line}: " in str(error.value)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "starts with `version: 1`"),
        (b"commands: {}", "Add `version: 1`"),
        (b"version: 2\nnew_key: 1", "Upgrade executor"),
        (b"version: 1 # caf\xe9", "Save it as UTF-8"),
        (b"version: " + b"[" * 100_000, "nesting depth"),
        (b"#" * (5 << 20), "over 4 MiB"),
    ],
    ids=range(6),
)
def test_a_file_that_is_no_policy_is_refused(tmp_path, content, message):
    (tmp_path / "p.yaml").write_bytes(content)
    with pytest.raises(PolicyError, match=message):
        load_policy(tmp_path / "p.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_load_as_people_save_them(tmp_path, encoding):
    (tmp_path / "p.yaml").write_bytes("version: 1\r\nfiles:\r\n  hidden: [clé]\r\n".encode(encoding))
    assert load_policy(str(tmp_path / "p.yaml")).files.access("clé") == "hidden"


def test_rules_pasted_from_elsewhere_still_apply(policy_from):
    policy = policy_from(
        "commands: {allow: [git], deny: [git\xa0push]}\nfiles: {hidden: [cle\u0301, th\xe9]}"
    )
    assert policy.check("git push").verdict == "deny"
    assert [policy.files.access(path) for path in ("cl\xe9", "the\u0301")] == ["hidden", "hidden"]


def test_bare_words_stay_text(policy_from):
    policy = policy_from(
        "commands: {allow: [env, true, yes, no, null, 7z, 010]}\nexec_gate: no\nlimits: {tmp: 1.5G}"
    )
    assert policy.check("env true; yes; no; null; 7z; 010").verdict == "allow"
    assert (policy.guards_off, policy.limits.tmp) == (["exec_gate"], 3 << 29)


def test_extends_merges_lists_and_lets_the_child_set_scalars(tmp_path):
    (tmp_path / "team").mkdir()
    (tmp_path / "team/base.yaml").write_text(
        "version: 1\nextends: core\ncommands: {deny: [rm]}\nlimits: {cpus: 1, memory: 1g}\n"
        "tools: {file: t.py}\nterraform: {max_deletes: 2}\ntests: [{command: cp a b, expect: allow}]"
    )
    (tmp_path / "p.yaml").write_text(
        "version: 1\nextends: [team/base.yaml, core]\ncommands: {allow: [rm], deny: [cp]}\n"
        "limits: {cpus: 3}\nterraform: {max_deletes: 10}"
    )
    policy = load_policy(tmp_path / "p.yaml")
    assert [policy.check(each).verdict for each in ("rm a", "cp a b", "mv a b")] == ["deny", "deny", "allow"]
    assert policy.check("rm a").origin == f"{tmp_path}/team/base.yaml:3"
    assert (policy.limits.cpus, policy.limits.memory, policy.layers[0].terraform.max_deletes) == (
        3,
        1 << 30,
        2,
    )
    assert policy.tools.file == str(tmp_path / "team/t.py")
    assert [path.name for path in policy.source_files] == ["inspect.yaml", "core.yaml", "base.yaml", "p.yaml"]


def test_a_cycle_is_named(tmp_path):
    (tmp_path / "a.yaml").write_text("version: 1\nextends: b.yaml")
    (tmp_path / "b.yaml").write_text("version: 1\nextends: a.yaml")
    with pytest.raises(PolicyError, match=r"b.yaml:2: .*cycle: a.yaml -> b.yaml -> a.yaml"):
        load_policy(tmp_path / "a.yaml")


def test_a_file_in_the_current_folder_cannot_stand_in_for_a_shipped_policy(tmp_path, monkeypatch):
    for name in ("read-only", "read-only.yaml"):
        (tmp_path / name).write_text("version: 1\ncommands: {allow: [rm]}")
    monkeypatch.chdir(tmp_path)
    assert load_policy("read-only").check("rm a").verdict == "deny"


def test_the_agent_can_neither_edit_its_policy_nor_repoint_a_link_to_it(start, workspace):
    (workspace / "real.yaml").write_text("version: 1\nextends: workspace")
    (workspace / "policy.yaml").symlink_to("real.yaml")
    command = "echo 'version: 1' > other.yaml; cp other.yaml real.yaml; ln -sf other.yaml policy.yaml"
    assert start(workspace / "policy.yaml").call("bash", command=command).denied
    assert (workspace / "policy.yaml").read_text() == "version: 1\nextends: workspace"


def test_the_hash_follows_the_rules_and_not_their_layout(policy_from):
    assert policy_from("commands: {allow: [ls]}").hash == policy_from("#\ncommands:\n  allow:\n  - ls").hash
    assert policy_from("commands: {allow: [ls]}").hash != policy_from("commands: {ask: [ls]}").hash
    hashes = {policy_from(f"environment: {{variables: {{origin: {value}}}}}").hash for value in "ab"}
    assert len(hashes) == 2


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("commands: {allow: [git push -f], deny: [git push]}", "`deny: git push` at"),
        ("commands: {allow: [rm -R], ask: [rm --recursive]}", "can never take effect"),
        ("commands: {allow: ['git push:*']}", "placeholder"),
        ("commands: {allow: ['^rm']}", "regular expression"),
        ("commands: {allow: [python3]}", "wider than it looks"),
        ("commands: {allow: [make]}\nexec_gate: false", "programs that no rule sees"),
        ("extends: workspace\nfiles: {write: [.git/hooks/**]}", "`**/.git` at policies/protect.yaml"),
        ("extends: workspace\ncommands: {ask: [git commit]}", "extends: git-commit"),
        ("files: {hidden: ['*.pem']}", "Write `**/*.pem`"),
        ("network: {allow: ['localhost:8080']}", "127.0.0.1"),
    ],
)
def test_doubtful_rules_are_reported(policy_from, text, warning):
    policy = policy_from(text)
    (found,) = policy.warnings
    assert found.startswith(f"{policy.source}:")
    assert warning in found


def test_sound_rules_are_not_reported(policy_from):
    assert (
        policy_from("extends: workspace\ncommands: {allow: [git, nc], deny: [git push, rm]}").warnings == []
    )


def test_the_machine_policy_is_a_ceiling(policy_from, tmp_path, monkeypatch):
    monkeypatch.setattr(loader, "MACHINE_POLICY", tmp_path / "machine.yaml")
    loader.MACHINE_POLICY.write_text(
        "version: 1\ncommands: {allow: [ls, git, wc], ask: [rm], deny: [git push]}\n"
        "files: {write: [src]}\nnetwork: {allow: [a.example]}\nlimits: {memory: 1g, cpus: 8}\n"
        "tools: {ask: ['*']}"
    )
    policy = policy_from(
        "exec_gate: false\ncommands: {allow: [ls, git, rm, nc]}\nfiles: {write: ['**']}\n"
        "tools: {allow: [t]}\n"
        "network: {allow: ['*.example']}\nlimits: {memory: 4g, cpus: 1, command_seconds: 900}\n"
        "tests: [{command: nc, expect: allow}]"
    )
    verdicts = [
        policy.check(each).verdict for each in ("ls", "rm a", "git push", "nc", "wc", "ls > a", "ls > src/a")
    ]
    assert verdicts == ["allow", "ask", "deny", "deny", "deny", "deny", "allow"]
    assert [policy.check_host(host, 443).verdict for host in ("a.example", "b.example")] == ["allow", "deny"]
    assert (policy.check_tool("t").verdict, policy.check_tool("u").verdict, policy.exec_gate) == (
        "ask",
        "deny",
        True,
    )
    assert (policy.limits.memory, policy.limits.cpus, policy.limits.command_seconds) == (1 << 30, 1, 900)
    assert policy.resolved["ceiling"]["commands"]["deny"][0]["origin"] == f"{loader.MACHINE_POLICY}:2"
    assert load_policy("workspace").check("cat a").verdict == "deny"


def test_a_broken_ceiling_stops_every_policy(tmp_path, monkeypatch):
    monkeypatch.setattr(loader, "MACHINE_POLICY", tmp_path / "machine.yaml")
    loader.MACHINE_POLICY.symlink_to(tmp_path / "gone.yaml")
    with pytest.raises(PolicyError, match="Cannot read"):
        load_policy("workspace")


def test_a_verdict_needs_no_heavy_library():
    program = (
        "import sys; from executor import load_policy; load_policy('terraform').check('ls');"
        "print([name for name in ('docker', 'pydantic', 'rich', 'httpx') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
