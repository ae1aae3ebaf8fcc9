"""Whatever real bash starts or writes, the analysis has named, or it has refused the command."""

import os
import random
import shutil
import signal
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor.policy import unknown
from executor.policy.shell.analysis import analyse
from executor.policy.shell.effects import Access, Refusal, Run, UnknownProgram
from tests.policy.generator import REAL, STUBS, Generator


class Bash:
    """Runs commands in a scratch folder, with only stubs and a few wrappers on PATH."""

    def __init__(self, root):
        self.programs, self.folder, self.log = root / "bin", root / "work", root / "log"
        self.programs.mkdir()
        for name in STUBS:
            (self.programs / name).write_text(f"#!/bin/sh\necho {name} >> '{self.log}'\n")
            (self.programs / name).chmod(0o755)
        for name in REAL:
            (self.programs / name).symlink_to(shutil.which(name))

    def run(self, command):
        """The stubs that started, and the files that appeared."""
        assert "/" not in command and ".." not in command
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "sub").mkdir(parents=True)
        self.log.write_text("")
        process = subprocess.Popen(
            [self.programs / "bash", "-c", command],
            cwd=self.folder,
            env={"PATH": str(self.programs), "HOME": str(self.folder), "FUNCNEST": "8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        with process:
            with suppress(subprocess.TimeoutExpired):  # A damaged loop may never end.
                process.communicate(timeout=1)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        files = {path.name for path in self.folder.rglob("*") if path.is_file()}
        return set(self.log.read_text().split()), files


def refused(effects):
    return any(isinstance(effect, Refusal | UnknownProgram) for effect in effects)


def missed(effects, started, files):
    named = {e.argv[0].rpartition("/")[2] for e in effects if isinstance(e, Run) and e.kind != "builtin"}
    written = {e.path.rpartition("/")[2] for e in effects if isinstance(e, Access) and e.use == "write"}
    return (started - named) | (files - written if all(map(unknown.is_known, written)) else set())


@pytest.fixture
def bash(tmp_path):
    return Bash(tmp_path)


def test_generated_commands_are_read_and_nothing_is_missed(bash):
    generator, launches = Generator(random.Random(1)), 0
    for _ in range(400):
        command = generator.command()
        started, files = bash.run(command)
        launches += len(started)
        assert not refused(analyse(command)), command
        assert not missed(analyse(command), started, files), command
        strict = analyse(command, gate=False)
        assert refused(strict) or not missed(strict, started, files), command
    assert launches > 400


def test_damaged_commands_are_refused_or_nothing_is_missed(bash):
    generator, compared = Generator(random.Random(2)), 0
    while compared < 400:
        command = generator.damaged()
        if not refused(effects := analyse(command, gate=False)):
            compared += 1
            assert not missed(effects, *bash.run(command)), command


@given(st.lists(st.sampled_from([*"ab -'\"\\{},#=", "$'\\x41'", "\\\n", "{c..e}", "é"]), max_size=10))
def test_words_come_out_as_bash_passes_them(pieces):
    command = "printf '%s\\0' start " + "".join(pieces)
    effects = analyse(command)
    if not refused(effects) and all(map(unknown.is_known, effects[0].argv)):
        printed = subprocess.run(["bash", "-c", command], capture_output=True, check=True).stdout.decode()
        assert set(effects[0].argv[2:]) == set(printed.split("\0")[:-1])


@given(st.text("ab \n\t'\"`\\$(){}[]<>|&;#=!*,~@:-0", max_size=40), st.booleans())
def test_any_text_gets_an_answer(text, gate):
    assert all(
        isinstance(effect, Run | Access | Refusal | UnknownProgram) for effect in analyse(text, gate=gate)
    )
