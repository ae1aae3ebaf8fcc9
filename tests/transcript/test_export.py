import json

import pytest

from executor.errors import TranscriptError
from executor.transcript import events as e
from executor.transcript import lines
from executor.transcript.export import export
from executor.transcript.reader import read_events
from tests.transcript.samples import EVERY_EVENT, write_run


@pytest.mark.parametrize("keep_commands", [False, True])
def test_an_export_holds_no_private_text_and_still_verifies(tmp_path, sealed, check, keep_commands):
    data = b"".join(export(sealed, keep_commands))
    assert b"CONTENT" not in data
    assert (b"COMMAND" in data) == keep_commands
    found = check(data)
    assert (found.state, found.withheld) == (
        "intact",
        ("content",) if keep_commands else ("content", "command"),
    )
    assert "Redacted" in str(found)
    assert [type(event) for event in read_events(tmp_path / "copy.jsonl")] == list(map(type, EVERY_EVENT))


def test_an_export_of_an_export_only_takes_more_away(tmp_path, sealed):
    once = tmp_path / "once.jsonl"
    once.write_bytes(b"".join(export(sealed, keep_commands=True)))
    assert list(export(once)) == list(export(sealed))
    once.write_bytes(b"".join(export(sealed)))
    assert list(export(once, keep_commands=True)) == list(export(sealed))


def test_equal_values_get_different_digests(tmp_path):
    _, first, second, _ = map(json.loads, export(write_run(tmp_path, [e.Message("user", "1234")] * 2)))
    assert first["redacted"] != second["redacted"]
    assert "salt" not in first


def test_one_event_cannot_be_quietly_redacted(sealed, check):
    rows = sealed.read_bytes().splitlines(True)
    for index in (index for index, row in enumerate(rows) if b'"salt"' in row):
        hidden = lines.redact(rows[index], (b"content", b"command"))
        found = check(b"".join([*rows[:index], hidden, *rows[index + 1 :]]))
        assert (found.state, found.bad_event) == ("altered", index + 1)


def test_an_export_cannot_show_some_events_and_hide_others(sealed, check):
    rows = list(export(sealed))
    rows[3] = sealed.read_bytes().splitlines(True)[3]
    assert check(b"".join(rows)).bad_event == 4


def test_a_nested_key_called_salt_does_not_move_the_cut(tmp_path):
    settings = {"a": 1, "salt": "content:x", "redacted": "y"}
    path = write_run(tmp_path, [e.ContainerStarted("shell", "", "", "", settings)])
    assert json.loads(list(export(path))[1])["settings"] == settings


def test_an_altered_file_is_not_exported(sealed):
    sealed.write_bytes(sealed.read_bytes().replace(b',"salt":', b', "salt":'))
    with pytest.raises(TranscriptError, match="altered"):
        export(sealed)
