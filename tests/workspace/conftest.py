from contextlib import ExitStack

import pytest

from executor.policy import load_policy
from tests.workspace.helpers import ANYTHING, Run


@pytest.fixture(autouse=True)
def in_workspace(workspace, monkeypatch):
    monkeypatch.chdir(workspace)


@pytest.fixture
def policy(tmp_path):
    """Loads one that runs any script, with the `files:` section that it is given or the sets that it
    extends."""

    def policy(files="{write: ['**']}"):
        path = tmp_path / "files.yaml"
        path.write_text(f"{ANYTHING}{'extends' if files.startswith('[') else 'files'}: {files}\n")
        return load_policy(path)

    return policy


@pytest.fixture
def begin(workspace, policy):
    """Starts a run on `workspace`. By default everything is writable."""
    with ExitStack() as stack:

        def begin(files="{write: ['**']}", root=workspace, **options):
            run = Run(root, policy(files), **options)
            stack.callback(run.close)
            return run

        yield begin


@pytest.fixture(params=["inotify", "scan"])
def hints(request, monkeypatch):
    """Runs a test both with file events and as on a host that has none."""
    if request.param == "scan":
        monkeypatch.setattr("executor.workspace.inotify._AVAILABLE", False)
    return request.param
