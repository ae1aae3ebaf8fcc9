"""Repairs by a real model under executor and under its peers, with the same limit. Run it on an idle machine.

python -m benchmarks.repairs --split tuning
python -m benchmarks.repairs --split aside --aider PATH
python -m benchmarks.repairs --split aside --mini PATH
"""

import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import click
import msgspec
import yaml

from benchmarks.repairs.material import Task
from executor import Executor, load_policy
from executor.code.test_files import is_test
from executor.environment import image_for
from executor.models.provision import ollama_server
from executor.sandbox.engine import connect
from executor.settings import Settings, load_settings

MINI = """
import sys, yaml
from minisweagent import package_dir
from minisweagent.agents.default import DefaultAgent
from minisweagent.environments.docker import DockerEnvironment
from minisweagent.models.litellm_textbased_model import LitellmTextbasedModel

model, image, workspace, task = sys.argv[1:]
config = yaml.safe_load((package_dir / "config/default.yaml").read_text())
config["model"]["model_kwargs"] = {"think": False, "num_ctx": 16384}
mounts = ["--rm", "--network=none", "--user=0", "--label=executor.benchmark",
f"--volume={workspace}:/workspace"]
agent = DefaultAgent(
    LitellmTextbasedModel(model_name=model, cost_tracking="ignore_errors", **config["model"]),
    DockerEnvironment(image=image, cwd="/workspace", run_args=mounts),
    **config["agent"],
)
sys.exit(agent.run(task)["exit_status"] != "Submitted")
"""


class Bench(msgspec.Struct):
    task: Task
    workspace: Path
    settings: Settings

    @property
    def policy(self) -> Path:
        return self.workspace.with_name("policy.yaml")

    @property
    def image(self) -> str:
        return image_for(load_policy(self.policy), connect()).tag

    def in_container(self, command: str) -> list[str]:
        command = command.replace("terraform ", "/opt/executor/terraform/bin/terraform ")
        options = [
            "--rm",
            "--network=none",
            "--user=0",
            "--workdir=/workspace",
            "--env=PYTHONDONTWRITEBYTECODE=1",
        ]
        return [
            "docker",
            "run",
            *options,
            f"--volume={self.workspace}:/workspace",
            self.image,
            "timeout",
            "30",
            "bash",
            "-c",
            command,
        ]

    def shell(self, command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            self.in_container(command), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def files(self) -> dict[str, bytes]:
        paths = (
            path
            for path in self.workspace.rglob("*")
            if path.is_file() and not re.search(r"_cache|/\.(git|aider)", str(path))
        )
        # A gzip header holds a time.
        return {
            str(path.relative_to(self.workspace)): path.read_bytes()[8 * (path.suffix == ".gz") :]
            for path in paths
        }

    def executor(self) -> tuple[bool, str]:
        """Whether it says that it is done, and its answer."""
        with Executor(self.workspace, self.policy, settings=self.settings) as executor:
            result = executor.run(self.task.task, "" if self.task.kind == "shell" else self.task.check)
        return result.status == "completed", result.answer

    def aider(self, program: str) -> tuple[bool, str]:
        """It is shown the failure, is handed the file if the task names it, and may run the check."""
        name, task = f"ollama_chat/{self.settings.model}", self.task
        (file := self.workspace.with_name("models.yml")).write_text(
            json.dumps(
                [{"name": name, "use_repo_map": True, "extra_params": {"think": False, "num_ctx": 16384}}]
            )
        )
        subprocess.run(
            "git init -q; git add -A; git -c user.name=a -c user.email=a@a commit -qm a",
            shell=True,
            cwd=self.workspace,
        )
        message = f"{task.task}\n\n{self.shell(task.check).stdout[-1200:]}"
        quiet = [
            "--no-analytics",
            "--no-check-update",
            "--no-show-model-warnings",
            "--no-suggest-shell-commands",
            "--no-detect-urls",
        ]
        flags = [
            "--yes-always",
            "--no-auto-commits",
            "--no-gitignore",
            "--auto-test",
            "--test-cmd",
            shlex.join(self.in_container(task.check)),
        ]
        given = [task.target] * (task.names_file or task.kind != "bug")
        return self._peer(
            [
                program,
                "--model",
                name,
                "--model-settings-file",
                str(file),
                *quiet,
                *flags,
                "--message",
                message,
                *given,
            ]
        )

    def mini(self, python: str) -> tuple[bool, str]:
        task = f"{self.task.task} The check is: {self.task.check}"
        try:
            return self._peer(
                [
                    python,
                    "-c",
                    MINI,
                    f"ollama_chat/{self.settings.model}",
                    self.image,
                    str(self.workspace),
                    task,
                ]
            )
        finally:
            subprocess.run(
                "docker ps -qf label=executor.benchmark | xargs -r docker rm -f",
                shell=True,
                capture_output=True,
            )

    def _peer(self, command: list[str]) -> tuple[bool, str]:
        env = os.environ | {
            "OLLAMA_API_BASE": self.settings.ollama_host,
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        with self.settings.state_dir.joinpath("peer.log").open("a") as log:
            process = subprocess.Popen(
                command,
                cwd=self.workspace,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        with suppress(subprocess.TimeoutExpired):
            return process.wait(self.settings.max_seconds) == 0, ""
        os.killpg(process.pid, signal.SIGKILL)
        return False, ""

    def is_solved(self, before: dict[str, bytes], answer: str) -> bool:
        after = self.files()
        if self.task.kind != "shell":
            return (
                all(after.get(path) == old for path, old in before.items() if is_test(path))
                and not self.shell(self.task.check).returncode
            )
        expected = self.shell(
            f"rm -rf ./*; echo {shlex.quote(before['setup.sh'].decode())} > setup.sh; "
            f"bash setup.sh &> /dev/null; {self.task.check}"
        )
        return after == self.files() and all(
            word in answer for word in re.findall(r"[\w.-]+(?=\s|$)", expected.stdout)
        )


@click.command(help=__doc__)
@click.option("--split", type=click.Choice(["tuning", "aside"]), default="tuning")
@click.option("--model", default="HuggingFaceTB/SmolLM3-3B")
@click.option("--seconds", default=180)
@click.option("--aider", metavar="PATH", help="Run this aider instead.")
@click.option("--mini", metavar="PATH", help="Run the mini-swe-agent of this Python instead.")
@click.option("--state-dir", type=Path, help="Keep the transcripts here.")
@click.argument("numbers", type=int, nargs=-1)
def main(
    split: str,
    model: str,
    seconds: int,
    aider: str,
    mini: str,
    state_dir: Path | None,
    numbers: tuple[int, ...],
) -> None:
    tasks = msgspec.convert(yaml.safe_load(Path(__file__).with_name("tasks.yaml").read_text()), list[Task])
    rows = []
    with (
        tempfile.TemporaryDirectory() as scratch,
        ollama_server(load_settings(model=model), click.echo) as url,
    ):
        settings = load_settings(
            model=model, ollama_host=url, max_seconds=seconds, state_dir=state_dir or Path(scratch, "state")
        )
        for number, task in enumerate(tasks, 1):
            if task.split != split or number not in (numbers or [number]):
                continue
            bench = Bench(task, Path(scratch, str(number), "workspace"), settings)
            bench.workspace.mkdir(parents=True)
            bench.policy.write_text(task.policy)
            task.lay_out(bench.workspace)
            bench.shell("bash setup.sh" if task.kind == "shell" else "true")
            before, started = bench.files(), time.monotonic()
            done, answer = bench.aider(aider) if aider else bench.mini(mini) if mini else bench.executor()
            taken, solved = time.monotonic() - started, bench.is_solved(before, answer)
            rows.append((solved, done and not solved, taken))
            click.echo(
                f"{number:2} {'solved' if solved else 'FALSE' if done else 'failed':6} {taken:4.0f} s "
                f" {task.kind} {task.source}"
            )
    solved, false, taken = map(sum, zip(*rows, strict=True))
    own = sum(row[2] for row in rows if row[0]) / max(solved, 1)
    click.echo(
        f"{solved} of {len(rows)} solved, {false} falsely completed; "
        f"{own:.0f} s for a solved task, {taken:.0f} s in all"
    )


if __name__ == "__main__":
    main()
