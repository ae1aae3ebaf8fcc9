import itertools

import pytest

from executor.policy import load_policy


@pytest.fixture(scope="session")
def policy_from(tmp_path_factory):
    """Loads a policy from its YAML, without the version line."""
    folder, numbers = tmp_path_factory.mktemp("policies"), itertools.count()

    def policy_from(text):
        file = folder / f"{next(numbers)}.yaml"
        file.write_text(f"version: 1\n{text}")
        return load_policy(file)

    return policy_from
