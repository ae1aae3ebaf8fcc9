"""What the copy costs as a workspace grows, beside another release of executor on the same files.

    python benchmarks/workspace.py [--sizes 100,10000,100000] [--beside OTHER/.venv/bin/python]

A start runs from `Executor(...)` to the first result, and `End` is leaving the `with` block. Each round is a
fresh process, and the releases take turns. Everything runs in a real container under the default policy.
"""

import argparse
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from executor import Executor

ROUNDS = 3
CALLS = 300
FILES_PER_FOLDER = 20
MANY_FILES = "import os\nfor n in range({}):\n os.makedirs(f'o/{{n // 50}}', exist_ok=True)\n"
MANY_FILES += " open(f'o/{{n // 50}}/{{n}}', 'w').write(f'{{n}} ' * 200)"
BULK = {
    **{f"{count:,} files": f'python3 -c "{MANY_FILES.format(count)}"' for count in (5_000, 50_000)},
    **{f"{size:,} MB": f"head -c {size}000000 /dev/urandom > large" for size in (100, 1000)},
}


def make_project(root: Path, files: int) -> None:
    """Distinct source-like files of 0.1 to 8 kB, three folders deep."""
    rng = random.Random(files)
    lines = [f"    value_{rng.getrandbits(24):x} = compute({rng.random()})\n" for _ in range(5000)]
    for number in range(files):
        group = number // FILES_PER_FOLDER
        folder = root / "src" / f"package_{group // 50}" / f"module_{group}"
        folder.mkdir(parents=True, exist_ok=True)
        start = rng.randrange(len(lines) - 160)
        text = f"# {number}\n" + "".join(lines[start : start + rng.randint(2, 160)])
        (folder / f"file_{number}.py").write_text(text)


def milliseconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return (time.perf_counter() - started) * 1000


def one_run(root: str, state_dir: str, calls: int, *commands: str) -> list[float]:
    """The start, each command's median, the end, and the controller's peak memory in MB."""

    def call(command: str) -> None:
        assert (result := executor.call("bash", command=command)).ok, result

    os.sync()
    started = time.perf_counter()
    with Executor(workspace=root, state_dir=state_dir) as executor:
        call("true")
        found = [(time.perf_counter() - started) * 1000]
        for command in commands:
            found.append(statistics.median(milliseconds(lambda c=command: call(c)) for _ in range(calls)))
        started = time.perf_counter()
    return [
        *found,
        (time.perf_counter() - started) * 1000,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    ]


def in_process(python: str, *arguments: object) -> list[float]:
    command = [python, __file__, "--one", json.dumps(arguments, default=str)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def prune(python: str, state_dir: str) -> None:
    env = os.environ | {"EXECUTOR_STATE_DIR": state_dir}
    subprocess.run(
        [python, "-m", "executor", "prune", "--all"], env=env, cwd="/", capture_output=True, check=True
    )


def one_round(python: str, root: str) -> list[float]:
    with tempfile.TemporaryDirectory() as state_dir:
        first, *_ = in_process(python, root, state_dir, 0)
        edit = "echo $RANDOM$RANDOM > src/package_0/module_0/file_0.py"
        *later, _ = in_process(python, root, state_dir, CALLS, "true", "ls", edit)
        prune(python, state_dir)
    return [first, *later]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", default="100,10000,100000", help="numbers of files")
    parser.add_argument("--beside", help="the Python of another installation")
    parser.add_argument("--one", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        print(json.dumps(one_run(*json.loads(options.one))))
        return
    releases = {"this": sys.executable} | ({"other": options.beside} if options.beside else {})
    print("| Files | Release | First start | Later start | `true` | `ls` | One-file edit | End |")
    print("|--:|---" + "|--:" * 6 + "|")
    for files in map(int, options.sizes.split(",")):
        with tempfile.TemporaryDirectory() as root:
            make_project(Path(root), files)
            rounds = [
                {name: one_round(python, root) for name, python in releases.items()} for _ in range(ROUNDS)
            ]
        for name in releases:
            medians = map(statistics.median, zip(*(each[name] for each in rounds), strict=True))
            print(
                f"| {files:,} | {name} |",
                *(f"{ms:,.{2 if ms < 10 else 0}f} ms |" for ms in medians),
                flush=True,
            )
    print("\n| One call writes | Release | Time | Peak memory |\n|---|---|--:|--:|")
    for what, command in BULK.items():
        for name, python in releases.items():
            with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as state_dir:
                _, call, _, memory = in_process(python, root, state_dir, 1, command)
                prune(python, state_dir)
            print(f"| {what} | {name} | {call / 1000:.1f} s | {memory:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
