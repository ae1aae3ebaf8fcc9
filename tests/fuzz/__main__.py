"""Fuzzes one reader with atheris: python -m tests.fuzz shell|reply|frames|transcript SECONDS

An input that breaks it is saved under tests/fuzz/found, where test_found.py keeps trying it.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["executor"]):
    from tests.fuzz import targets

name, seconds = sys.argv[1:]
target = getattr(targets, name)
with tempfile.TemporaryDirectory() as corpus:
    for number, seed in enumerate(targets.SEEDS[target]):
        Path(corpus, str(number)).write_bytes(seed)
    found = Path(__file__).with_name("found")
    found.mkdir(exist_ok=True)
    flags = [f"-max_total_time={seconds}", "-timeout=20", f"-artifact_prefix={found}/{name}-"]
    atheris.Setup([name, corpus, *flags], target)
    atheris.Fuzz()
