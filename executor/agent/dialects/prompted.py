"""Tools described in the prompt and called in text, for a model with no tool support."""

import json
from collections.abc import Sequence

from executor.agent.attempts import Attempt
from executor.agent.dialects.native import RULES, Dialect
from executor.models.base import Request
from executor.transcript.events import Message, ToolCall

_FORMAT = """\
To call a tool, end your reply with this line and wait for the result:
CALL_TOOL: {"tool": "NAME", "args": {"ARGUMENT": "value"}}
For several calls, write a line for each. Give one an "output" name, and a later one can use its result:
CALL_TOOL: {"tool": "NAME", "args": {}, "output": "found"}
CALL_TOOL: {"tool": "NAME", "args": {"ARGUMENT": "{{found}}"}}
A reply with no call is your final answer."""


def call_json(call: ToolCall, **before: str) -> str:
    return json.dumps({**before, "tool": call.name, "args": call.arguments}, ensure_ascii=False)


class Prompted(Dialect):
    def _preamble(self) -> list[Message]:
        tools = "\n".join(
            f"- {spec.name}: {spec.description} Arguments: {json.dumps(spec.parameters, ensure_ascii=False)}"
            for spec in self.specs.values()
        )
        return [Message(role="system", content=f"{RULES}\n\nTools:\n{tools}\n\n{_FORMAT}")]

    def request(self, messages: Sequence[Message], attempts: Sequence[Attempt], room: int) -> Request:
        """The conversation as alternating plain turns, which is all that some chat templates take."""
        turns: list[Message] = []
        for message in [*self.preamble, *messages]:
            if message.role == "tool":
                turn = Message(role="user", content=f"Result of {message.tool}:\n{message.content}")
            elif message.role == "assistant":
                turn = Message(role="assistant", content=self._spell(message))
            else:
                turn = message
            if turns and turns[-1].role == turn.role:
                turn = Message(role=turn.role, content=f"{turns.pop().content}\n\n{turn.content}")
            turns.append(turn)
        return Request(messages=turns, max_tokens=room)

    def _spell(self, reply: Message) -> str:
        return "\n".join(
            [reply.content, *(f"CALL_TOOL: {call_json(call)}" for call in reply.tool_calls)]
        ).strip()
