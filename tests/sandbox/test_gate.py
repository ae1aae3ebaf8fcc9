"""The exec gate. `touch` stands for an unlisted program, and `git push` for a denied command."""

import time

import pytest

from executor import Approval
from tests.support import events, eventually, python

POLICY = """
commands:
  allow: [bash, sh, python3, make, xargs, cat, cp, ls, env, sleep, git, awk, ./build/*]
  ask: [mkdir]
  deny: [git push, rm]
files: {write: ["**"]}
limits: {command_seconds: 20}
"""
LOADER = "import glob; loader = glob.glob('/usr/lib/*/ld-linux*')[0]\n"
WAYS = {
    "script": "open('s.sh', 'w').write('touch marker'); os.system('bash s.sh')",
    "script without #!": "script('s', 'touch marker'); os.system('./s')",
    "make": "open('Makefile', 'w').write('all:\\n\\ttouch marker'); os.system('make')",
    "xargs": "os.system('echo marker | xargs touch')",
    "subprocess": "subprocess.run(['touch', 'marker'])",
    "thread": "threading.Thread(target=os.execv, args=('/usr/bin/touch', ['ls', 'marker'])).start()",
    "#! line": "script('s', '#!/usr/bin/touch marker'); os.system('./s')",
    "#! by env": "script('s', '#!/usr/bin/env -S touch marker'); os.system('./s')",
    "#! chain": "script('a', '#!/usr/bin/touch marker'); script('b', '#!./a'); os.system('./b')",
    "copy under an allowed name": "shutil.copy('/usr/bin/touch', '/tmp/ls'); os.system('/tmp/ls marker')",
    "link under an allowed name": "os.symlink('/usr/bin/touch', '/tmp/cat'); os.system('/tmp/cat marker')",
    "false argv[0]": "os.execv('/usr/bin/touch', ['ls', 'marker'])",
    "loader": LOADER + "os.execv(loader, [loader, '--argv0', 'ls', '/usr/bin/touch', 'marker'])",
    "descriptor": "os.execve(os.open('/usr/bin/touch', os.O_RDONLY), ['ls', 'marker'], {})",
    "/proc/self": "os.execv('/proc/self/fd/%d' % os.open('/usr/bin/touch', 0), ['ls', 'marker'])",
    "/dev/fd": "os.execv('/dev/fd/%d' % os.open('/usr/bin/touch', 0), ['ls', 'marker'])",
    "memfd": "fd = os.memfd_create('ls'); os.write(fd, TOUCH); os.execve(fd, ['ls', 'marker'], {})",
    "deleted file behind a decoy": (
        "shutil.copy('/usr/bin/touch', '/tmp/x'); fd = os.open('/tmp/x', 0); os.unlink('/tmp/x')\n"
        "os.symlink('/usr/bin/ls', '/tmp/x (deleted)'); os.execve(fd, ['ls', 'marker'], {})"
    ),
    "unreadable arguments": "ctypes.CDLL(None).prctl(4, 0); os.execv('/usr/bin/touch', ['ls', 'marker'])",
    "daemon": "os.fork() and exit(time.sleep(0.5)); os.setsid(); os.fork() or os.system('touch marker')",
}
PRELUDE = """
import ctypes, os, shutil, subprocess, threading, time
TOUCH = open('/usr/bin/touch', 'rb').read()
def script(name, text):
    open(name, 'w').write(text + '\\n')
    os.chmod(name, 0o755)
"""


def test_an_unlisted_program_is_stopped_however_it_is_started(start, workspace):
    ex = start(POLICY)
    for way, program in WAYS.items():
        before = len(events(ex.transcript_path, "program"))
        result = python(ex, PRELUDE + program)
        assert result.verdict == "allow", way
        assert result.denied, (way, result.output)
        assert not (workspace / "marker").exists(), way
        assert any(not event["started"] for event in events(ex.transcript_path, "program")[before:]), way


@pytest.mark.parametrize(
    "program",
    [
        "os.system('git -C . push')",
        "os.execv('/usr/bin/git', ['git-push'])",
        "os.system('/usr/lib/git-core/git-push')",
        "os.mkdir('build'); shutil.copy('/usr/bin/rm', 'build/tool'); os.system('build/tool kept')",
    ],
)
def test_a_deny_holds_under_any_name(start, workspace, program):
    (workspace / "kept").touch()
    assert python(start(POLICY), PRELUDE + program).denied
    assert (workspace / "kept").exists()


def test_allowed_programs_run_under_any_of_their_names(start, workspace):
    (workspace / "run.sh").write_text("#!/bin/sh\nmawk 'BEGIN { print 1 }'\n/bin/cat /dev/null\n")
    (workspace / "run.sh").chmod(0o755)
    ex = start(POLICY)
    result = ex.call("bash", command="./run.sh")
    assert (result.output, result.denied) == ("1\n", [])
    again = python(ex, "import os; os.execv('/proc/self/exe', ['python3', '-c', 'print(2)'])")
    assert (again.output, again.denied) == ("2\n", [])


def test_a_missing_program_is_not_found_rather_than_refused(start):
    result = python(start(POLICY), "import subprocess; subprocess.run(['no-such-program'])")
    assert "FileNotFoundError" in result.output
    assert result.denied == []


def test_every_program_is_recorded_with_its_arguments_and_parent(start, workspace):
    (workspace / "Makefile").write_text("all:\n\tls -d . | cat -n\n")
    ex = start(POLICY)
    assert ex.call("bash", command="make -s").ok
    programs = {event["argv"][0]: event for event in events(ex.transcript_path, "program")}
    assert programs["ls"]["argv"] == ["ls", "-d", "."]
    assert programs["make"]["parent"] is None
    assert programs["/bin/sh"]["parent"] == programs["make"]["launch"]
    assert programs["ls"]["parent"] == programs["cat"]["parent"] == programs["/bin/sh"]["launch"]


def test_odd_and_long_arguments_are_carried(start):
    ex = start(POLICY)
    result = python(
        ex, "import os; os.execv('/usr/bin/env', [b'env', b'A=\\xff', *[b'B=' + b'x' * 9000] * 50, b'ls'])"
    )
    assert result.ok
    assert events(ex.transcript_path, "program")[1]["argv"][1] == "A=\\xff"


def test_one_approval_covers_the_calls_matching_programs(start, workspace):
    asked = []
    ex = start(POLICY, approve=lambda request: asked.append(request) or True)
    assert ex.call("bash", command="mkdir a; sh -c 'mkdir b'").ok
    assert len(asked) == 1
    assert python(ex, "import os; os.system('mkdir c; mkdir d')").ok
    assert len(asked) == 2
    assert "mkdir c" in asked[1].detail
    assert all((workspace / name).is_dir() for name in "abcd")


def test_a_no_reaches_the_model_and_is_not_asked_again(start, workspace):
    asked = []
    ex = start(POLICY, approve=lambda request: asked.append(request) or Approval(False, message="Use /tmp."))
    result = python(ex, "import os; os.system('mkdir a; mkdir b')")
    assert len(asked) == 1
    assert "Use /tmp." in result.denied[0]
    assert not list(workspace.iterdir())


def test_the_clock_pauses_while_a_person_thinks(start):
    ex = start(POLICY.replace("20", "2"), approve=lambda request: time.sleep(2.5) or True)
    result = python(ex, "import os, time; os.system('mkdir a'); time.sleep(0.3)")
    assert (result.ok, result.timed_out) == (True, False)


def test_a_background_job_is_gated_and_cannot_use_a_later_calls_approval(start, workspace):
    ex = start(POLICY, approve=lambda request: "mkdir mine" in request.detail)
    program = "import os, time\nwhile not os.path.exists('mine'): time.sleep(0.01)\nos.system('mkdir theirs')"
    assert python(ex, program, background=True).ok
    assert ex.call("bash", command="mkdir mine; sleep 0.5").ok
    eventually(lambda: any(not event["started"] for event in events(ex.transcript_path, "program")))
    assert not (workspace / "theirs").exists()


def test_switching_the_gate_off_is_recorded(start, workspace):
    ex = start(POLICY + "exec_gate: false")
    assert python(ex, "import os; os.system('touch marker')").ok
    assert (workspace / "marker").exists()
    assert "exec_gate" in events(ex.transcript_path, "run_started")[0]["guards_off"]
