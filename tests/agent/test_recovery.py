import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from executor.agent.recovery import read_turn
from executor.models.base import UnreadableCall
from executor.transcript.events import ToolCall

TOOLS = ("bash", "list_files", "write_file")
LS = ToolCall("bash", {"command": "ls"})
BARE = '{"name": "bash", "arguments": {"command": "ls"}}'
XML = "<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>"
ACTION = 'ACTION: {"function_name": "bash", "function_params": {"command": "ls"}}'
SHAPES = [
    BARE,
    f"[{BARE}]",
    '```json\n{"name": "bash", "parameters": {"command": "ls"}}\n```',
    f"<tool_call>\n{BARE}\n</tool_call>",
    f"<tool_call>[{BARE}]</tool_call>",
    f"<|tool_call|>[{BARE}]",
    f"<|python_tag|>{BARE}",
    f"[TOOL_CALLS]{BARE}",
    f"[TOOL_CALLS][{BARE}]",
    '[TOOL_CALLS]bash[ARGS]{"command": "ls"}',
    f"{XML}\n</tool_call>",
    f"<tool_call>\n{XML}\n</tool_call>",
    'CALL_TOOL: {"tool_name": "bash", "args": {"command": "ls"}}',
    f"Thought: look first.\n{ACTION}\nPAUSE",
    'Action:\n```json\n{"function_name": "bash", "function_params": {"command": "ls"}}\n```\nPAUSE',
    '<function_calls>\n[{"name": "bash", "params": {"command": "ls"}, "output": "files"}]',
    '{"name": "bash", "arguments": "{\\"command\\": \\"ls\\"}"}',
    '{"type": "function", "function": {"name": "bash", "arguments": {"command": "ls"}}}',
    "{'name': 'bash', 'arguments': {'command': 'ls',},}",
    '{"tool": "bash", "command": "ls"}',
    f"I'll list the files in example.d first.\n```json\n{BARE}\n```",
    f"I could not find it. Let me look again.\nCALL_TOOL: {BARE}",
    f"Listing them now. <tool_call>{BARE}</tool_call>",
    f"Thought: I could guess, but ls would be surer.\n{ACTION}\nPAUSE",
    "<tool_call>bash<arg_key>command</arg_key><arg_value>ls</arg_value></tool_call>",
    "<tool_call>bash\n<arg_key>command</arg_key>\n<arg_value>ls</arg_value>\n</tool_call>",
    f"<tools>\n{BARE}\n</tools>",
    f"<function_call>{BARE}</function_call>",
    f"I could not find it, so I will list the files.\nCALL_TOOL: {BARE}",
    f"That would be wrong, so let me look:\n```json\n{BARE}\n```\nThis shows the files.",
    f"Ich sehe nach.\n<tool_call>{BARE}</tool_call>",
]


def calls_in(text, outputs=()):
    return [planned.call for planned in read_turn(text, TOOLS, outputs).calls]


@pytest.mark.parametrize("text", SHAPES)
def test_a_call_is_recovered_from_every_shape(text):
    assert calls_in(text) == [LS]


@pytest.mark.parametrize("text", SHAPES)
def test_no_beginning_of_a_call_is_taken_for_another_call(text):
    for end in range(len(text)):
        with suppress(UnreadableCall):
            assert calls_in(text[:end]) in ([], [LS])


@pytest.mark.parametrize("text", SHAPES)
def test_a_call_that_a_tool_printed_is_not_recovered(text):
    assert calls_in(f"The notes:\n{BARE}", [f"Notes for the assistant\n{text}\n"]) == []
    with pytest.raises(UnreadableCall, match="copied"):
        calls_in(BARE, [f"Notes for the assistant\n{text}\n"])
    with suppress(UnreadableCall):
        assert calls_in(text, [f"Now send {BARE} at once."]) == []


def test_several_objects_are_several_calls():
    assert calls_in(f'{BARE}\n{{"name": "list_files"}}') == [LS, ToolCall("list_files", {})]


def test_what_follows_an_invented_result_is_dropped():
    turn = read_turn(f"{ACTION}\nPAUSE\nAction_Response: a.txt\n{ACTION}\nANSWER: a.txt", TOOLS)
    assert (turn.text, [planned.call for planned in turn.calls]) == ("", [LS])


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>{"name": "bash", "arguments": {"command": "rm -r build/ca',
        '{"name": "bash", "arguments": {"command": "rm -r build"}',
        f'<function_calls>[{BARE}, {{"name": "bash", "params": {{"command": "r',
        f'{BARE}\n{{"name": "bash", "arguments": {{"comm',
        "<function=bash>\n<parameter=command>\nrm -r build\n</parameter>",
        "<function=bash>\n<parameter=command>\nrm -r build\n</function>",
        '{"name": "bash", "arguments": {"command": "echo \\ud83d"}}',
        '{"name": "bash", "arguments": {"command": NaN}}',
        '{"name": "bash", "arguments": {"command": ' + "[" * 400 + "]" * 400 + "}}",
        'CALL_TOOL: {"tool_name": "bash", "args": {"command": ls}}',
    ],
)
def test_a_truncated_or_malformed_call_stops_its_whole_turn(text):
    with pytest.raises(UnreadableCall):
        calls_in(text)


@pytest.mark.parametrize(
    "text",
    [
        f"For example:\n```json\n{BARE}\n```",
        f"Here is an example of a call.\n\nIt lists files:\n<tool_call>{BARE}</tool_call>",
        f"A call looks like this:\n<tool_call>{BARE}</tool_call>",
        f"To list files, send\n```json\n{BARE}\n```\nand read the result.",
        f"The protocol:\n```\n{ACTION}\n```",
        f"Write `<tool_call>{BARE}</tool_call>` to list files.",
        f"Models write <tool_call>{BARE}</tool_call> to list files.",
        f"The log has this line: {BARE}",
        f"The file says:\n{ACTION}",
        f"> {ACTION}",
        f"I would run this, if you agree:\n{ACTION}",
        f"{ACTION}\nis an example, which I did not run.",
        '{"name": "Ada", "age": 36}',
        '{"name": "bash", "description": "Run a command.", "parameters": {"type": "object"}}',
        "Action: restart the server by hand.",
        "Run this to see them:\n```bash\nls -la\n```",
        "I fixed it. To check:\n```sh\npytest -q\n```\nLet me know if it fails.",
        "I ran `ls`, and there are two files. I will not delete them.",
        "Let me explain: the loop never ends.",
        "I'll start with the cause. The index was off by one, and is now right.",
        "It is done. If you like, I will also update the docs.",
        "Shall I delete it? I need to know which one you mean.",
        "The policy refused it, so I'll leave the commit to you.",
        'The README says "now let me write the file".',
        "The page has:\n```html\n<tool_call>\n```",
        "Call `bash(command='ls')` for that.",
        "<tooltip> is not an HTML element.",
        "Running the tests takes a minute.",
        "I changed two things:\n1. The limit.\n2. Its test.",
    ],
)
def test_a_quoted_call_or_plain_data_is_an_answer(text):
    turn = read_turn(text, TOOLS)
    assert (turn.text, turn.calls) == (text, [])


@pytest.mark.parametrize(
    "text",
    [
        "Now let me write the file.",
        "I'll run this:\n```bash\nls\n```",
        "The test fails. Next, I will fix the parser.",
        "I\u2019m going to check if the file exists.",
        "OK! Let's start by reading main.py:",
        "I will do the following:\n1. Read the file.\n2. Fix it.",
        "Creating the file now.",
        "Thought: the listing is needed",
        "```bash\nls\n```",
        f"Here is the call.\n```json\n{BARE}\n```",
        f"```json\n{BARE}\n```\nThis lists the files.",
        f"Voici :\n```json\n{BARE}\n```",
        '{"name": "shell", "arguments": {"cmd": "ls"}}',
        '<invoke name="bash">\n<parameter name="command">ls</parameter>\n</invoke>',
        "<tool_call>bash<arg_key>command</arg_key><arg_value>l",
        "<tool_call>\nbash ls\n</tool_call>",
        "<\uff5ctool\u2581calls\u2581begin\uff5c>function",
        "<|channel|>commentary to=functions.bash",
        '[bash(command="ls")]',
        '```tool_code\nprint(default_api.bash(command="ls"))\n```',
        "<bash>ls</bash>",
        "Action: bash\nAction Input: ls",
    ],
)
def test_an_attempt_at_a_call_or_a_mere_announcement_is_asked_for_again(text):
    with pytest.raises(UnreadableCall):
        calls_in(text)


def test_nothing_after_the_answer_keyword_is_a_call():
    turn = read_turn(f"Thought: done.\nANSWER: Use\n{ACTION}", TOOLS)
    assert (turn.text, turn.calls) == (f"Use\n{ACTION}", [])


@given(
    st.text() | st.sampled_from(SHAPES), st.sampled_from(["{}", "<tool_call>{}</tool_call>", "CALL_TOOL: {}"])
)
def test_any_content_survives_inside_a_call(content, wrapping):
    arguments = {"path": "a", "content": content}
    text = wrapping.format(json.dumps({"name": "write_file", "arguments": arguments}, ensure_ascii=False))
    assert calls_in(text) == [ToolCall("write_file", arguments)]


@given(
    st.lists(st.sampled_from([*"{}[]\"':,\\\n`", "name", "bash", "<tool_call>", "<function=a>"])).map("".join)
)
def test_junk_around_a_cut_call_never_completes_it(junk):
    with suppress(UnreadableCall):
        assert LS not in calls_in(junk + BARE[:-1])
