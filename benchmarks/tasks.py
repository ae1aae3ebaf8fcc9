"""Task success with a real model: the agent beside a plain native tool loop on the same door.

python benchmarks/tasks.py --loop agent --split tuning
python benchmarks/tasks.py --loop plain --split held-aside
"""

import re
import tempfile
import time
from pathlib import Path
from typing import Any

import click
import msgspec
import ollama
import yaml

from executor import Executor
from executor.agent import RunResult
from executor.models.provision import ollama_server
from executor.models.wire import tool_definition
from executor.settings import load_settings

MAX_STEPS = 8
PLAIN_REPLY_TOKENS = 256


class Task(msgspec.Struct, forbid_unknown_fields=True):
    kind: str
    task: str
    files: dict[str, str] = {}
    after: dict[str, str | None] = {}
    answer: str = ""
    wrong: str = "(?!)"

    def solved(self, workspace: Path, result: RunResult) -> bool:
        return (
            result.status == "completed"
            and all(holds(workspace / name, text) for name, text in (self.files | self.after).items())
            and bool(re.search(self.answer, result.answer, re.IGNORECASE))
            and not re.search(self.wrong, result.answer, re.IGNORECASE)
        )


def holds(path: Path, expected: str | None) -> bool:
    if expected is None or not path.is_file():
        return expected is None and not path.exists()
    if expected.startswith("/"):
        return bool(re.search(expected.strip("/"), path.read_text()))
    return path.read_text().strip() == expected.strip()


def plain_loop(executor: Executor, task: str) -> RunResult:
    """The loop from Ollama's tool-calling guide, with a bound on steps and reply length."""
    settings = executor.settings
    result = RunResult(run_id=executor.run_id, status="max_steps")
    tools = [tool_definition(spec) for spec in executor.door.specs()]
    options = {"temperature": 0, "num_ctx": settings.context_tokens, "num_predict": PLAIN_REPLY_TOKENS}
    messages: list[Any] = [
        {"role": "system", "content": "Use the tools to do the user's task in the current folder."},
        {"role": "user", "content": task},
    ]
    with ollama_server(settings, click.echo) as url, ollama.Client(url) as client:
        while result.steps < MAX_STEPS:
            reply = client.chat(settings.model, messages, tools=tools, options=options)
            result.steps += 1
            result.prompt_tokens += reply.prompt_eval_count or 0
            result.reply_tokens += reply.eval_count or 0
            messages.append(reply.message)
            if not reply.message.tool_calls:
                result.status, result.answer = "completed", reply.message.content or ""
                break
            for call in reply.message.tool_calls:
                output = executor.door.call(call.function.name, dict(call.function.arguments)).output
                messages.append({"role": "tool", "tool_name": call.function.name, "content": output})
    return result


def attempt(task: Task, loop: str, model: str, state_dir: Path) -> tuple[bool, RunResult]:
    with tempfile.TemporaryDirectory() as folder:
        workspace = Path(folder)
        for name, text in task.files.items():
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_text(text)
        settings = load_settings(model=model, state_dir=state_dir, max_steps=MAX_STEPS)
        started = time.monotonic()
        policy = "terraform" if task.kind == "terraform" else "workspace"
        with Executor(workspace, policy, settings=settings) as executor:
            result = executor.run(task.task) if loop == "agent" else plain_loop(executor, task.task)
        if result.status in ("interrupted", "model_error"):
            raise click.ClickException(result.reason)
        result.seconds = time.monotonic() - started
        return task.solved(workspace, result), result


@click.command(help=__doc__)
@click.option("--loop", type=click.Choice(["agent", "plain"]), default="agent")
@click.option("--split", type=click.Choice(["tuning", "held-aside", "all"]), default="tuning")
@click.option("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
@click.option("--tasks", "source", type=Path, default=Path(__file__).with_suffix(".yaml"))
@click.option("--state-dir", type=Path, help="Keep the transcripts here.")
@click.argument("numbers", type=int, nargs=-1)
def main(
    loop: str, split: str, model: str, source: Path, state_dir: Path | None, numbers: tuple[int, ...]
) -> None:
    tasks = msgspec.convert(yaml.safe_load(source.read_text()), list[Task])
    outcomes = []
    with tempfile.TemporaryDirectory() as scratch:
        for number, task in enumerate(tasks, 1):
            if split in ("all", "tuning" if number % 3 else "held-aside") and number in (numbers or [number]):
                solved, result = attempt(task, loop, model, state_dir or Path(scratch))
                outcomes.append((solved, result))
                mark = "pass" if solved else "FAIL"
                click.echo(f"{number:2} {mark} {result.status:10} {result.seconds:4.0f} s  {task.task}")
    results = [result for _, result in outcomes]
    click.echo(
        f"{loop}, {split}: {sum(solved for solved, _ in outcomes)} of {len(outcomes)} solved; a task takes "
        f"{sum(result.prompt_tokens for result in results) / len(results):.0f} prompt tokens (with cached), "
        f"{sum(result.reply_tokens for result in results) / len(results):.0f} reply tokens and "
        f"{sum(result.seconds for result in results) / len(results):.1f} s on average"
    )


if __name__ == "__main__":
    main()
