import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from executor.agent.conversation import Conversation, message_tokens
from executor.errors import ModelError
from executor.transcript.events import Message, ToolCall

STEP = st.lists(st.integers(0, 3000), max_size=4)


@settings(max_examples=40)
@given(st.lists(st.lists(STEP, max_size=8), min_size=1, max_size=3))
def test_the_task_stays_and_every_call_keeps_its_result_within_the_context(tasks):
    conversation = Conversation(2048, rules_tokens=600)
    for number, steps in enumerate(tasks):
        conversation.add(Message(role="user", content=f"task {number}"), sets_task=True)
        for sizes in steps:
            calls = [ToolCall("bash", {"command": "x " * size}) for size in sizes]
            conversation.add(Message(role="assistant", content="on it", tool_calls=calls))
            for size in sizes:
                conversation.add(Message(role="tool", tool="bash", content="é1 " * size))
            conversation.fit()
            messages = conversation.messages
            assert sum(map(message_tokens, messages)) <= conversation.room
            assert any(message.content.startswith(f"task {number}") for message in messages)
            results = sum(message.role == "tool" for message in messages)
            assert sum(len(message.tool_calls) for message in messages) == results


def test_one_huge_result_does_not_push_out_an_earlier_task():
    conversation = Conversation(4096, rules_tokens=600)
    for task in ("Never touch main.", "Go on."):
        conversation.add(Message(role="user", content=task), sets_task=True)
    conversation.add(Message(role="assistant", content="", tool_calls=[ToolCall("bash", {})]))
    conversation.add(Message(role="tool", content="1\n" * 9000))
    assert conversation.fit() and conversation.messages[0].content == "Never touch main."


def test_a_task_that_cannot_fit_is_refused_rather_than_cut():
    conversation = Conversation(1024, rules_tokens=300)
    conversation.add(Message(role="user", content="word " * 1000), sets_task=True)
    with pytest.raises(ModelError, match="--context-tokens"):
        conversation.fit()


def test_a_higher_count_from_the_server_leaves_less_room():
    conversation = Conversation(4096, rules_tokens=1000)
    room = conversation.room
    conversation.measured(10)
    assert conversation.room == room
    conversation.measured(2000)
    assert conversation.room == 4096 * 3 / 4 / 2 - 1000
