import json
import subprocess
import time
from pathlib import Path

import pytest

from executor.secrets import MASK
from tests.network.servers import Site
from tests.support import EXECUTOR

EXAMPLES = Path(__file__).parents[2] / "examples" / "tools"
TOOLS = """
import asyncio, enum, os, pathlib, subprocess, time

open("/tmp/loaded-by-operator-tools-test", "w").close()
calls = 0

class Size(enum.Enum):
    SMALL = "small"

def count(step: int = 1) -> int:
    "Count."
    global calls
    calls += step
    print("noise")
    return calls

async def describe(sizes: list[Size], path: pathlib.Path | None) -> dict:
    "Describe."
    await asyncio.sleep(0)
    return {"size": sizes[0].name, "suffix": path and path.suffix}

def python(code: str) -> object:
    "Evaluate."
    return eval(code)

def shell(command: str) -> None:
    "Run."
    subprocess.run(command.split(), check=True)

def wipe() -> None:
    "Wipe."
"""


@pytest.fixture
def with_tools(start, workspace):
    (workspace / "tools.py").write_text(TOOLS)
    tools = f"tools: {{file: {workspace / 'tools.py'}, allow: ['*'], deny: [wipe]}}"
    return lambda more="", **options: start(f"extends: workspace\n{tools}\n{more}", **options)


def test_functions_run_in_the_container_and_keep_their_state(with_tools):
    executor = with_tools()
    assert [executor.call("count", **arguments).output for arguments in ({}, {"step": "2"})] == ["1", "3"]
    result = executor.call("describe", sizes=["small"], path="a.txt")
    assert json.loads(result.output) == {"size": "SMALL", "suffix": ".txt"}
    assert executor.call("python", code="os.getpid() != 1 and os.uname().nodename").output == "sandbox"
    assert not Path("/tmp/loaded-by-operator-tools-test").exists()

    assert executor.call("count", step="many").refused
    assert executor.call("wipe").verdict == "deny"
    assert "wipe" not in [spec.name for spec in executor.door.specs()]
    for code, complaint in (
        ("1/0", "ZeroDivisionError: division by zero (tools.py:"),
        ("exit(3)", "SystemExit"),
    ):
        result = executor.call("python", code=code)
        assert not result.ok and complaint in result.output
    result = executor.call("python", code="'a ' * 5_000_000 + 'end'")
    assert result.truncated and result.output.endswith("end")
    executor.call("bash", command="echo > made-by-the-shell")
    assert executor.call("count").output == "4"


def test_state_outlasts_a_crash_a_timeout_and_a_new_container(with_tools):
    executor = with_tools("limits: {command_seconds: 2}")
    executor.call("count")
    assert executor.call("python", code="os._exit(7)").exit_code == 7
    assert executor.call("python", code="time.sleep(100)").timed_out
    result = executor.call("count")
    assert result.ok and result.output.startswith("2\n") and "loaded again" in result.output
    executor._sandboxes["tools"].running().close()
    assert executor.call("count").output.startswith("3\n")


def test_between_calls_a_tools_writes_are_the_runs_and_the_users_are_not(with_tools, workspace):
    executor = with_tools()
    later = "__import__('threading').Timer(0.5, lambda: open('late', 'w')).start()"
    executor.call("python", code=f"open('notes', 'w').close() or {later}")
    time.sleep(1)
    (workspace / "mine").write_text("by the user")
    assert executor.call("bash", command="ls").output.split() == ["late", "mine", "notes", "tools.py"]
    executor.__exit__(None, None, None)
    subprocess.run([EXECUTOR, "undo", executor.run_id], check=True)
    assert sorted(path.name for path in workspace.iterdir()) == ["mine", "tools.py"]


def test_command_and_file_rules_bind_what_a_function_does(with_tools, workspace):
    (workspace / ".env").write_text("hidden")
    asked = []
    executor = with_tools(
        "commands: {ask: [touch], deny: [mkdir]}", approve=lambda r: not asked.append(r.tool)
    )
    assert executor.call("shell", command="echo printed").output == "printed\n"
    result = executor.call("shell", command="mkdir folder")
    assert not result.ok and "mkdir" in result.denied[0]
    assert (executor.call("shell", command="touch made").changed, asked) == (["made"], ["shell"])
    assert "hidden" not in executor.call("shell", command="cat .env").output
    assert not executor.call("python", code="open('tools.py', 'w')").ok
    assert not executor.call("write_file", path="tools.py", content="").ok


def test_the_shell_reaches_neither_the_tools_process_nor_its_secrets(with_tools, monkeypatch):
    monkeypatch.setenv("DESK_KEY", "swordfish")
    executor = with_tools("secrets: [{env: DESK_KEY, to: [tools]}]")
    assert MASK.fullmatch(executor.call("python", code="os.environ['DESK_KEY']").output)
    result = executor.call(
        "bash", command="grep -las -e 'DESK_KE[Y]=' -e 'operator_tool[s]' /proc/*/{environ,cmdline}"
    )
    assert result.output == ""


def test_the_help_desk_restarts_a_service_only_with_approval(start):
    answers, shown = [False, True], []
    executor = start(
        EXAMPLES / "helpdesk" / "policy.yaml", approve=lambda r: shown.append(r.detail) or answers.pop(0)
    )
    assert "db-01" in json.loads(executor.call("list_servers").output)
    assert "93% full" in executor.call("check_disk", server="db-01").output
    for state in ("stopped", "running"):
        assert executor.call("restart_service", server="web-02", service="nginx").verdict == "ask"
        assert state in executor.call("check_service", server="web-02", service="nginx").output
    assert shown[0] == "restart_service(server='web-02', service='nginx')"


def test_the_response_time_example_obeys_the_network_list(start, tmp_path):
    site = Site(tmp_path)
    executor = start(
        f"extends: {EXAMPLES}/response-time/policy.yaml\nnetwork: {{allow: ['{site.authority}']}}"
    )
    assert "answered 200" in executor.call("get_response_time", url=f"{site.url}/hello").output
    result = executor.call("get_response_time", url="unlisted.test")
    assert not result.ok and "unlisted.test:443" in result.denied[0]
    site.stop()


def test_the_city_example_chains(start):
    executor = start(EXAMPLES / "city" / "policy.yaml")
    city = executor.call("pick_city").output
    assert json.loads(executor.call("look_up_city", city=city).output)["city"] == city
