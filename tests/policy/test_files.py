from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor.policy import load_policy
from executor.policy.files import FileRules
from executor.policy.schema import FileRule, Files

DEFAULT = load_policy("workspace")


@pytest.mark.parametrize(
    ("access", "paths"),
    [
        (
            "hidden",
            ".env .env.local a/b/.env.production .ENV .npmrc a/.netrc id_rsa k/id_ed25519_sk tls/server.key",
        ),
        (
            "hidden",
            "key.pem .aws/credentials .ssh/config .kube/config a/terraform.tfstate terraform.tfstate.backup",
        ),
        (
            "read_only",
            ".git .git/hooks/pre-commit a/b/.git/config .GIT/config .envrc .vscode/tasks.json .terraform",
        ),
        (
            "write",
            ".env.example a/.env.local.sample id_rsa.pub .gitignore .github/ci.yml environment.py a.tfvars",
        ),
        ("write", "src/id_random.py src/credentials.py keys.py a/.gitkeep"),
    ],
)
def test_the_default_policy(access, paths):
    assert {path: DEFAULT.files.access(path) for path in paths.split()} == dict.fromkeys(
        paths.split(), access
    )


def test_state_is_hidden_in_every_policy(policy_from):
    assert policy_from("files: {write: ['**']}").check_path("a/terraform.tfstate", "read").verdict == "deny"


@pytest.mark.parametrize(
    ("path", "use", "verdict"),
    [
        ("/workspace/a", "write", "allow"),
        ("a/../.env", "read", "deny"),
        ("//workspace/./.env", "read", "deny"),
        ("/tmp/../workspace/.git/x", "write", "deny"),
        ("/tmp/a/.env", "write", "allow"),
        ("../etc/passwd", "read", "deny"),
        ("/workspace2/a", "write", "deny"),
        ("/tmpfoo", "write", "deny"),
        ("a\nb/.env", "read", "deny"),
        ("a\0", "read", "deny"),
    ],
)
def test_paths_are_judged_where_they_lead(path, use, verdict):
    assert DEFAULT.check_path(path, use).verdict == verdict


def test_an_extra_mount_is_readable_only(policy_from):
    policy = policy_from("environment: {mounts: [{source: ., target: /data}]}")
    assert [policy.check_path("/data/a", use).verdict for use in ("read", "write")] == ["allow", "deny"]


def test_what_the_mount_planner_is_told(policy_from):
    files = policy_from(
        "files: {write: [src/**, docs/*.md], read_only: ['**/.vscode/tasks.json', src/gen]}"
    ).files
    assert (files.writable_names(""), files.writable_names("docs")) == ({"src", "docs"}, None)
    assert [files.writable_below(each) for each in ("", "docs", "lib", "src/gen")] == [
        True,
        True,
        False,
        False,
    ]
    assert (files.leads_to_protected("a/.vscode"), files.leads_to_protected("a")) == (True, False)


def reference_match(pattern, path):
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(reference_match(pattern[1:], path[skip:]) for skip in range(len(path) + 1))
    return bool(path) and fnmatchcase(path[0], pattern[0]) and reference_match(pattern[1:], path[1:])


names = st.text("ab.", min_size=1, max_size=3).filter(lambda name: name.strip("."))
pieces = st.lists(st.sampled_from(["a", "b", "*", "?", "[ab]", "[!a]"]), min_size=1, max_size=4).map("".join)


@given(st.lists(st.just("**") | pieces, min_size=1, max_size=4), st.lists(names, min_size=1, max_size=5))
def test_patterns_agree_with_a_plain_matcher(pattern, path):
    files = FileRules([Files(write=(FileRule("/".join(pattern)),))])
    writable = files.access("/".join(path)) == "write"
    assert writable == reference_match(pattern, path)
    if writable:
        assert all(files.writable_below("/".join(path[:depth])) for depth in range(len(path)))


def test_no_pattern_makes_matching_slow():
    files = FileRules([Files(hidden=(FileRule("*a" * 30 + "b"), FileRule("**/a/" * 30 + "b")))])
    assert (files.access("a" * 5000), files.access("a/" * 2000 + "c")) == ("read_only", "read_only")


def test_an_accent_is_matched_in_any_locale(policy_from):
    assert policy_from("files: {hidden: [privé]}").files.access("priv\udcc3\udca9/a") == "hidden"
