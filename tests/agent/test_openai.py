import json
from contextlib import closing

import pytest

from executor.errors import ModelError
from executor.models.base import Reply, Request
from executor.models.connect import open_model
from executor.models.openai import OpenAIModel
from executor.settings import load_settings
from executor.transcript.events import Message, ToolCall


def event(finish_reason=None, **delta):
    return b"data: " + json.dumps({"choices": [{"delta": delta, "finish_reason": finish_reason}]}).encode()


def fragment(index, **function):
    return event(tool_calls=[{"index": index, "function": function}])


def test_calls_are_joined_from_fragments_and_results_carry_their_ids(model):
    model.play(
        [
            b": keep-alive",
            event(reasoning_content="hm"),
            fragment(0, name="bash", arguments='{"comm'),
            fragment(1, name="list_files"),
            fragment(0, arguments='and": "ls"}'),
            event("tool_calls"),
            b'data: {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 4}}',
            b"data: [DONE]",
        ]
    )
    calls = [ToolCall("bash", {"command": "ls"}), ToolCall("list_files", {})]
    earlier = [
        Message(role="assistant", content="", tool_calls=calls),
        *[Message(role="tool", content="a")] * 2,
    ]
    reply = Reply()
    with closing(OpenAIModel(f"{model.url}/v1", "any", 4096)) as endpoint:
        for piece in endpoint.stream(Request(messages=earlier, max_tokens=50), timeout=10):
            reply.extend(piece)
    assert reply == Reply(thinking="hm", calls=calls, prompt_tokens=9, reply_tokens=4, done=True)
    asked, *results = model.requests[0]["messages"]
    assert [call["id"] for call in asked["tool_calls"]] == [result["tool_call_id"] for result in results]


@pytest.mark.parametrize(
    ("url", "remedy"), [("https://models.example/v1", "--allow-cloud"), ("localhost:8000", "not a URL")]
)
def test_an_endpoint_elsewhere_needs_permission(url, remedy):
    with pytest.raises(ModelError, match=remedy), open_model(load_settings(openai_url=url), print):
        pass
