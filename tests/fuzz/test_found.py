from pathlib import Path

import pytest

from tests.fuzz.targets import SEEDS


@pytest.mark.parametrize("target", SEEDS)
def test_a_reader_holds_on_its_seeds_and_on_what_once_broke_it(target):
    found = Path(__file__).parent.glob(f"found/{target.__name__}-*")
    for data in (*SEEDS[target], *(path.read_bytes() for path in found)):
        assert target(data) is None
