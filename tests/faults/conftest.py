import os
import subprocess

import pytest

from executor.sandbox.engine import connect
from executor.transcript.reader import read_events
from executor.workspace.slots import prune_copies
from tests.support import EXECUTOR, containers_of, eventually

ORIGINAL = {"keep.txt": b"keep\n", "src/a.py": b"a = 1\n", "src/b.py": b"b = 2\n"}


@pytest.fixture
def project():
    """Fills a folder with the files that `aftermath` expects back."""

    def fill(folder):
        for name, content in ORIGINAL.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder

    return fill


@pytest.fixture
def aftermath():
    """What must hold after any fault: nothing left behind, a readable transcript and a working undo."""

    def volumes():
        with connect() as client:
            return {volume["Name"] for volume in client.volumes()["Volumes"] or ()}

    before = volumes()

    def check(folder, transcript):
        eventually(lambda: not containers_of(transcript.stem))
        recorded = list(read_events(transcript))
        if files_in(folder) != ORIGINAL:
            env = os.environ | {"EXECUTOR_STATE_DIR": str(transcript.parent.parent)}
            undo = subprocess.run(
                [EXECUTOR, "undo", transcript.stem], env=env, capture_output=True, text=True
            )
            assert undo.returncode == 0, undo.stdout + undo.stderr
        assert files_in(folder) == ORIGINAL
        with connect() as client:
            prune_copies(client, transcript.parent.parent, 0)
        assert volumes() <= before
        return recorded

    return check


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
