import os
import signal
from contextlib import ExitStack

import hypothesis
import pytest

from executor import Executor
from executor.sandbox.engine import connect
from executor.workspace.slots import prune_copies

# A shell starts a background job with SIGINT ignored, and the tests of Ctrl-C would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def state_dir(tmp_path_factory, monkeypatch):
    """Each test has a state folder of its own, and none of the user's settings."""
    for name in [name for name in os.environ if name.startswith("EXECUTOR_")]:
        monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("EXECUTOR_STATE_DIR", str(folder))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.getbasetemp() / "config"))
    yield folder
    if (folder / "copies").exists():
        monkeypatch.undo()
        with connect() as client:
            prune_copies(client, folder, 0)


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "workspace"
    folder.mkdir()
    return folder


@pytest.fixture
def start(workspace, tmp_path_factory):
    """Opens an Executor on `workspace` until the test ends. The policy is a shipped name, a path or YAML."""
    with ExitStack() as stack:

        def start(policy="workspace", **options):
            if isinstance(policy, str) and ":" in policy:
                file = tmp_path_factory.mktemp("policy") / "policy.yaml"
                file.write_text(policy if "version:" in policy else f"version: 1\n{policy}")
                policy = file
            options.setdefault("workspace", workspace)
            return stack.enter_context(Executor(policy=policy, **options))

        yield start
