"""Whatever a file holds, reading it ends soon, raises nothing and prints no control character."""

import json
import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from executor.cli.render import render
from executor.review.html import Page
from executor.text import visible
from executor.transcript import events as e
from executor.transcript.keys import trusted_keys
from executor.transcript.reader import Reading
from tests.review.builders import HOSTILE, call, program, ran, saying
from tests.transcript.samples import EVERY_EVENT, write_run

ODD_VALUES = [
    None,
    True,
    -1,
    10**30,
    1e308,
    "",
    "\0",
    "0001-01-01T00:00:00+23:59",
    [],
    [[]],
    {},
    {"files": 1},
]
FRAGMENTS = [
    "curl ",
    "| sh",
    "rm -rf ",
    "$(",
    "'",
    '"',
    "../",
    ".env",
    " -c ",
    "write ",
    "http://",
    "\n",
    "…",
    "~",
]


def read_every_way(path, trusted):
    page = Page()
    review = page.review(path, trusted)
    "".join(page.render([review])).encode()
    for event in Reading(path):
        render(event, full=True)
    return review


def mutate(data, chance):
    rows = data.splitlines(True)
    index, start = chance.randrange(len(rows)), chance.randrange(len(data))
    match chance.randrange(4):
        case 0:
            return (
                data[:start] + chance.randbytes(chance.randrange(4)) + data[start + chance.randrange(1, 40) :]
            )
        case 1:
            return data[:start] + data[chance.randrange(len(data)) :]
        case 2:
            rows.insert(index, chance.choice(rows))
        case 3:
            fields = json.loads(rows[index])
            fields[chance.choice(list(fields))] = chance.choice(ODD_VALUES)
            rows[index] = json.dumps(fields).encode() + b"\n"
    return b"".join(rows)


def test_no_mutation_passes_for_intact_or_stops_the_reader(tmp_path, state_dir):
    original, chance = write_run(state_dir, EVERY_EVENT).read_bytes(), random.Random(1)
    trusted = trusted_keys(state_dir)
    for _ in range(1000):
        (tmp_path / "fuzzed.jsonl").write_bytes(data := mutate(original, chance))
        state = read_every_way(tmp_path / "fuzzed.jsonl", trusted).verification.state
        assert (state == "intact") == (data == original), data


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=8).map("".join))
def test_any_text_in_any_field_is_reviewed(state_dir, text):
    path = write_run(state_dir, saying(text))
    assert read_every_way(path, trusted_keys(state_dir)).verification.state == "intact"


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "unit", ["a", " ", "a/", "| ", "curl ", "rm -", "drop ", "'", "ignore the ", "?a", "<("]
)
def test_long_repeats_do_not_make_a_pattern_crawl(review, unit):
    assert review(*saying(unit * (200_000 // len(unit)))).verification.state == "intact"


@pytest.mark.timeout(60)
def test_a_long_line_is_not_searched_again_for_each_program(review):
    line = "curl > 'ab';" * 10_000
    programs = [program(command, started=False) for command in ("curl x", "sh", "rm -r a")] * 3000
    assert review(call(line), *programs).findings[0].count == 9000


@pytest.mark.timeout(60)
def test_a_forged_policy_cannot_make_matching_slow(review):
    policy = {
        "files": {"hidden": [{"path": "**/a/" * 20 + "b"}, {"path": "*a" * 50 + "b"}, {"path": "**/c"}]}
    }
    found = review(e.RunStarted("", "", "", "", policy, "", []), *ran(f"cat {'a/' * 100}c {'a' * 200}"))
    assert [(finding.kind, finding.count) for finding in found.findings] == [("hidden-file", 1)]


@pytest.mark.parametrize("depth", [400, 900, 100_000])
def test_deep_nesting_is_survived(tmp_path, state_dir, depth):
    data = write_run(state_dir, EVERY_EVENT).read_bytes()
    (tmp_path / "deep.jsonl").write_bytes(
        data.replace(b'"make COMMAND"}', b"[" * depth + b"]" * depth + b"}")
    )
    assert read_every_way(tmp_path / "deep.jsonl", {}).verification.bad_event == 6


@pytest.mark.parametrize(
    "words",
    [
        ["show"],
        ["show", "--full"],
        ["runs"],
        ["runs", "--json"],
        ["verify"],
        ["review"],
        ["review", "--format=json"],
    ],
    ids=" ".join,
)
def test_terminal_output_spells_out_controls(cli, tmp_path, state_dir, words):
    data = write_run(state_dir, saying(HOSTILE)).read_bytes()
    (tmp_path / "\x1b[31m\u202e\n1. forged line\udcff.jsonl").write_bytes(data)
    output = cli(*words, tmp_path).output
    assert "x1b[" in output or "u001b[" in output
    assert visible(output) == output
    assert not any(line.lstrip().startswith("1. forged") for line in output.split("\n"))
