"""Helpers for tests that drive real containers."""

import json
import sys
import time
from pathlib import Path

from executor.sandbox.engine import connect

EXECUTOR = str(Path(sys.executable).with_name("executor"))


def events(path, kind=None):
    lines = [json.loads(line) for line in Path(path).read_text().splitlines()]
    return [line for line in lines if kind in (None, line["type"])]


def containers_of(run_id):
    with connect() as client:
        return client.containers(all=True, filters={"label": f"executor.run={run_id}"})


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def python(executor, program, **options):
    """Run a Python program in the sandbox, out of sight of the shell analysis."""
    assert executor.call("write_file", path="/tmp/program.py", content=program).ok
    return executor.call("bash", command="python3 /tmp/program.py", **options)
