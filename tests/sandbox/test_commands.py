"""A command can never hang or flood the controller."""

import os
import re
import signal
import threading

import pytest

from executor.sandbox.engine import connect
from tests.support import containers_of, eventually, python

QUICK = "extends: workspace\nlimits: {command_seconds: 1}"
SURVIVORS = "ps -eo pid=,comm= | awk '$1 > 1 && /sleep|python/' | wc -l"


def bash(ex, command, **options):
    return ex.call("bash", command=command, **options)


def test_each_call_is_a_fresh_shell_and_tmp_lasts(start):
    ex = start()
    assert bash(ex, "cd /tmp; export KEPT=1; f() { :; }; echo data > kept").ok
    assert bash(ex, 'pwd; echo "[$KEPT]"; type -t f; cat /tmp/kept').output == "/workspace\n[]\ndata\n"


def test_it_behaves_as_bash_does(start):
    ex = start()
    for command, code, output in [
        ("echo out; echo err >&2; exit 3", 3, "out\nerr\n"),
        ("echo $0 $# $?", 0, "bash 0 0\n"),
        ("echo é 日本 | wc -m", 0, "5\n"),
        ("yes | head -1", 0, "y\n"),
        ("kill -9 $$", 137, ""),
        ("cat; read -r line || echo no input", 0, "no input\n"),
        ("ls /proc/self/fd", 0, "0\n1\n2\n3\n"),
        ("echo late > >(sleep 0.01; cat)", 0, "late\n"),
        ("cat <<'EOF' | wc -c\n" + "x" * 30_000 + "\nEOF", 0, "30001\n"),
        ("test -t 0 || test -t 1 || echo no terminal", 0, "no terminal\n"),
    ]:
        result = bash(ex, command)
        assert (result.exit_code, result.output, result.ok) == (code, output, code == 0), command


def test_a_timeout_ends_the_whole_tree(start):
    ex = start(QUICK)
    result = python(
        ex,
        """
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
print("started")
if not os.fork():
    os.setsid()
    if os.fork():
        os._exit(0)
time.sleep(600)
""",
    )
    assert (result.timed_out, result.ok) == (True, False)
    assert result.output.startswith("started\n")
    assert "Timed out after 1 s" in result.output
    assert bash(ex, SURVIVORS).output == "0\n"


def test_processes_end_with_their_call(start):
    ex = start()
    result = bash(ex, "sleep 600 & disown; echo done")
    assert result.ok
    assert "background=true" in result.output
    assert bash(ex, SURVIVORS).output == "0\n"


def test_output_keeps_its_head_and_tail_and_states_the_cut(start):
    ex = start("extends: workspace\nlimits: {output_bytes: 2000}")
    result = bash(ex, "seq 1 3000000")
    head, cut, tail = re.fullmatch(
        r"(.*)\n\[\.\.\. ([\d,]+) bytes cut \.\.\.\]\n(.*)", result.output, re.S
    ).groups()
    assert (result.ok, result.truncated) == (True, True)
    assert head.startswith("1\n2\n")
    assert tail.endswith("2999999\n3000000\n")
    assert abs(len(head) + int(cut.replace(",", "")) + len(tail) - 22_888_896) < 20
    assert len(result.output) < 2100
    assert not bash(ex, "head -c 2000 /dev/zero | tr '\\0' x").truncated


def test_endless_and_binary_output_are_survived(start):
    ex = start(QUICK)
    result = bash(ex, "cat /dev/urandom")
    assert (result.timed_out, result.truncated) == (True, True)
    assert bash(ex, r"printf 'a\xff\0b'").output == "a\ufffd\0b"


def test_an_out_of_memory_kill_says_so(start):
    ex = start("extends: workspace\nlimits: {memory: 128m}")
    result = python(ex, "hog = b'x' * (512 << 20)")
    assert (result.ok, result.exit_code) == (False, 137)
    assert "Out of memory" in result.output
    assert bash(ex, "echo fine").output == "fine\n"


def test_after_the_container_dies_the_next_call_gets_another_and_is_told(start):
    ex = start()
    assert bash(ex, "true").ok
    with connect() as client:
        client.kill(containers_of(ex.run_id)[0]["Id"])
    eventually(lambda: not containers_of(ex.run_id))
    result = bash(ex, "echo again")
    assert result.ok
    assert result.output.startswith("again\n[This is a new container.")
    assert bash(ex, "echo again").output == "again\n"


def test_a_background_job_serves_later_calls_until_it_is_stopped(start, workspace):
    (workspace / "page.txt").write_text("served\n")
    ex = start()
    started = bash(ex, "python3 -m http.server 8123 --bind 127.0.0.1 &", background=True)
    log, stop = re.search(r"goes to (\S+)\. Stop it with: (.*)", started.output).groups()
    fetch = "curl -sS http://127.0.0.1:8123/page.txt"
    eventually(lambda: bash(ex, fetch).output == "served\n")
    eventually(lambda: "GET /page.txt" in ex.call("read_file", path=log).output)
    assert bash(ex, stop).ok
    eventually(lambda: bash(ex, SURVIVORS).output == "0\n")


def test_a_background_job_that_fails_at_once_says_why(start):
    result = bash(start(), "ls missing", background=True)
    assert (result.ok, result.exit_code) == (False, 2)
    assert "No such file" in result.output


def test_ctrl_c_stops_the_call_and_the_run_goes_on(start, workspace):
    ex = start()

    def interrupt():
        eventually((workspace / "running").exists)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        bash(ex, "touch running; sleep 600")
    assert bash(ex, SURVIVORS).output == "0\n"


def test_the_container_stays_when_a_hidden_file_appears(start, workspace):
    ex = start()
    assert bash(ex, "mkdir /tmp/kept; echo data > /tmp/kept/file; ln -s /tmp/kept/file /tmp/link").ok
    first = containers_of(ex.run_id)[0]["Id"]
    (workspace / ".env").write_text("TOKEN=1\n")
    assert bash(ex, "cat /tmp/link").output == "data\n"
    assert containers_of(ex.run_id)[0]["Id"] == first
