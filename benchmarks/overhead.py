"""What the exec gate costs, and whether the controller's memory stays flat.

python benchmarks/overhead.py
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

from executor import Executor

ROUNDS = 3
PROGRAMS = 2000
BUILDS = {
    "Tiny programs, one at a time": ("make -sB", "cp $< $@", PROGRAMS),
    "Tiny programs, two at a time": ("make -sB -j2", "cp $< $@", PROGRAMS),
    # Each compilation starts gcc, cc1 and as.
    "C files, two at a time": ("make -sB -j2", "gcc -c -x c $< -o $@", PROGRAMS // 3),
}
POLICY = "version: 1\nextends: workspace\nenvironment: {{packages: [gcc, libc6-dev]}}\nexec_gate: {gate}\n"


def seconds(ex, command):
    started = time.perf_counter()
    result = ex.call("bash", command=command)
    assert result.ok and not result.denied, result
    return time.perf_counter() - started


def gate_cost(scratch):
    for gate in ("true", "false"):
        (scratch / gate).mkdir()
        (scratch / gate / "source").write_text("int twice(int x) { return 2 * x; }\n")
        (scratch / f"{gate}.yaml").write_text(POLICY.format(gate=gate))
    print(
        f"| A build that starts {PROGRAMS:,} programs | Gate, s | No gate, s | Ratio | Added per exec, ms |"
    )
    print("|---|---|---|---|---|")
    with (
        Executor(scratch / "true", scratch / "true.yaml") as gated,
        Executor(scratch / "false", scratch / "false.yaml") as free,
    ):
        for name, (command, recipe, targets) in BUILDS.items():
            goals = " ".join(f"/tmp/{number}.o" for number in range(targets))
            for ex in (gated, free):
                ex.call(
                    "write_file", path="Makefile", content=f"all: {goals}\n/tmp/%.o: source\n\t{recipe}\n"
                )
            pairs = [(seconds(gated, command), seconds(free, command)) for _ in range(ROUNDS)]
            on, off = map(statistics.median, zip(*pairs, strict=True))
            print(f"| {name} | {on:.2f} | {off:.2f} | {on / off:.2f}x | {(on - off) / PROGRAMS * 1000:.2f} |")


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def memory(scratch):
    (scratch / "memory").mkdir()
    with Executor(scratch / "memory") as ex:
        for call in range(1, 10_001):
            seconds(ex, f"seq {call} > numbers" if call % 10 == 0 else f"seq {call % 100}")
            if call in (100, 1000, 10_000):
                print(f"After {call:,} calls: {resident_mb():.0f} MB")
        took = seconds(ex, "yes | head -c 1000000000")
        print(f"After 1 GB of output, in {took:.1f} s: {resident_mb():.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EXECUTOR_STATE_DIR"] = f"{folder}/state"
        memory(Path(folder))
        gate_cost(Path(folder))
