import os

import pytest

from executor.errors import TranscriptError
from executor.transcript.store import find_runs
from tests.transcript.samples import write_run


def test_last_is_the_last_to_start_whatever_the_file_times(tmp_path):
    runs = [write_run(tmp_path, []) for _ in range(5)]
    os.utime(runs[-1], (0, 0))
    (tmp_path / "runs" / "junk.jsonl").write_text("junk\n")
    assert find_runs(tmp_path, "last") == runs[-1:]


def test_a_run_is_found_by_id_prefix_file_and_folder(tmp_path):
    path = write_run(tmp_path, [])
    for reference in (path.stem, path.stem[:4], str(path), str(tmp_path)):
        assert find_runs(tmp_path, reference) == [path]


def test_a_file_in_the_working_folder_cannot_pass_for_a_run(tmp_path, monkeypatch):
    path = write_run(tmp_path, [])
    monkeypatch.chdir(tmp_path)
    for name in ("last", path.stem):
        (tmp_path / name).touch()
        assert find_runs(tmp_path, name) == [path]


def test_an_ambiguous_prefix_lists_its_runs(tmp_path):
    for name in ("ab1", "ab2"):
        write_run(tmp_path, []).rename(tmp_path / "runs" / f"{name}.jsonl")
    with pytest.raises(TranscriptError, match="ab1, ab2"):
        find_runs(tmp_path, "ab")


@pytest.mark.parametrize("reference", ["", "*", "nothing", "x" * 5000, "a\0b"], ids=len)
def test_an_unknown_reference_points_to_runs(tmp_path, reference):
    write_run(tmp_path, [])
    with pytest.raises(TranscriptError, match="executor runs"):
        find_runs(tmp_path, reference)


def test_local_only_takes_no_path(tmp_path):
    with pytest.raises(TranscriptError, match="on this machine"):
        find_runs(tmp_path, str(write_run(tmp_path, [])), local_only=True)


def test_no_runs_yet(tmp_path):
    with pytest.raises(TranscriptError, match="No run is recorded"):
        find_runs(tmp_path, "last")
    with pytest.raises(TranscriptError, match="holds no transcript"):
        find_runs(tmp_path, str(tmp_path))
