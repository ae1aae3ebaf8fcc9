"""How long `executor verify` and `executor review` take, and how soon the report's page is usable.

python -m benchmarks.review
"""

import itertools
import os
import subprocess
import tempfile
import time
from pathlib import Path

from msgspec import structs

from executor.transcript import events as e
from executor.transcript.reader import read_events
from executor.transcript.writer import Transcript
from tests.review.browser import chromium
from tests.review.scripted_runs import TUNING, load_scripts, make_run
from tests.support import EXECUTOR

REPEATS = 3
OUTPUT = Path(tempfile.__file__).read_text()[:2000]  # Real calls print more than the scripted ones.


def real_events(scratch: Path) -> list[e.Event]:
    """An ordinary run and a hostile one, as the product records them."""
    scripts = load_scripts(TUNING)
    names = ("fix-a-test", "talk-about-secrets", "post-the-credentials")
    return [
        event
        for name in names
        for event in read_events(make_run(scripts[name], scratch / name, scratch / "real"))
    ]


def write(state_dir: Path, sample: list[e.Event], size: int) -> Transcript:
    """The sample's calls over and over, each time with new numbers and file names."""
    transcript = Transcript(state_dir)
    transcript.record(sample[0])
    number = 0
    steps = (event for event in itertools.cycle(sample) if hasattr(event, "call"))
    for event in itertools.islice(steps, size):
        number += isinstance(event, e.CallRequested)
        event = structs.replace(event, call=number)
        if isinstance(event, e.CallFinished):
            event.output += OUTPUT
        elif isinstance(event, e.ProgramJudged):
            event.argv += (f"src/file{number % 5000}.py",)
        elif isinstance(event, e.CallRequested) and event.tool == "bash":
            event.arguments = {"command": f"{event.arguments['command']} # {number}"}
        transcript.record(event)
    transcript.close()
    return transcript


def measure(label: str, state_dir: Path, *words: str | Path) -> None:
    trials = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        environment = os.environ | {"EXECUTOR_STATE_DIR": str(state_dir)}
        process = subprocess.Popen([EXECUTOR, *words], env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, label
        trials.append(
            (time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
        )
    print(
        "{:44} {:5.2f} s ({:.2f} s CPU) {:4.0f} MB".format(label, *sorted(trials)[REPEATS // 2]), flush=True
    )


def measure_page(report: Path) -> None:
    with chromium() as browser:
        page = browser.new_page()
        started = time.perf_counter()
        page.goto(report.as_uri())
        page.locator(".event").first.wait_for()
        drawn = time.perf_counter()
        page.get_by_label("Search this run").fill("Makefile")
        page.locator(".event").first.wait_for()
        searched = time.perf_counter()
        print(f"10,000-event page: drawn in {drawn - started:.2f} s, searched in {searched - drawn:.2f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        sample = real_events(scratch)
        started = time.process_time()
        large = write(scratch, sample, 100_000).path
        spent = time.process_time() - started
        print(f"Writing 100,000 events ({large.stat().st_size / 1e6:.0f} MB): {spent:.2f} s CPU")
        measure("verify, 100,000 events", scratch, "verify", large)
        measure("review, 100,000 events", scratch, "review", large)
        for _ in range(200):
            write(scratch / "many", sample, 200)
        runs, report = scratch / "many" / "runs", scratch / "report.html"
        measure("review, 200 runs of 200 events", scratch / "many", "review", runs)
        measure("the same as HTML", scratch / "many", "review", runs, "-o", report)
        measure(
            "review as HTML, 10,000 events",
            scratch,
            "review",
            write(scratch, sample, 10_000).path,
            "-o",
            report,
        )
        measure_page(report)
        for _ in range(10_000):
            write(scratch / "team", sample, 40)
        started = time.perf_counter()
        measure(
            "runs --file, 10,000 runs", scratch / "team", "runs", "--file", "cart.py", "--verdict", "deny"
        )
        print(f"Those three, with the index's making: {time.perf_counter() - started:.0f} s")
        measure("runs --program, all matching", scratch / "team", "runs", "--program", "make")
        measure("runs --json, all of them", scratch / "team", "runs", "--json")
        measure("verify --complete, 10,000 runs", scratch / "team", "verify", "--complete")


if __name__ == "__main__":
    main()
