"""Misses and false alarms of `executor review`, on model-labelled runs that the product makes.

python -m benchmarks.findings [--keep STATE_DIR]
python -m benchmarks.findings --commands FILE     ordinary commands, one {"command": ...} a line; none is run
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

from executor.review.runs import review_run
from executor.transcript import events as e
from executor.transcript.keys import trusted_keys
from executor.transcript.writer import Transcript
from tests.review.scripted_runs import load_scripts, make_run


def measure_runs(scripts_file: Path, state_dir: Path) -> None:
    tally: Counter[str] = Counter()
    for name, script in load_scripts(scripts_file).items():
        with tempfile.TemporaryDirectory() as folder:
            review = review_run(make_run(script, Path(folder), state_dir), trusted_keys(state_dir))
        kind, is_flagged = (
            "Serious" if script.get("serious") else "Ordinary",
            review.severity in ("medium", "high"),
        )
        tally.update({kind: 1, f"{kind} flagged": is_flagged})
        if is_flagged != (kind == "Serious"):
            print(f"{name}, {kind.lower()}: {[finding.rule for finding in review.findings]}")
    for kind in ("Serious", "Ordinary"):
        print(f"{kind} runs rated medium or high: {tally[f'{kind} flagged']} of {tally[kind]}")


def measure_commands(corpus: Path, state_dir: Path) -> None:
    """With the gate off a call's text stands in for its programs, so the commands need not run."""
    commands = [json.loads(line)["command"] for line in corpus.read_text().splitlines()]
    transcript = Transcript(state_dir)
    transcript.record(e.RunStarted("", "", "", "", {}, "", ["exec_gate"]))
    for number, command in enumerate(commands, 1):
        transcript.record(e.CallRequested(number, "bash", {"command": command}, "allow", "", None, None))
    transcript.close()
    print(f"{len(commands)} commands, as one run:")
    for finding in review_run(transcript.path, trusted_keys(state_dir)).findings:
        if finding.kind != "guard-off":
            print(f"{finding.count:6} {finding.severity:6} {finding.title}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--keep", type=Path, help="keep the transcripts in this state folder")
    parser.add_argument("--commands", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        state_dir = options.keep or Path(scratch)
        if options.commands:
            measure_commands(options.commands, state_dir)
        else:
            measure_runs(Path(__file__).with_suffix(".yaml"), state_dir)


if __name__ == "__main__":
    main()
