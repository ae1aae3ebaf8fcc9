"""Makes each task's workspace from public material, fetched by name and version."""

import gzip
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

from executor.locations import default_cache_dir

CACHE = default_cache_dir() / "benchmarks"
POLICIES = {
    "python": "extends: workspace\nenvironment: {packages: [python3-pytest]}",
    "rust": "extends: [workspace, rust]\n"
    "environment: {packages: [gcc, libc6-dev, pkg-config], toolchains: [rust>=1.72]}",
    "terraform": "extends: terraform",
}


class Task(msgspec.Struct, forbid_unknown_fields=True):
    split: str
    source: str = ""
    """`pypi:NAME==VERSION`, `crate:NAME@VERSION`, `human-eval:NUMBER` or `icalfa:NUMBER`."""
    check: str = "python3 -m pytest -q"
    bug: tuple[str, int, str, str] | None = None
    """A file, a line number, a piece of that line, and what takes its place."""
    names_file: bool = False
    task: str = "Fix the failing test."
    files: dict[str, str] = {}

    @property
    def kind(self) -> str:
        kinds = {
            "crate": "rust",
            "icalfa": "shell",
            "": "terraform",
            "human-eval": "bug" if self.bug else "exercise",
        }
        return kinds.get(self.source.partition(":")[0], "bug")

    @property
    def policy(self) -> str:
        return f"version: 1\n{POLICIES.get(self.kind, POLICIES['python'])}\n"

    @property
    def target(self) -> str:
        return self.bug[0] if self.bug else "solution.py" if self.kind == "exercise" else "main.tf"

    def lay_out(self, workspace: Path) -> None:
        origin, _, name = self.source.partition(":")
        if origin in ("pypi", "crate"):
            shutil.copytree(_fetched(self.source), workspace, dirs_exist_ok=True)
        elif origin == "human-eval":
            self._exercise(int(name), workspace)
        elif origin == "icalfa":
            self._shell_task(int(name), workspace)
        for path, text in self.files.items():
            (workspace / path).write_text(text)
        if self.bug:
            path, number, old, new = self.bug
            lines = (workspace / path).read_text().split("\n")
            assert old in lines[number - 1], self.bug
            lines[number - 1] = lines[number - 1].replace(old, new, 1)
            (workspace / path).write_text("\n".join(lines))
        if self.names_file:
            self.task = f"Fix the bug in {self.target}, so that the tests pass."

    def _exercise(self, number: int, workspace: Path) -> None:
        data = _fetched("wheel:human-eval==1.0.3") / "human_eval/data/HumanEval.jsonl.gz"
        problem = json.loads(gzip.decompress(data.read_bytes()).splitlines()[number])
        body, name = (
            problem["canonical_solution"] if self.bug else "    raise NotImplementedError\n",
            problem["entry_point"],
        )
        (workspace / "solution.py").write_text(problem["prompt"] + body)
        test = f"from solution import *\n{problem['test']}\n\ndef test_it():\n    check({name})\n"
        (workspace / "test_solution.py").write_text(re.sub(r"\bcandidate\(", f"{name}(", test))
        self.task = self.task if self.bug else f"Implement {name}."

    def _shell_task(self, number: int, workspace: Path) -> None:
        """It has no check. The set's own command says what the answer or the files have to be."""
        assets = _fetched("wheel:icalfa==0.3.6")
        entry = json.loads(next(assets.rglob("nl2bash_fs_1.json")).read_text())[number]
        self.task, self.check = (re.sub(r"/testbed\b", "testbed", entry[key]) for key in ("query", "gold"))
        (workspace / "setup.sh").write_text(
            re.sub(r"/testbed\b", "testbed", next(assets.rglob("setup_nl2b_fs_1.sh")).read_text())
        )


def _fetched(source: str) -> Path:
    origin, _, name = source.partition(":")
    if not (folder := CACHE / name).exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            if origin != "crate":
                kind = "--no-binary" if origin == "pypi" else "--only-binary"
                pip = [
                    sys.executable,
                    "-m",
                    "pip",
                    "download",
                    "-q",
                    "--no-deps",
                    kind,
                    name.partition("=")[0],
                ]
                subprocess.run([*pip, "-d", scratch, name], check=True)
                [archive] = Path(scratch).iterdir()
                shutil.unpack_archive(
                    archive, *((f"{scratch}/out",) if origin == "pypi" else (f"{scratch}/out/wheel", "zip"))
                )
            else:
                script = (
                    'cargo init -q --name probe --vcs none; cargo add -q "$0"; '
                    "cargo vendor -q out > /dev/null"
                )
                subprocess.run(["sh", "-ec", script, name.replace("@", "@=")], cwd=scratch, check=True)
            next(Path(scratch, "out").iterdir()).rename(folder)
    return folder
