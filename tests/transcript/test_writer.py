import json
import os
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec import structs

from executor.errors import TranscriptError
from executor.sandbox.engine import connect
from executor.sandbox.image import ensure_image
from executor.transcript import events as e
from executor.transcript import lines
from executor.transcript.keys import SigningKey, trusted_keys
from executor.transcript.reader import read_events, verify
from executor.transcript.store import is_running
from executor.transcript.writer import Transcript
from tests.transcript.samples import EVERY_EVENT, write_run


def jq(path, *arguments):
    """The sandbox image's, since the host may have none."""
    command = ["docker", "run", "--rm", "-i", "--network=none", ensure_image(connect()).tag, "jq", *arguments]
    return subprocess.check_output(command, input=path.read_bytes())


def call(**arguments):
    return e.CallRequested(1, "bash", arguments, "allow", "", None, None)


def python(program, *arguments):
    imports = "import sys, pathlib\nfrom executor.transcript import events as e, writer\n"
    opening = (
        "transcript = writer.Transcript(pathlib.Path(sys.argv[1]))\nprint(transcript.path, flush=True)\n"
    )
    command = [sys.executable, "-c", imports + opening + textwrap.dedent(program), *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_every_event_comes_back_numbered_by_its_line(sealed):
    read = list(read_events(sealed))
    assert [structs.replace(event, seq=0, time=e.NO_TIME) for event in read] == EVERY_EVENT
    assert [json.loads(line)["seq"] for line in sealed.read_bytes().splitlines()][1:-1] == [
        event.seq for event in read
    ]


def test_the_samples_cover_every_event_type():
    assert {type(event) for event in EVERY_EVENT} | {e.Header, e.Seal} == set(e.AnyEvent.__args__)


def test_jq_sees_the_fields(sealed):
    found = jq(sealed, "-r", 'select(.tool == "bash") | .arguments.command // empty')
    assert found == b"make COMMAND\n"


def test_transcript_and_key_are_private_whatever_the_umask(tmp_path):
    before = os.umask(0)
    try:
        write_run(tmp_path / "new", [])
    finally:
        os.umask(before)
    made = [tmp_path / "new", *(tmp_path / "new").rglob("*")]
    assert sorted(path.stat().st_mode & 0o777 for path in made) == [0o600, 0o600, 0o600, 0o700, 0o700, 0o700]


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        (float("nan"), "nan"),
        (float("-inf"), "-inf"),
        pytest.param(1 << 20000, hex(1 << 20000), id="huge"),
        ({1: (True, None)}, {"1": [True, None]}),
        (b"\xff", "b'\\xff'"),
        ("a\udc80\n\u2028", "a\\udc80\n\u2028"),
        ({"a": 1, "salt": "content:x", "hash": "y"}, {"a": 1, "salt": "content:x", "hash": "y"}),
    ],
)
def test_odd_values_are_kept_in_a_readable_form(tmp_path, value, stored):
    (event,) = read_events(write_run(tmp_path, [call(value=value)]))
    assert event.arguments == {"value": stored}


def test_deep_nesting_is_cut_where_jq_still_reads_it(tmp_path):
    deep = []
    for _ in range(5000):
        deep = [deep]
    path = write_run(
        tmp_path, [call(deep=deep), e.Message("assistant", "", "", [e.ToolCall("x", {"a": deep})])]
    )
    assert jq(path, "-c", ".").count(b"nested too deeply") == 2


def test_a_file_name_that_is_not_unicode_is_spelled_out(tmp_path):
    (event,) = read_events(write_run(tmp_path, [e.FileChanged(1, "caf\udce9", "created")]))
    assert event.path == "caf\\udce9"


def test_threads_share_one_chain(tmp_path):
    transcript = Transcript(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(transcript.record, [call(n=n) for n in range(2000)]))
    transcript.close()
    assert sorted(event.arguments["n"] for event in read_events(transcript.path)) == list(range(2000))


def test_first_runs_at_once_agree_on_one_key(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: SigningKey(tmp_path).public(), range(8)))) == 1


def test_an_oversized_event_is_refused_and_the_run_goes_on(tmp_path):
    transcript = Transcript(tmp_path)
    with pytest.raises(TranscriptError, match="32 MiB"):
        transcript.record(call(command="x" * lines.MAX_LINE_BYTES))
    transcript.record(call())
    transcript.close()
    assert verify(transcript.path, trusted_keys(tmp_path)).state == "intact"


def test_the_writer_stops_before_a_file_grows_unreadable(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_FILE_BYTES", 5000)
    transcript = Transcript(tmp_path)
    with pytest.raises(TranscriptError, match="is full"):
        for _ in range(100):
            transcript.record(call())
    transcript.close()
    assert verify(transcript.path, {}).state == "unsealed"


def test_closing_twice_seals_once_and_nothing_follows(tmp_path):
    transcript = Transcript(tmp_path)
    assert is_running(transcript.path)
    transcript.close()
    transcript.close()
    with pytest.raises(TranscriptError, match="closed"):
        transcript.record(call())
    assert not is_running(transcript.path)
    assert verify(transcript.path, trusted_keys(tmp_path)).state == "intact"


def test_a_partial_write_raises_and_leaves_whole_lines_with_no_seal(tmp_path):
    with python(
        """
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
        for text in ("fits", "x" * 5000, "would fit"):
            try:
                transcript.record(e.Message("user", text))
            except writer.TranscriptError as error:
                print(error)
        transcript.close()
        """,
        tmp_path,
    ) as process:
        _, *errors = process.stdout.read().splitlines()
    (path,) = (tmp_path / "runs").iterdir()
    assert ["Cannot write the transcript" in error for error in errors] == [True, True]
    assert path.read_bytes().endswith(b"}\n")
    assert [event.content for event in read_events(path)] == ["fits"]
    assert verify(path, {}).state == "unsealed"


def test_a_killed_run_is_readable_and_unsealed(tmp_path):
    with python(
        """
        transcript.record(e.Message("user", "first"))
        print(flush=True)
        while True:
            transcript.record(e.Message("user", "x" * 3000))
        """,
        tmp_path,
    ) as process:
        process.stdout.readline()
        process.stdout.readline()
        process.send_signal(signal.SIGKILL)
    (path,) = (tmp_path / "runs").iterdir()
    assert next(read_events(path)).content == "first"
    assert verify(path, {}).state == "unsealed"
    assert not is_running(path)


def test_a_damaged_key_stops_the_run_before_it_starts(tmp_path):
    SigningKey(tmp_path)
    (tmp_path / "keys" / "signing.key").write_text("oops")
    with pytest.raises(TranscriptError, match="damaged"):
        Transcript(tmp_path)


def test_an_unusable_state_folder_is_explained(tmp_path):
    (tmp_path / "runs").write_text("a file")
    with pytest.raises(TranscriptError, match="EXECUTOR_STATE_DIR"):
        Transcript(tmp_path)
