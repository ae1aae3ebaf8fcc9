import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor.transcript import writer
from executor.transcript.events import Header
from executor.transcript.gaps import find_gaps
from executor.transcript.ledger import Head
from executor.transcript.writer import Transcript
from tests.review.builders import call
from tests.support import events
from tests.transcript.samples import EVERY_EVENT, write_run


@pytest.fixture
def handed_over(state_dir, tmp_path, cli):
    """Five runs, with the signer's key and head beside them."""
    (tmp_path / "runs").mkdir()
    paths = [write_run(state_dir, [call("ls")]) for _ in range(5)]
    (tmp_path / "head").write_text("\ufeff" + cli("verify", "--print-head").output.replace("\n", "\r\n"))
    return [path.rename(tmp_path / "runs" / path.name) for path in paths]


@pytest.mark.parametrize("removed", [[0], [2], [1, 2], [1, 3]])
def test_a_missing_run_shows(cli, handed_over, removed):
    folder = handed_over[0].parent
    assert cli("verify", folder, "--complete").exit_code == 0
    for index in removed:
        handed_over[index].unlink()
    plain = cli("verify", folder)
    assert (
        plain.exit_code == 0
        and f"{len(removed)} run" in plain.output
        and handed_over[removed[-1]].stem in plain.output
    )
    assert cli("verify", folder, "--complete").exit_code == 1
    assert json.loads(cli("verify", folder, "--complete", "--json").stdout)[-1]["state"] == "missing"
    assert "missing" in cli("review", folder).output


def test_a_head_shows_a_lost_tail_and_bounds_the_next_batch(cli, handed_over, tmp_path, state_dir):
    head, folder = tmp_path / "head", handed_over[0].parent
    assert cli("verify", folder, "--complete", "--head", head).exit_code == 0
    handed_over[-1].unlink()
    assert (
        "missing at the end" in (lost := cli("verify", folder, "--head", head)).output and lost.exit_code == 1
    )
    later = write_run(state_dir, [])
    assert cli("verify", "--complete").exit_code == 1
    assert cli("verify", "--complete", "--after", head).exit_code == 0
    write_run(state_dir, []).unlink()
    assert later.exists() and cli("verify", "--complete", "--after", head).exit_code == 1
    head.write_text(head.read_text().replace('"number":5', '"number":4'))
    assert "altered" in cli("verify", folder, "--head", head).output


def test_runs_that_overlap_or_are_killed_keep_the_order(cli, state_dir):
    program = "import os, sys, pathlib; from executor.transcript.writer import Transcript as T; "
    program += (
        "t = T(pathlib.Path(sys.argv[1])); t.close() if int(sys.argv[2]) % 3 else os.kill(os.getpid(), 9)"
    )
    with ThreadPoolExecutor(9) as pool:
        list(
            pool.map(
                lambda number: subprocess.run([sys.executable, "-c", program, state_dir, str(number)]),
                range(9),
            )
        )
    headers = sorted(
        (events(path)[0] for path in (state_dir / "runs").iterdir()), key=lambda each: each["number"]
    )
    assert [each["previous"] for each in headers] == [None, *(each["run_id"] for each in headers[:-1])]
    assert "gap" not in (output := cli("verify", "--complete").output) and "3 unsealed" in output


@given(st.sets(st.integers(1, 12)))
def test_just_the_absent_runs_are_counted(present):
    headers = [
        Header(2, f"r{number}", "key", number, f"r{number - 1}" if number > 1 else None) for number in present
    ]
    gaps = find_gaps(headers, {}, [Head(12, "r12", None, key="key")])
    assert sum(gap.missing for gap in gaps) == 12 - len(present)


def test_another_run_cannot_stand_in_for_a_missing_one():
    headers = [Header(2, "a", "key", 1), Header(2, "x", "key", 2, "a"), Header(2, "c", "key", 3, "b")]
    assert "follows b" in find_gaps(headers, {})[0].detail


def test_what_precedes_an_outside_effect_is_on_the_disk_first(state_dir, monkeypatch):
    transcript, synced = Transcript(state_dir), []
    monkeypatch.setattr(writer, "sync", lambda descriptor: synced.append(os.fstat(descriptor)))
    durable = []
    for event in EVERY_EVENT:
        transcript.record(event)
        now = transcript.path.stat()
        if any((each.st_ino, each.st_size) == (now.st_ino, now.st_size) for each in synced):
            durable.append(event.__struct_config__.tag)
    assert durable == ["connection", "plan"]
    assert transcript.path.parent.stat().st_ino in [each.st_ino for each in synced]
