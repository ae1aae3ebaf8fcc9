"""`executor mcp` as a process, driven by the SDK's client under both ways of asking the user."""

import asyncio
import os
import signal
import subprocess

import pytest
from mcp import Client, MCPError, StdioServerParameters, types

from tests.support import EXECUTOR, events

POLICY = """
version: 1
extends: workspace
commands: {ask: [touch], deny: [mkdir]}
"""


@pytest.fixture
def arguments(workspace, tmp_path):
    (tmp_path / "policy.yaml").write_text(POLICY)
    return ["mcp", "-w", str(workspace), "-p", str(tmp_path / "policy.yaml")]


@pytest.fixture
def converse(arguments):
    def converse(conversation, **options):
        async def connect():
            server = StdioServerParameters(command=EXECUTOR, args=arguments, env=dict(os.environ))
            async with Client(server, **options) as client:
                await conversation(client)

        asyncio.run(connect())

    return converse


def recorded(state_dir, kind):
    [transcript] = (state_dir / "runs").glob("*.jsonl")
    return events(transcript, kind)


async def bash(client, command):
    return await client.call_tool("bash", {"command": command})


def test_a_session_is_a_guarded_run_with_a_transcript_and_undo(converse, workspace):
    async def conversation(client):
        offered = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert offered["write_file"].input_schema["required"] == ["path", "content"]
        assert not offered.keys() & {"ask_user", "http_get"}
        written = await client.call_tool("write_file", {"path": "a.txt", "content": "héllo"})
        assert written.structured_content["changed"] == ["a.txt"]
        results = await asyncio.gather(*(bash(client, f"cat a.txt; echo {n}") for n in range(5)))
        assert [result.content[0].text for result in results] == [f"héllo{n}" for n in range(5)]
        for command, reason in (("mkdir b", "mkdir"), ("touch b", "cannot ask")):
            refused = await bash(client, command)
            assert refused.is_error and reason in refused.content[0].text
        assert (await client.call_tool("no_such_tool", {})).is_error

        with pytest.raises(TimeoutError):
            await asyncio.wait_for(bash(client, "sleep 100; echo > late"), 1)
        assert (await asyncio.wait_for(bash(client, "ls"), 50)).content[0].text == "a.txt"

    converse(conversation)
    subprocess.run([EXECUTOR, "verify", "last"], check=True)
    subprocess.run([EXECUTOR, "undo", "last"], cwd=workspace, check=True)
    assert list(workspace.iterdir()) == []


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_clients_user_answers_what_the_policy_asks(converse, workspace, state_dir, mode):
    answers = [("decline", None), ("accept", {}), ("cancel", None), ("accept", {"for_this_run": True})]
    questions = []

    async def ask(context, params):
        questions.append(params.message)
        action, content = answers.pop(0)
        return types.ElicitResult(action=action, content=content)

    async def conversation(client):
        await client.call_tool("write_file", {"path": "run.sh", "content": "touch c"})
        commands = ["touch a # \x1b[2J", "touch b", "bash run.sh", "touch d", "touch e"]
        failed = [(await bash(client, command)).is_error for command in commands]
        assert failed == [True, False, True, False, False]

    converse(conversation, mode=mode, elicitation_callback=ask)
    assert sorted(path.name for path in workspace.iterdir()) == ["b", "d", "e", "run.sh"]
    assert "| touch a # \\x1b[2J\n" in questions[0]
    assert [event["approver"] for event in recorded(state_dir, "approval")] == ["mcp"] * 4 + ["earlier"]


def test_an_answer_covers_only_the_call_that_asked(converse, workspace):
    async def never(context, params):
        raise AssertionError

    async def conversation(client):
        async def call(command, **retry):
            return await client.session.call_tool(
                "bash", {"command": command}, allow_input_required=True, **retry
            )

        asked = await call("touch asked")
        yes = {"approval": types.ElicitResult(action="accept")}
        await call("touch other", request_state=asked.request_state, input_responses=yes)
        with pytest.raises(MCPError, match="No call is waiting"):
            await call("touch again", request_state=asked.request_state, input_responses=yes)
        await call("touch unanswered")

    converse(conversation, elicitation_callback=never)
    assert [path.name for path in workspace.iterdir()] == ["asked"]


def test_sigterm_ends_the_run_cleanly(arguments, state_dir):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([EXECUTOR, *arguments], **pipes) as server:
        assert b"Serving MCP" in server.stderr.readline()
        server.send_signal(signal.SIGTERM)
        assert server.wait(60) == 130
        assert server.stdout.read() == b""
    assert [event["status"] for event in recorded(state_dir, "run_ended")] == ["interrupted"]
