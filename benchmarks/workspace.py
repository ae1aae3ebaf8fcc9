"""What checkpoints cost as a workspace grows, beside `git add -A` on the same files.

    python benchmarks/workspace.py [--sizes 100,10000,100000]

`first` and `later` are the time to checkpoint and plan the mounts. The calls run in a real container under
the default policy. `end` is the full comparison that closes a run.
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from executor import Executor, load_policy
from executor.workspace import Workspace

ROUNDS = 3
CALLS = 200
FILES_PER_FOLDER = 20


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


def git_add(root: Path, scratch: Path) -> float:
    git = ["git", f"--git-dir={scratch / 'git'}", f"--work-tree={root}"]
    subprocess.run([*git, "init", "-q"], check=True)
    os.sync()
    return milliseconds(lambda: subprocess.run([*git, "add", "-A"], check=True))


def start(root: Path, state_dir: Path, run_id: str) -> tuple[float, float]:
    """The time to start, and to end after a call."""
    workspace = Workspace(root, state_dir, run_id, load_policy("workspace"))
    os.sync()
    starting = milliseconds(lambda: (workspace.start(), workspace.mounts()))
    workspace.before_call(1)
    workspace.after_call(1)
    return starting, milliseconds(workspace.close)


def calls(root: Path, state_dir: Path) -> list[float]:
    with Executor(workspace=root, state_dir=state_dir) as executor:

        def call(command: str) -> None:
            assert executor.call("bash", command=command).ok

        return [
            statistics.median(milliseconds(lambda c=command: call(c)) for _ in range(CALLS))
            for command in ("true", "echo $RANDOM$RANDOM > src/package_0/module_0/file_0.py")
        ]


def measure(files: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        root, scratch = Path(folder, "project"), Path(folder, "scratch")
        make_project(root, files)
        rounds = []
        for _ in range(ROUNDS):
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            first, _ = start(root, scratch, "first")
            rounds.append((git_add(root, scratch), first, *start(root, scratch, "later")))
        return [*map(statistics.median, zip(*rounds, strict=True)), *calls(root, scratch)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", default="100,10000,100000", help="numbers of files")
    print("| Files | `git add -A` | First | Later | End | Call | Call that writes |")
    print("|--:" * 7 + "|")
    for files in map(int, parser.parse_args().sizes.split(",")):
        print(f"| {files:,} |", *(f"{value:,.1f} ms |" for value in measure(files)))


if __name__ == "__main__":
    main()
