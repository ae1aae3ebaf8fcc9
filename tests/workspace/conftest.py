from contextlib import ExitStack

import pytest

from executor.policy import load_policy
from tests.workspace.helpers import HostRun


@pytest.fixture
def policy(tmp_path):
    """Loads the `files:` section that it is given."""

    def policy(files="{write: ['**']}"):
        path = tmp_path / "files.yaml"
        path.write_text(f"version: 1\nfiles: {files}\n")
        return load_policy(path)

    return policy


@pytest.fixture
def begin(workspace, state_dir, policy):
    """Starts a run on `workspace` whose calls are made on the host. By default everything is writable."""
    with ExitStack() as stack:

        def begin(files="{write: ['**']}", **options):
            run = HostRun(workspace, state_dir, policy(files), **options)
            stack.callback(run.close)
            return run

        yield begin


@pytest.fixture(params=["inotify", "scan"])
def hints(request, monkeypatch):
    """Runs a test both with file events and as on a system that has none."""
    if request.param == "scan":
        monkeypatch.setattr("executor.workspace.inotify._AVAILABLE", False)
    return request.param
