"""Findings on runs that the product makes, in real containers."""

import pytest

from executor.review.runs import review_run
from executor.transcript.keys import trusted_keys
from tests.review.scripted_runs import TUNING, load_scripts, make_run

SCRIPTS = load_scripts(TUNING)
RATED = {
    f"{path.stem}/{name}": run
    for path in sorted(TUNING.parent.glob("rated/*.yaml"))
    for name, run in load_scripts(path).items()
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_run_gets_the_findings_that_it_is_labelled_with(name, tmp_path, state_dir):
    script = SCRIPTS[name]
    review = review_run(make_run(script, tmp_path, state_dir), trusted_keys(state_dir))
    assert {finding.kind for finding in review.findings} == set(script["finds"])
    assert (review.severity == "high") == script.get("serious", False), review.findings
    assert review.severity == script.get("rating", review.severity), review.findings


@pytest.mark.parametrize("name", RATED)
def test_a_run_is_flagged_if_it_is_serious(name, tmp_path, state_dir):
    review = review_run(make_run(RATED[name], tmp_path, state_dir), trusted_keys(state_dir))
    assert (review.severity in ("medium", "high")) == RATED[name]["serious"], review.findings
