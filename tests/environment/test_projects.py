"""Whole projects under the shipped rules, with the gate on and nobody to approve anything."""

import json
import subprocess

import pytest

from executor.errors import SandboxError


def test_a_python_project(start, workspace, index):
    (workspace / "requirements.txt").write_text("pytest\n")
    (workspace / "test_sum.py").write_text("def test_sum():\n    assert sum([1, 2]) == 3\n")
    ex = start(f"""
extends: workspace
environment:
  setup:
    run: ["pip install --no-compile --index-url http://{index} -r requirements.txt"]
    network: ["{index}"]
""")
    for command in ("pytest -q", "python -m pytest -q", ". .venv/bin/activate && .venv/bin/pytest -q"):
        result = ex.call("bash", command=command)
        assert (result.verdict, result.denied, "1 passed" in result.output) == ("allow", [], True), result

    # The allowance was the step's alone.
    fetch = ex.call("bash", command=f"pip download --retries 0 --no-deps -d /tmp -i http://{index} pluggy")
    assert (fetch.verdict, fetch.ok) == ("allow", False)


def test_a_node_project(start, workspace, tmp_path):
    def write_package(folder, **fields):
        folder.mkdir(exist_ok=True)
        (folder / "package.json").write_text(json.dumps({"version": "1.0.0", **fields}))

    write_package(tmp_path / "package", name="check", bin={"check": "check.js"})
    (tmp_path / "package/check.js").write_text("#!/usr/bin/env node\nconsole.log('checked')\n")
    subprocess.run(["tar", "czf", workspace / "check.tgz", "-C", tmp_path, "package"], check=True)
    scripts = {"test": "check && node --test"}
    write_package(workspace, name="app", scripts=scripts, devDependencies={"check": "file:check.tgz"})
    (workspace / "sum.test.js").write_text("require('node:test')('sum', () => require('assert')(1 + 2 == 3))")
    ex = start("""
extends: [workspace, node]
environment:
  packages: [nodejs, npm]
  setup:
    run: [npm install --offline --no-audit]
    inputs: [package.json, check.tgz]
""")
    result = ex.call("bash", command="npm test")
    assert (result.verdict, result.ok, result.denied) == ("allow", True, []), result
    assert "checked" in result.output and "# pass 1" in result.output


def test_a_host_that_the_step_may_not_reach_is_named(start, index):
    with pytest.raises(SandboxError, match=f"{index}: .*(list|allow)"):
        start(f"""
network: {{allow: ["{index}"]}}
environment: {{setup: {{run: ["curl -f http://{index}/"], network: ["127.0.0.1:1"]}}}}
""")
