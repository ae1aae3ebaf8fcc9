import pytest

from executor.transcript.keys import trusted_keys
from executor.transcript.reader import verify
from tests.transcript.samples import EVERY_EVENT, write_run


@pytest.fixture
def sealed(tmp_path):
    return write_run(tmp_path / "signer", EVERY_EVENT)


@pytest.fixture
def check(tmp_path, sealed):
    """Verifies bytes as a file, trusting the key that signed `sealed`."""
    trusted = trusted_keys(tmp_path / "signer")

    def check(data):
        (tmp_path / "copy.jsonl").write_bytes(data)
        return verify(tmp_path / "copy.jsonl", trusted)

    return check
