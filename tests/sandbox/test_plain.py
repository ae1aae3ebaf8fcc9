"""A plain command starts without a shell. Nobody may be able to tell."""

import subprocess

from hypothesis import given
from hypothesis import strategies as st

from executor.sandbox.plain import SHELL_WORDS, plain_words
from executor.sandbox.types import Command
from tests.support import events

PIECES = [*"ab=-./,:@%+ '\"\\$`~*?[]{}#!;&|<>()\n\té", "''", '""', "'a b'", '"a \'b"', "'$a'", " ", " "]


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_the_words_are_those_that_bash_makes(arguments):
    if words := plain_words(Command(f"show {arguments}", 1, 1)):
        script = f'show() {{ printf "%s\\0" show "$@"; }}; show {arguments}'
        printed = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout
        assert words == printed.decode().split("\0")[:-1]


def test_only_a_lone_program_with_literal_arguments_is_plain():
    assert plain_words(Command("grep -rn 'a b' \"c\"d\n", 1, 1)) == ["grep", "-rn", "a b", "cd"]
    for script in ("echo hi", "time ls", "A=1 ls", "a=1 ls", "ls *", "ls ~", "./ls", "ls\nls", "ls > a", ""):
        assert plain_words(Command(script, 1, 1)) is None, script


def test_it_runs_as_it_would_in_a_shell(start, workspace):
    (workspace / "children.py").write_text(
        "import os\nos.system('ls -d .')\nos.fork() or os.execv('/bin/sleep', ['sleep', '9'])"
    )
    ex = start()
    words = ex.call("bash", command="compgen -b -k").output.split()
    assert {word for word in words if word.isalpha()} <= SHELL_WORDS
    for command in (
        "ls /proc/self/fd",
        "grep -E '^(Sig[BI]|Seccomp|Cap|Umask)' /proc/self/status",
        "ls missing",
        "cat",
    ):
        plain, shell = (ex.call("bash", command=command + ending) for ending in ("", ";"))
        assert (plain.output, plain.exit_code) == (shell.output, shell.exit_code)
    plain, shell = (set(ex.call("bash", command=command).output.splitlines()) for command in ("env", "env;"))
    assert plain ^ shell == {"SHLVL=0", "SHLVL=1"}
    assert "were ended" in ex.call("bash", command="python3 children.py").output
    python, sh, _, sleep = events(ex.transcript_path, "program")[-4:]
    assert (python["argv"], sh["parent"], sleep["parent"]) == (
        ["python3", "children.py"],
        *[python["launch"]] * 2,
    )


def test_a_program_that_appears_earlier_on_the_path_is_found(start):
    ex = start("extends: workspace\nenvironment: {variables: {PATH: '/tmp/bin:/usr/bin'}}")
    assert ex.call("bash", command="uname").output == "Linux\n"
    ex.call(
        "bash", command="mkdir /tmp/bin; printf '#!/bin/sh\\necho own' > /tmp/bin/uname; chmod +x /tmp/bin/*"
    )
    assert ex.call("bash", command="uname").output == "own\n"
