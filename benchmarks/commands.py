"""Each tool through Python and MCP, and each command through the command line, at usual and tenfold size.

python benchmarks/commands.py
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from mcp import Client, StdioServerParameters

from executor import Executor

EXECUTOR = str(Path(sys.executable).with_name("executor"))
FILES, LINES, CALLS = 1000, 200, 20
COMMANDS = [
    ["--help"],
    ["policy", "check", "git status && grep -rn TODO src | head"],
    ["policy", "test"],
    ["policy", "show"],
    ["policy", "replay", "RUN"],
    ["policy", "draft", "RUN"],
    ["runs"],
    ["show", "RUN"],
    ["verify", "RUN"],
    ["review", "RUN"],
    ["review", "RUN", "--format", "html"],
    ["diff", "RUN"],
    ["undo", "-n", "RUN"],
    ["exec", "ls"],
]
figures = defaultdict(list)


def calls(scale, number):
    text = "".join(f"value_{line} = compute({line}, {number})\n" for line in range(LINES * scale))
    yield "write_file", {"path": f"new/{number}.py", "content": text}
    yield "read_file", {"path": f"new/{number}.py"}
    yield "edit_file", {"path": f"new/{number}.py", "old": "value_7 =", "new": "seventh ="}
    yield "rename_file", {"path": f"new/{number}.py", "new_path": f"new/{number}.txt"}
    yield "list_files", {}
    yield "bash", {"command": f"cat new/{number}.txt"}


def project(folder, scale):
    for number in range(FILES * scale):
        (folder / f"src/{number // 50}").mkdir(parents=True, exist_ok=True)
        (folder / f"src/{number // 50}/{number}.py").write_text(f"number = {number}\n" * 40)
    return folder


def note(name, times):
    figures[name].append(statistics.median(times) * 1000)


def through_python(workspace, scale):
    times = defaultdict(list)
    with Executor(workspace) as ex:
        for number in range(CALLS * scale):
            for tool, arguments in calls(scale, number):
                started = time.perf_counter()
                assert ex.call(tool, **arguments).ok
                times[tool].append(time.perf_counter() - started)
    for tool, each in times.items():
        note(f"Python: `{tool}`", each)
    return ex.run_id


async def through_mcp(workspace, scale):
    times = defaultdict(list)
    server = StdioServerParameters(command=EXECUTOR, args=["mcp", "-w", str(workspace)], env=dict(os.environ))
    async with Client(server) as client:
        for number in range(CALLS):
            for tool, arguments in calls(scale, number):
                started = time.perf_counter()
                assert not (await client.call_tool(tool, arguments)).is_error
                times[tool].append(time.perf_counter() - started)
    for tool, each in times.items():
        note(f"MCP: `{tool}`", each)


def through_command_line(workspace, run_id):
    for words in COMMANDS:
        command, times = [EXECUTOR, *(run_id if word == "RUN" else word for word in words)], []
        for _ in range(3):
            started = time.perf_counter()
            subprocess.run(command, cwd=workspace, capture_output=True, check=True)
            times.append(time.perf_counter() - started)
        note(f"`executor {' '.join(word for word in words if ' ' not in word)}`", times)


if __name__ == "__main__":
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["EXECUTOR_STATE_DIR"] = f"{folder}/state"
            workspace = project(Path(folder, "python"), scale)
            run_id = through_python(workspace, scale)
            asyncio.run(through_mcp(project(Path(folder, "mcp"), scale), scale))
            through_command_line(workspace, run_id)
    print("| Median, ms | Usual | Tenfold |\n|---|---|---|")
    for name, (usual, tenfold) in figures.items():
        print(f"| {name} | {usual:.1f} | {tenfold:.1f} |")
