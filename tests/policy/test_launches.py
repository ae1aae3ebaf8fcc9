"""Verdicts at the exec gate, as pure decisions."""

import pytest

from executor.launch import Launch, Program

RULES = """
commands:
  allow: [ls, sh, git, python, pip, npm, ./build/**, {command: gcc, helpers: [/usr/lib/gcc/**, as, curl]}]
  ask: [git commit, ./deploy.sh]
  deny: [git push, pip install, curl]
"""


def installed(line, *other_names, path=None, **facts):
    name = line.split()[0]
    names = () if path else other_names or (name,)
    return Program(path or f"/usr/bin/{names[0]}", tuple(line.split()), names, installed=True, **facts)


def own(line, **facts):
    return Program(f"/workspace/{line.split()[0]}", tuple(line.split()), **facts)


def loader(line):
    return installed(f"ld.so {line}", path="/usr/lib/ld-linux.so.2", loader=True)


@pytest.fixture(scope="module")
def judge(policy_from):
    policy = policy_from(RULES)
    return lambda *programs, parent=None: policy.check_launch(Launch(1, None, "/workspace", programs), parent)


@pytest.mark.parametrize(
    ("verdict", "programs"),
    [
        ("allow", [installed("anything -l", "ls")]),
        ("deny", [installed("ls", "nc")]),
        ("deny", [own("ls")]),
        ("deny", [installed("ls", path="/opt/other/ls")]),
        ("allow", [installed("sh -c nc", "dash", "sh")]),
        ("ask", [installed("git -C a commit")]),
        ("deny", [installed("git-push status", "git", "git-upload-pack")]),
        ("deny", [installed("x origin", path="/usr/lib/git-core/git-push")]),
        ("allow", [installed("git-remote-http a", path="/usr/lib/git-core/git-remote-http")]),
        ("deny", [installed("python3 -m pip install a", "python3", "python3.11")]),
        ("deny", [installed("python /usr/bin/pip install a")]),
        ("allow", [own("build/app")]),
        ("deny", [own("build/app", copy_of=("nc",))]),
        ("deny", [own("build/app push", copy_of=("git",))]),
        ("allow", [own("build/app", copy_of=("ls",))]),
        ("deny", [own("app", copy_of=("ls",))]),
        ("allow", [own("job.sh", script=True), installed("sh job.sh")]),
        ("allow", [own("job.sh", script=True), installed("env sh job.sh")]),
        ("deny", [own("job", script=True), installed("perl job")]),
        ("deny", [own("build/job", script=True), installed("perl build/job")]),
        ("deny", [own(".venv/bin/pip install a", script=True), installed("python .venv/bin/pip install a")]),
        ("ask", [own("deploy.sh", script=True), installed("bash deploy.sh")]),
        ("deny", [own("deploy.sh", script=True), installed("perl deploy.sh")]),
        ("ask", [installed("sh deploy.sh")]),
        ("allow", [installed("npm test", script=True), installed("node /usr/bin/npm test")]),
        ("deny", [installed("npm test", script=True), installed("curl /usr/bin/npm test")]),
        ("deny", [installed("ldd a", script=True), installed("sh /usr/bin/ldd a")]),
        ("allow", [loader("/usr/bin/ls"), installed("ls")]),
        ("deny", [loader("/usr/bin/nc"), installed("nc")]),
        ("deny", []),
    ],
)
def test_verdict(judge, verdict, programs):
    assert judge(*programs).decision.verdict == verdict


def test_helpers_start_only_below_their_program_and_a_deny_still_wins(judge):
    compiler = judge(installed("gcc a.c"))
    stage = judge(installed("cc1", path="/usr/lib/gcc/12/cc1"), parent=compiler)
    assert stage.decision.verdict == "allow"
    assert judge(installed("as"), parent=stage).decision.verdict == "allow"
    assert judge(installed("as"), parent=judge(installed("ls"))).decision.verdict == "deny"
    assert judge(installed("curl"), parent=compiler).decision.verdict == "deny"


def test_an_installed_script_vouches_for_its_interpreter_on_that_script_alone(judge):
    npm = judge(installed("npm test", script=True), installed("env node /usr/bin/npm test"))
    assert judge(installed("node /usr/bin/npm test"), parent=npm).decision.verdict == "allow"
    assert judge(installed("node other.js"), parent=npm).decision.verdict == "deny"


def test_an_approval_before_the_call_covers_the_same_rule_at_the_gate(policy_from, judge):
    before = policy_from(RULES).check("git commit -m a")
    assert (
        judge(installed("git commit -m a")).decision.asking_rules() == before.asking_rules() == {"git commit"}
    )
