import pytest
from click.testing import CliRunner

from executor.cli import main
from executor.review.runs import review_run
from executor.transcript.keys import trusted_keys
from tests.transcript.samples import write_run


@pytest.fixture
def review(state_dir):
    return lambda *events: review_run(write_run(state_dir, events), trusted_keys(state_dir))


@pytest.fixture
def cli():
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
