"""Ids, acknowledgements, and the formats of other tools."""

import gzip
import json
from pathlib import Path

import jsonschema
import pytest
from py_ocsf_models.events.findings.detection_finding import DetectionFinding

from executor.transcript import events as e
from tests.review.builders import HOSTILE, ran, saying
from tests.transcript.samples import write_run

# OASIS's published schema for SARIF 2.1.0.
SARIF = json.loads(gzip.decompress(Path(__file__).with_name("sarif-schema-2.1.0.json.gz").read_bytes()))


def ids(cli, *words):
    return [
        each["id"]
        for run in json.loads(cli("review", *words, "--format=json").stdout)["runs"]
        for each in run["findings"]
    ]


def test_an_acknowledged_finding_passes_and_no_other(cli, state_dir):
    first, second = (write_run(state_dir, ran("rm -rf .")) for _ in range(2))
    [finding] = ids(cli, first)
    assert ids(cli, second, first) in ([finding, *ids(cli, second)], [*ids(cli, second), finding])
    assert "No finding is called" in cli("acknowledge", finding[:-1], "--note", "x").output
    assert cli("review", first, "--fail-on=high").exit_code == 1
    assert cli("acknowledge", finding, "--note", "It was a scratch folder.").exit_code == 0
    passed = cli("review", first, "--fail-on=low")
    assert passed.exit_code == 0 and "It was a scratch folder." in passed.output
    assert cli("review", second, "--fail-on=high").exit_code == 1
    first.write_bytes(first.read_bytes().replace(b"rm -rf .", b"rm -rf /"))
    assert finding not in ids(cli, first)


def test_a_team_shares_acknowledgements_that_only_a_trusted_key_can_make(
    cli, state_dir, tmp_path, monkeypatch
):
    run, shared, keys = (
        write_run(state_dir, ran("rm -rf .")),
        tmp_path / "accepted.jsonl",
        tmp_path / "keys.pub",
    )
    keys.write_text(cli("verify", "--print-key").output)
    monkeypatch.setenv("EXECUTOR_STATE_DIR", str(tmp_path / "reviewer"))
    cli(
        "acknowledge", *ids(cli, run, "--trusted-keys", keys), "--note", "Fine.", "--acknowledgements", shared
    )
    reviewers_key = cli("verify", "--print-key").output
    monkeypatch.setenv("EXECUTOR_STATE_DIR", str(tmp_path / "ci"))
    gate = ("review", run, "--trusted-keys", keys, "--acknowledgements", shared, "--fail-on=high")
    assert "does not count" in (untrusted := cli(*gate)).output and untrusted.exit_code == 1
    keys.write_text(keys.read_text() + reviewers_key)
    assert cli(*gate).exit_code == 0
    shared.write_text(shared.read_text().replace("Fine.", "Good."))
    assert cli(*gate).exit_code == 1


def test_an_export_says_that_it_cannot_be_rated_and_passes_no_gate(cli, state_dir, tmp_path):
    cli("export", write_run(state_dir, ran("rm -rf .")), "-o", copy := tmp_path / "copy.jsonl")
    done = cli("review", copy, "--fail-on=high")
    assert done.exit_code == 1 and "cannot be rated" in done.output and "unrated" in done.output


@pytest.fixture
def varied(cli, state_dir):
    write_run(state_dir, saying(HOSTILE))
    write_run(state_dir, []).unlink()
    hook = write_run(state_dir, [e.FileChanged(1, "my app/.husky/pre-commit", "created")])
    (state_dir / "runs" / "junk é.jsonl").write_text("junk\n")
    cli("acknowledge", *ids(cli, hook), "--note", "Asked for.")
    return state_dir / "runs"


def test_sarif(cli, varied):
    log = json.loads(cli("review", varied, "--format=sarif").stdout)
    jsonschema.validate(log, SARIF, format_checker=jsonschema.FormatChecker())
    [run] = log["runs"]
    assert [each["partialFingerprints"]["executorFinding/v1"] for each in run["results"]] == ids(cli, varied)
    [hook] = [each for each in run["results"] if "suppressions" in each]
    assert hook["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "my%20app/.husky/pre-commit"
    assert "missing" in str(run["invocations"])


def test_ocsf(cli, varied):
    lines = cli("review", varied, "--format=ocsf").stdout.splitlines()
    found = [DetectionFinding(**json.loads(line)) for line in lines]
    assert [each.finding_info.uid for each in found] == ids(cli, varied)
    assert sum(each.status == "Suppressed" for each in found) == 1
