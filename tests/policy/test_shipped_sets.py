"""Real work under each shipped set, in a container with the gate on. Nothing may be stopped or asked."""

import subprocess

import pytest

from executor.policy.loader import shipped_names, try_policy

WRITABLE = "files: {write: ['**']}\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def works(executor, command):
    result = executor.call("bash", command=f"set -e; {command}")
    assert (result.verdict, result.denied, result.exit_code) == ("allow", [], 0), result.output
    return result.output


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(
        ["git", *identity, *words], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


@pytest.fixture
def repository(workspace):
    write(workspace, {"a.txt": "one\n"})
    git(workspace, "init", "-qb", "main")
    git(workspace, "add", ".")
    git(workspace, "commit", "-qm", "First")
    return workspace


@pytest.mark.parametrize("name", shipped_names())
def test_its_own_tests_pass(name):
    _, outcomes = try_policy(name)
    assert outcomes
    assert [outcome.describe() for outcome in outcomes if not outcome.passed] == []


def test_core(start):
    executor = start("extends: core\n" + WRITABLE)
    works(
        executor,
        "mkdir -p a/b; seq 3 > a/b/n; cp -r a c; mv c d; ln -s a e; chmod 600 d/b/n; install a/b/n m",
    )
    works(
        executor,
        "for z in z j J; do tar c${z}f t.tar a; tar xf t.tar; done; zip -qr a.zip a; unzip -qo a.zip",
    )
    works(
        executor, "sed -i s/2/x/ d/b/n; diff -u a/b/n d/b/n > p || patch a/b/n p; gzip -k m; gunzip -f m.gz"
    )
    assert (
        works(executor, "gzip -k m; zcat m.gz | egrep -c .; zgrep 3 m.gz; which ls") == "3\n3\n/usr/bin/ls\n"
    )
    assert works(executor, "find a -type f | xargs awk '/x/ { print NR }' | sort | tee /tmp/n") == "2\n"


def test_git_can_look(start, repository):
    write(repository, {"a.txt": "two\n"})
    executor = start("extends: git")
    assert (
        works(executor, "git status --short; git branch; git log --format=%s") == " M a.txt\n* main\nFirst\n"
    )
    works(executor, "git diff; git show; git blame a.txt; git grep two; git tag; git remote -v; git reflog")
    works(executor, "git stash list; git worktree list; git submodule status; git archive HEAD > /tmp/a.tar")


def test_git_can_clone(start, repository):
    executor = start("extends: [git, python]")
    works(executor, "git clone -q file:///workspace /tmp/a")
    listed = "git for-each-ref --format='%(objectname)%09%(refname)' > info/refs"
    works(executor, f"cd /tmp/a/.git; {listed}; echo P $(cd objects/pack; echo *.pack) > objects/info/packs")
    assert executor.call(
        "bash", command="python -m http.server -d /tmp/a -b 127.0.0.1 8123", background=True
    ).ok
    works(executor, "until git ls-remote http://127.0.0.1:8123/.git; do :; done")
    works(executor, "git clone -q http://127.0.0.1:8123/.git /tmp/b; [ -f /tmp/b/a.txt ]")


def test_git_commit_opens_history_but_not_what_git_runs(start, repository):
    executor = start("extends: [workspace, git-commit]")
    works(executor, "git switch -c work; echo two > b.txt; git add -A; git commit -m Second")
    works(
        executor, "echo x >> a.txt; git stash; git stash pop; git restore --staged a.txt; git mv b.txt c.txt"
    )
    works(executor, "git commit -qam Third; git commit -q --amend -m Moved; git tag v1; git checkout -q main")
    assert git(repository, "log", "--format=%s", "work") == "Moved\nSecond\nFirst\n"

    config = (repository / ".git/config").read_text()
    executor.call(
        "bash", command="git config core.fsmonitor x; cp a.txt .git/config; mv .git/hooks .git/logs"
    )
    planted = [
        ".git/hooks/pre-commit",
        ".git/commondir",
        ".git/info/attributes",
        ".git/config.worktree",
        "sub/.git",
    ]
    executor.call("bash", command=f"mkdir sub; for f in {' '.join(planted)}; do cp a.txt $f; done")
    assert (repository / ".git/config").read_text() == config
    assert (repository / ".git/hooks").is_dir()
    assert [path for path in planted if (repository / path).exists()] == []


def test_an_alias_does_not_get_a_denied_subcommand_past_the_gate(start, repository):
    executor = start("commands: {allow: [git], deny: [git push]}")
    assert executor.call("write_file", path="/tmp/home/.gitconfig", content="[alias]\nshare = push\n").ok
    result = executor.call("bash", command="git share")
    assert result.verdict == "allow"
    assert "The policy denies `git push`" in result.denied[0]


def test_python(start, workspace):
    test = "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertTrue(True)\n"
    write(workspace, {"test_a.py": test, "tool.py": "#!/usr/bin/env python3\nprint('tool')\n"})
    (workspace / "tool.py").chmod(0o755)
    executor = start("extends: python\n" + WRITABLE)
    assert "OK" in works(executor, "python -m unittest")
    assert works(executor, "./tool.py") == "tool\n"
    works(
        executor, "python3 -c 'import platform, ctypes.util as u; platform.platform(); u.find_library(\"c\")'"
    )
    works(executor, "pip --version; python -m pip list")


def test_make_and_c(start, workspace):
    files = {
        "Makefile": "test: app\n\t./app && echo passed\napp: main.o libn.a\n\t$(CC) -O2 -flto -o $@ $^\n"
        "libn.a: n.o\n\t$(AR) rcs $@ $^\n",
        "main.c": "int n(void);\nint main(void) { return n(); }\n",
        "n.c": "int n(void) { return 0; }\n",
    }
    write(workspace, files)
    rules = "extends: [make, c]\ncommands: {allow: [./app]}\nenvironment: {packages: [gcc, libc6-dev]}\n"
    executor = start(rules + WRITABLE)
    assert works(executor, "make -s -j2 CFLAGS=-flto") == "passed\n"
    works(executor, "nm app; strip app; objdump -h app; cpp n.c")


def test_node(start, workspace):
    files = {
        "package.json": '{"scripts": {"test": "node --test && greet"},'
        '"dependencies": {"greet": "file:greet"}}',
        "a.test.js": "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 2));",
        "greet/package.json": '{"name": "greet", "version": "1.0.0", "bin": "cli.js"}',
        "greet/cli.js": "#!/usr/bin/env node\nconsole.log('greetings');\n",
    }
    write(workspace, files)
    executor = start("extends: node\nenvironment: {packages: [nodejs, npm]}\n" + WRITABLE)
    works(executor, "npm install --offline --no-audit")
    assert "greetings" in works(executor, "npm test")
    assert works(executor, "npx --offline greet") == "greetings\n"


def test_the_default_runs_what_is_built_but_not_a_copy_of_an_unlisted_program(start, workspace):
    write(
        workspace,
        {"job.sh": "cp /usr/bin/su ls\n./ls --version\n", "job.pl": "#!/usr/bin/su --version\n"},
    )
    executor = start()
    assert (
        works(executor, "python -m venv --without-pip --copies /tmp/v; /tmp/v/bin/python -c 'print(1)'")
        == "1\n"
    )
    for command in ("bash job.sh", "chmod +x job.pl; ./job.pl"):
        result = executor.call("bash", command=command)
        assert "`su" in result.denied[0]
        assert "util-linux" not in result.output
