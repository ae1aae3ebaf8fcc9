"""The manual's examples work, its links lead somewhere, and the tests that it names exist."""

import os
import re
import shlex
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import click
import pytest

from executor import Executor, load_policy
from executor.cli import COMMANDS, main
from tests.support import EXECUTOR

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(language):
    return [
        pytest.param(block, id=f"{page.name}-{number}")
        for page, text in PAGES.items()
        for number, block in enumerate(re.findall(rf"```{language}\n(.*?)```", text, re.S))
    ]


@pytest.mark.parametrize("block", [block for block in blocks("yaml") if "version:" in block.values[0]])
def test_policies_load_and_pass_their_tests(block, tmp_path):
    (tmp_path / "tools.py").touch()
    (tmp_path / "policy.yaml").write_text(block)
    assert load_policy(tmp_path / "policy.yaml").check("").verdict == "allow"


@pytest.mark.parametrize("block", blocks("python"))
def test_python_examples_run(block, workspace):
    done = subprocess.run([sys.executable, "-c", block], cwd=workspace, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def parse(words):
    """Raises if a command or flag does not exist. The files that an example names need not."""
    command, context = main, click.Context(main)
    while isinstance(command, click.Group):
        _, command, words = command.resolve_command(context, words)
    return command.make_parser(context).parse_args(words)


def command_lines(text):
    """The words after `executor`, up to a pipe, a redirect or a comment."""
    lines = [shlex.split(line, comments=True) for line in re.findall(r"^ *executor (.*)", text, re.M)]
    return [list(takewhile(lambda word: word not in ("|", "<", ">", "&&"), words)) for words in lines]


def test_command_lines_in_the_manual_and_in_help_are_valid():
    context = click.Context(main)
    commands = [main.get_command(context, name) for name in COMMANDS]
    commands += [inner for command in commands for inner in getattr(command, "commands", {}).values()]
    texts = [block.values[0] for block in blocks("sh")]
    texts += [(command.help or "").partition("Example")[2] for command in (main, *commands)]
    lines = [line for text in texts for line in command_lines(text)]
    assert len(lines) > 50
    for words in lines:
        parse(words)


def test_the_commands_that_read_a_run_work_as_the_manual_shows(workspace):
    def make_a_run(hold):
        with Executor(workspace, hold=hold) as ex:
            for name in ("a", "src/app.py", "c"):
                ex.call("bash", command=f"mkdir -p src; echo {ex.run_id} > {name}")

    make_a_run(hold=False)
    shown = [words for block in blocks("sh") for words in command_lines(block.values[0])]
    for words in shown:
        if words[0] in ("apply", "discard"):
            make_a_run(hold=True)
        if words[0] == "prune" or (words[1:2] == ["last"] and words[0] != "resume"):
            done = subprocess.run(
                [EXECUTOR, *words], cwd=workspace, capture_output=True, text=True, input="y\n" * 3
            )
            assert done.returncode == 0, (words, done.stderr)


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", PAGES[target], re.M)
                slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in slugs, (page.name, file, anchor)


def test_each_claim_of_the_threat_model_names_a_test_that_exists():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    rows = re.findall(r"^\| (?!Claim).*", PAGES[ROOT / "docs/threat-model.md"], re.M)
    for row in rows:
        names = re.findall(r"`(test_\w+)`", row)
        assert names, row
        assert [name for name in names if f"def {name}(" not in tests] == []


def test_shell_completion():
    env = os.environ | {"_EXECUTOR_COMPLETE": "bash_complete", "COMP_WORDS": "executor re", "COMP_CWORD": "1"}
    offered = subprocess.run([EXECUTOR], env=env, capture_output=True, text=True).stdout
    assert offered.split() == ["plain,resume", "plain,recover", "plain,review"]
