import socket
import subprocess
import urllib.request
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor.sandbox.live import LiveOutput
from executor.secrets import Masker
from tests.support import EXECUTOR, eventually


def test_exec_streams_all_of_its_output(workspace):
    script = "echo first; until [ -e /tmp/never ]; do sleep 0.05; done"
    with subprocess.Popen([EXECUTOR, "exec", script], cwd=workspace, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"first\n" and process.poll() is None
        process.terminate()
    done = subprocess.run(
        [EXECUTOR, "exec", r"seq 1000000; printf '\xff'"], cwd=workspace, capture_output=True
    )
    assert done.stdout == "".join(f"{number}\n" for number in range(1, 1000001)).encode() + b"\xff"
    head = subprocess.run(f"{EXECUTOR} exec yes | head -1", shell=True, cwd=workspace, capture_output=True)
    assert (head.stdout, head.stderr) == (b"y\n", b"")


@given(
    st.lists(
        st.sampled_from(["plain\n", "é", "two words-1234", "x" * 3000, "\n", "first-line\nsecond-line"]),
        max_size=12,
    ),
    st.integers(4001, 9000),
)
def test_streamed_output_is_masked_as_the_whole_is(pieces, size):
    masker, shown, data = Masker(), [], "".join(pieces).encode()
    masker.add("two words-1234")
    masker.add("first-line\nsecond-line")
    live = LiveOutput(masker, shown.append)
    for start in range(0, len(data), size):
        live.write(data[start : start + size])
    live.close()
    assert "".join(shown) == masker.mask(data.decode())


@pytest.mark.parametrize(("cap", "ok"), [(", max_command_seconds: 30", True), ("", False)])
def test_a_call_may_take_longer_up_to_the_cap(start, cap, ok):
    ex = start(f"extends: workspace\nlimits: {{command_seconds: 0.2{cap}}}")
    assert ex.call("bash", command="sleep 0.6").timed_out
    assert ex.call("bash", command="sleep 0.6", timeout=900).ok == ok


def test_a_server_is_seen_on_the_hosts_loopback_and_gets_the_users_saves(start, workspace):
    def page():
        with (
            suppress(OSError),
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                f"http://127.0.0.1:{port}/a"
            ) as reply,
        ):
            return reply.read()

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (workspace / "a").write_text("one")
    text = f"extends: workspace\nenvironment: {{ports: [{port}]}}"
    ex = start(text)
    assert page() is None and ex._sandboxes.ports._listeners[0].getsockname()[0] == "127.0.0.1"
    assert ex.call("bash", command=f"python3 -m http.server -b 127.0.0.1 {port}", background=True).ok
    assert eventually(page) == b"one"
    (workspace / "a").write_text("two")
    eventually(lambda: page() == b"two")
    assert "is not published" in "".join(start(text).warnings)
