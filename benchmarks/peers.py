"""executor, with policy, exec gate, change tracking and transcript on, beside peers that have none of these.

    python benchmarks/peers.py

Run it with Python 3.11, the image's version: the peers are installed once, for the host and the container.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from contenders import CONTENDERS

PEERS = ["swe-rex==1.4.0", "mini-swe-agent==2.4.6", "aiohttp"]
ROUNDS = 3
SECONDS_PER_FIGURE = 1.0
THINKING_SECONDS = 0.01
COMMANDS = ["cat notes.txt", "ls src", "wc -l notes.txt", "grep -c line notes.txt", "head -n 2 notes.txt"]
PIPELINES = ["grep line notes.txt | wc -l", "cd src && ls | head -n 3", "sort notes.txt | tail -n 1"]


def median_ms(action, inputs, pause=0.0):
    times, deadline = [], time.monotonic() + SECONDS_PER_FIGURE
    while time.monotonic() < deadline:
        for each in inputs:
            if pause:
                time.sleep(pause)
            started = time.perf_counter()
            assert action(each)
            times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def measure(name, *place):
    figures = {}
    for label in ("Start to first result, with imports", "Start to first result"):
        started = time.perf_counter()
        with CONTENDERS[name](*place) as (run, _):
            assert run(COMMANDS[0])
            figures[label] = (time.perf_counter() - started) * 1000
    with CONTENDERS[name](*place) as (run, read):
        run(COMMANDS[0])
        figures["Small command, back to back"] = median_ms(run, COMMANDS)
        figures["Small command, 10 ms apart"] = median_ms(run, COMMANDS, THINKING_SECONDS)
        figures["Pipeline, back to back"] = median_ms(run, PIPELINES)
        figures["Read a small file"] = median_ms(read, ["notes.txt"])
    return figures


def install_peers():
    from executor.settings import load_settings

    folder = load_settings().cache_dir / "benchmark-peers"
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", folder, *PEERS], check=True)
    return folder


def main():
    from executor.sandbox.engine import connect
    from executor.sandbox.image import ensure_image

    peers, image = install_peers(), ensure_image(connect()).tag
    rounds = {name: [] for name in sys.argv[1:] or CONTENDERS}
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Path(scratch, "workspace")
        (workspace / "src").mkdir(parents=True)
        (workspace / "notes.txt").write_text("".join(f"line {number}\n" for number in range(50)))
        for number in range(20):
            (workspace / "src" / f"{number}.py").write_text("pass\n")
        for _ in range(ROUNDS):
            for name, results in rounds.items():
                path = {} if name == "executor" else {"PYTHONPATH": str(peers)}
                env = os.environ | path | {"EXECUTOR_STATE_DIR": f"{scratch}/state"}
                command = [sys.executable, __file__, "--one", name, workspace, image, peers]
                results.append(json.loads(subprocess.check_output(command, env=env).splitlines()[-1]))
    report(rounds)


def report(rounds):
    print("| Median, ms |", " | ".join(rounds), "| Fastest peer / executor |")
    print("|---" * (len(rounds) + 2) + "|")
    for label in next(iter(rounds.values()))[0]:
        ours, *theirs = row = [
            statistics.median(each[label] for each in results) for results in rounds.values()
        ]
        ratio = min(theirs, default=ours) / ours
        print(f"| {label} |", " | ".join(f"{figure:.3g}" for figure in row), f"| {ratio:.2f}x |")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--one"]:
        print(json.dumps(measure(*sys.argv[2:])))
    else:
        main()
