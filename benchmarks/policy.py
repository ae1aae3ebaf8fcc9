"""The cost of a verdict, with the default policy and with 5,000 more rules, and how much of a corpus is read.

Usage: python benchmarks/policy.py CORPUS.jsonl...    (one {"command": "..."} a line; none is ever run)
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from executor import load_policy
from executor.launch import Launch, Program
from executor.policy.shell.analysis import analyse
from executor.policy.shell.effects import Refusal, UnknownProgram

LAUNCHES = [
    Launch(1, None, "/workspace", (Program(f"/usr/bin/{argv[0]}", argv, (argv[0],), installed=True),))
    for argv in [("true",), ("git", "log", "-5"), ("grep", "-rn", "a", "."), ("python3", "-m", "pytest")]
]


def large_policy(folder):
    """Half of the rules are about the programs that commands use most."""
    common = ["git", "find", "grep", "rm", "python"]
    commands = {
        "allow": [f"tool{n} run" for n in range(2500)],
        "deny": [f"{common[n % 5]} word{n}" for n in range(1250)]
        + [f"{common[n % 5]} --flag{n}" for n in range(1250)],
    }
    path = Path(folder, "large.yaml")
    path.write_text(json.dumps({"version": 1, "extends": "workspace", "commands": commands}))
    return load_policy(path)


def microseconds(action, inputs):
    times = []
    for each in inputs:
        start = time.process_time_ns()
        action(each)
        times.append((time.process_time_ns() - start) / 1000)
    median, slowest = statistics.median(times), statistics.quantiles(times, n=100)[-1]
    return f"median {median:.0f} us, 99th percentile {slowest:.0f} us"


def is_valid(command):
    return subprocess.run(["bash", "-n"], input=command.encode(), capture_output=True).returncode == 0


def command_line_milliseconds():
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "executor", "policy", "check", "ls"], capture_output=True, check=True
    )
    return (time.perf_counter() - start) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=Path)
    lines = [line for path in parser.parse_args().corpus for line in path.read_text().splitlines()]
    commands = [json.loads(line)["command"] for line in lines]

    print(f"loading the default policy: {microseconds(load_policy, ['workspace'] * 50)}")
    with tempfile.TemporaryDirectory() as folder:
        policies = {"default policy": load_policy("workspace"), "5,000 more rules": large_policy(folder)}
    for name, policy in policies.items():
        print(f"{name}, a command: {microseconds(policy.check, commands)}")
        print(f"{name}, an exec: {microseconds(policy.check_launch, LAUNCHES * 500)}")
    print(f"executor policy check: {statistics.median(command_line_milliseconds() for _ in range(9)):.0f} ms")

    valid = [analyse(command) for command in commands if is_valid(command)]
    refused = sum(any(isinstance(effect, Refusal) for effect in effects) for effects in valid)
    unnamed = sum(any(isinstance(effect, UnknownProgram) for effect in effects) for effects in valid)
    print(f"{len(valid)} valid commands: {1 - refused / len(valid):.2%} analysed ({refused} are not)")
    print(f"{unnamed} of those start a program that is known only at run time, as `... | sh` does")


if __name__ == "__main__":
    main()
