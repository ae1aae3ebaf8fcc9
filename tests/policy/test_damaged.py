"""A damaged policy loads or is refused with a message. It never crashes the loader or a verdict."""

import os
import random
import re

import pytest

from executor import load_policy
from executor.errors import PolicyError

WHOLE = """version: 1
extends: [core]
commands:
  allow: [ls, {command: gcc, helpers: [as]}, ./build/*]
  ask: [make deploy]
  deny: [{command: rm -r, reason: No.}]
files: {write: ["**"], hidden: [{path: "**/*.db", except: [a.db]}], read_only: [src]}
network: {allow: ["*.example.com", "127.0.0.1:8080"], terraform: ["10.0.0.0/8:443"]}
terraform:
  providers: [hashicorp/local]
  allow: [{type: "local_*", actions: [create], attributes: [a.b]}]
  max_changes: 3
secrets: [{env: TOKEN, to: [bash]}, {name: B, command: echo x, to: [terraform]}]
limits: {command_seconds: 120, memory: 2g, cpus: 1.5}
environment: {packages: [gcc], shadow: [.venv], variables: {A: b}, setup: {run: [ls], inputs: [a]}}
tests:
  - {command: rm -rf a, expect: deny}
  - {host: "a.example.com:443", expect: allow}
"""
ODD = [
    *(
        "",
        "~",
        "[]",
        "{}",
        "[[]]",
        "{a: b}",
        "true",
        "-1",
        "0",
        "1e999",
        ".nan",
        ".inf",
        "9" * 5000,
        "2001-01-01",
    ),
    *(
        "''",
        '" "',
        '"\\0"',
        '"\\ud800"',
        '"a\'b"',
        '"["',
        '"**/["',
        '"[z-a]"',
        '"../.."',
        '"/"',
        '":"',
        '"[::"',
        "é",
    ),
    *(
        "&a [*a]",
        "*b",
        "!!binary eA==",
        "!!python/object:os.system ls",
        "? [a]",
        "<<: {a: b}",
        "\t",
        "\n",
        ": ",
    ),
]


@pytest.mark.parametrize("seed", range(40 if os.environ.get("STRESS") else 2))
def test_a_damaged_policy_loads_or_is_refused(seed, tmp_path):
    chance, file, loaded = random.Random(seed), tmp_path / "policy.yaml", 0
    values = [
        match.span() for match in re.finditer(r'"[^"]*"|[\w./*]+(?: -?\w+)*|\[[^][]*\]|\{[^{}]*\}', WHOLE)
    ]
    for _ in range(250):
        start, end = chance.choice(values)
        file.write_text(WHOLE[:start] + chance.choice(ODD) + WHOLE[end:])
        try:
            policy = load_policy(file)
        except PolicyError as error:
            assert "policy.yaml" in str(error)
        else:
            loaded += 1
            assert policy.check("unlisted > a.txt").verdict == "deny"
            assert policy.check_host("unlisted.test", 443).verdict == "deny"
            assert len(policy.hash) == 64
            assert isinstance(policy.warnings, list)
    assert loaded
