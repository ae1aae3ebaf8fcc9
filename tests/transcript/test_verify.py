import itertools
import os

import pytest

from executor.errors import TranscriptError
from executor.transcript import events as e
from executor.transcript import lines
from executor.transcript.export import export
from executor.transcript.keys import SigningKey, trusted_keys
from executor.transcript.reader import Reading, read_events, verify
from tests.transcript.samples import EVERY_EVENT, write_run


@pytest.fixture(params=["original", "export"])
def rows(request, sealed):
    return sealed.read_bytes().splitlines(True) if request.param == "original" else list(export(sealed))


def test_an_untouched_file_is_intact(rows, check):
    assert check(b"".join(rows)).state == "intact"


def test_a_change_to_any_byte_is_caught_at_its_line(rows, check):
    data = b"".join(rows)
    version = data.index(b'"version":') + len(b'"version":')  # A later one is unreadable.
    for position in set(range(len(data) - 1)) - {version}:
        found = check(data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :])
        assert (found.state, found.bad_event) == ("altered", data.count(b"\n", 0, position) + 1), position


def test_a_deleted_event_is_caught(rows, check):
    for index in range(len(rows) - 1):
        found = check(b"".join(rows[:index] + rows[index + 1 :]))
        assert (found.state, found.bad_event) == ("altered", index + 1)


@pytest.mark.parametrize("extra", [None, b"\n", b"{}\n"])
def test_an_inserted_line_is_caught(rows, check, extra):
    for index in range(1, len(rows) + 1):
        found = check(b"".join([*rows[:index], extra or rows[index - 1], *rows[index:]]))
        assert (found.state, found.bad_event) == ("altered", index + 1)


def test_any_two_lines_swapped_are_caught(rows, check):
    for first, second in itertools.combinations(range(len(rows)), 2):
        swapped = list(rows)
        swapped[first], swapped[second] = rows[second], rows[first]
        found = check(b"".join(swapped))
        assert (found.state, found.bad_event) == ("altered", first + 1)


def test_a_splice_of_two_runs_by_one_signer_is_caught(tmp_path, sealed, check):
    ours = sealed.read_bytes().splitlines(True)
    theirs = write_run(tmp_path / "signer", EVERY_EVENT).read_bytes().splitlines(True)
    for index in range(1, len(ours) + 1):
        found = check(b"".join(ours[:index] + (theirs[index:] or theirs)))
        assert (found.state, found.bad_event) == ("altered", index + 1)


def test_a_file_cut_anywhere_is_unsealed(rows, check):
    data = b"".join(rows)
    assert {check(data[:size]).state for size in [*range(0, len(data), 7), len(data) - 1]} == {"unsealed"}


def test_bytes_after_the_seal_are_caught(rows, check):
    assert check(b"".join(rows) + b" ").state == "altered"


def test_a_rebuilt_chain_does_not_fit_the_old_signature(tmp_path, sealed, check):
    forged = write_run(tmp_path / "forger", EVERY_EVENT[:3]).read_bytes().splitlines(True)[:-1]
    _, signature = lines.split_signature(sealed.read_bytes().splitlines(True)[-1])
    seal = b'{"type":"seal","seq":5,"key":"%b"}' % SigningKey(tmp_path / "signer").public().encode()
    line, _ = lines.build(forged[-1][-67:-3], seal, None, "content")
    found = check(b"".join(forged) + lines.add_signature(line, signature))
    assert (found.state, found.bad_event, found.signer) == ("altered", 5, None)
    assert "false seal" in found.detail


def test_another_machines_key_is_unknown_until_it_is_trusted(tmp_path, sealed):
    key = SigningKey(tmp_path / "signer").public()
    found = verify(sealed, trusted_keys(tmp_path / "reviewer"))
    assert (found.state, found.signer) == ("unknown signer", key)
    (tmp_path / "team.pub").write_text(f"\ufeff# Our team\r\n\r\n{key.upper()} Büro 2\r\n")
    for source in (tmp_path / "team.pub", tmp_path):
        assert "Signed by Büro 2" in verify(sealed, trusted_keys(tmp_path / "reviewer", [source])).detail
    assert not (tmp_path / "reviewer").exists()


def test_a_bad_trusted_key_is_named(tmp_path):
    (tmp_path / "keys.txt").write_text("\nssh-ed25519 AAAA\n")
    with pytest.raises(TranscriptError, match=r"keys\.txt:2 is not a public key"):
        trusted_keys(tmp_path, [tmp_path / "keys.txt"])


def test_an_altered_file_can_be_read_but_not_acted_on(sealed):
    sealed.write_bytes(b"\xef\xbb\xbf" + sealed.read_bytes().replace(b"\n", b"\r\n"))
    assert len(list(Reading(sealed))) == len(EVERY_EVENT)
    with pytest.raises(TranscriptError, match=r"altered\. Event 1"):
        list(read_events(sealed))


def test_a_newer_version_asks_for_an_upgrade(sealed, check):
    found = check(sealed.read_bytes().replace(b'"version":2', b'"version":3', 1))
    assert (found.state, "Upgrade" in found.detail) == ("unreadable", True)


@pytest.mark.parametrize(
    "junk", [b"hello", b"hello\n", b'{"a":1}\n', b"\n" * 10**6, b"[" * 10**6 + b"\n"], ids=len
)
def test_junk_is_not_a_transcript(check, junk):
    found = check(junk)
    assert (found.state, "not a transcript" in found.detail) == ("unreadable", True)


def test_a_signed_line_that_is_no_event_is_not_passed_over(tmp_path):
    path = write_run(tmp_path, [e.TaskEnded("completed", "", "not a number")])
    assert verify(path, trusted_keys(tmp_path)).detail.startswith("Line 2 is not an event")


@pytest.mark.parametrize(("size", "message"), [(40 << 20, "line longer"), (2 << 30, "larger than")])
def test_oversized_input_is_refused(tmp_path, size, message):
    with open(tmp_path / "big.jsonl", "wb") as file:
        file.truncate(size)
    found = verify(tmp_path / "big.jsonl", {})
    assert (found.state, message in found.detail) == ("unreadable", True)


def test_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe.jsonl")
    assert verify(tmp_path / "pipe.jsonl", {}).state == "unreadable"
