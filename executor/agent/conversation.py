"""The messages of a run, kept within the model's context.

Nothing is rewritten until the context is full; then half of it is freed at once. Between those steps
each prompt extends the last one, so the server's prompt cache stays warm.
"""

import copy
import json
import re
from collections.abc import Callable

from msgspec.structs import replace

from executor.errors import ModelError
from executor.text import CUT_MARK, cut_mark, map_text, size_with_cuts
from executor.transcript.events import Message, ToolCall

# About one token each, or less, for common tokenizers: digits, signs and accents are dear, words cheap.
_TOKEN = re.compile(r" ?[A-Z]?[a-z]{1,5}|\s{1,8}(?!\S)| ?[^\s\d]|.", re.DOTALL)
_MESSAGE_TOKENS = 12  # The chat template's wrapping.
_OLD_TOKENS = 40  # What stays of an old result.
_RECALLED_CALLS = 8
_NO_RESULT = "No result: the task was stopped first."


def estimate(text: str) -> int:
    return len(_TOKEN.findall(text)) + (len(text.encode(errors="replace")) - len(text)) // 2


def clip(text: str, tokens: int) -> str:
    """About `tokens` of `text`: its head and tail, with the cut stated."""
    size = estimate(text)
    if size <= tokens + _MESSAGE_TOKENS:
        return text
    kept = len(text) * max(tokens, 0) // size
    head, tail = text[: kept * 2 // 3], text[len(text) - kept // 3 :]
    # A cut that was made before may lie in this one, and must stay whole or go whole.
    for mark in CUT_MARK.finditer(text):
        if mark.start() < len(head) < mark.end():
            head = text[: mark.start()]
        if mark.start() < len(text) - len(tail) < mark.end():
            tail = text[mark.end() :]
    return head + cut_mark(size_with_cuts(text[len(head) : len(text) - len(tail)])) + tail


def message_tokens(message: Message) -> int:
    calls = sum(estimate(_spelled(call)) + _MESSAGE_TOKENS for call in message.tool_calls)
    return _MESSAGE_TOKENS + estimate(message.content) + estimate(message.thinking) + calls


class Conversation:
    def __init__(self, context_tokens: int, rules_tokens: int) -> None:
        """`rules_tokens` is what the system prompt and the tools take in every request."""
        self._context = context_tokens
        self._rules = rules_tokens
        self._scale = 1.0
        self._messages: list[Message] = []
        self._tasks: list[Message] = []
        self._dropped: list[ToolCall] = []
        self._recall = ""

    @property
    def messages(self) -> list[Message]:
        return [
            replace(message, content=message.content + self._recall)
            if message is self._tasks[-1]
            else message
            for message in self._messages
        ]

    @property
    def room(self) -> int:
        """Tokens for messages, once the rules and a reply have theirs."""
        return int(self._context * 3 / 4 / self._scale) - self._rules

    @property
    def reply_room(self) -> int:
        return max(self._context - int((self._rules + self._size()) * self._scale), self._context // 4)

    def outputs(self) -> list[str]:
        return [message.content for message in self._messages if message.role == "tool"]

    def in_view(self) -> list[str]:
        """What the model was told, and what its calls held, before its latest reply."""
        earlier = self._messages[: self._last_step()]
        arguments = (
            value for each in earlier for call in each.tool_calls for value in call.arguments.values()
        )
        return [*(each.content for each in earlier if each.role != "assistant"), *map(str, arguments)]

    def add(self, message: Message, sets_task: bool = False) -> None:
        if message.role == "user":
            self._answer_open_calls()
        if sets_task:
            self._tasks.append(message)
        self._messages.append(message)

    def back_to_task(self) -> None:
        at = next(index for index, message in enumerate(self._messages) if message is self._tasks[-1])
        del self._messages[at + 1 :]

    def with_more(self, messages: list[Message]) -> "Conversation":
        longer = copy.copy(self)
        longer._messages, longer._dropped = [*self._messages, *messages], list(self._dropped)
        return longer

    def measured(self, prompt_tokens: int) -> None:
        """Learn from the server's count of a prompt. Some leave cached tokens out, so never go lower."""
        if self._context // 8 < prompt_tokens <= self._context:  # A short prompt is mostly template.
            self._scale = max(self._scale, prompt_tokens / (self._rules + self._size()))

    def overflowed(self) -> None:
        self.measured(self._context)

    def fit(self) -> bool:
        """Shorten the conversation if it is full, and say whether it was."""
        if self._size() <= self.room:
            return False
        pinned = message_tokens(self._tasks[-1])
        if pinned > self.room:
            raise ModelError(
                f"The task, rules and tools take about {self._rules + pinned} tokens, too much for a context "
                f"of {self._context}. Raise --context-tokens, or move the task's details into a file."
            )
        free, latest = self.room - pinned, self._last_step()
        self._shorten(0, latest, _OLD_TOKENS)
        share = free // 2
        while self._size(latest) > free // 2 and share > _OLD_TOKENS // 2:
            share = share * 3 // 4
            self._shorten(latest, len(self._messages), share)
        self._drop_oldest(pinned + max(free // 2, self._size(latest) + free // 4))
        return True

    def _answer_open_calls(self) -> None:
        """Servers refuse a conversation in which a call has no result."""
        if step := self._messages[self._last_step() :]:
            for call in step[0].tool_calls[len(step) - 1 :]:
                self.add(Message(role="tool", tool=call.name, content=_NO_RESULT))

    def _size(self, start: int = 0) -> int:
        return sum(map(message_tokens, self._messages[start:])) + estimate(self._recall)

    def _last_step(self) -> int:
        replies = (index for index, message in enumerate(self._messages) if message.role == "assistant")
        return max(replies, default=len(self._messages))

    def _shorten(self, start: int, end: int, tokens: int) -> None:
        self._messages[start:end] = [
            message if message.role == "user" else _shortened(message, tokens)
            for message in self._messages[start:end]
        ]

    def _drop_oldest(self, target: int) -> None:
        """Drop whole steps, then earlier tasks. The current task and its last step stay."""
        excess = self._size() - target
        gone: set[int] = set()
        for group in [*self._old_steps(), *([task] for task in self._tasks[:-1])]:
            if excess > 0:
                excess -= sum(map(message_tokens, group))
                gone.update(map(id, group))
                self._dropped += [call for message in group for call in message.tool_calls]
        self._messages = [message for message in self._messages if id(message) not in gone]
        self._tasks = [task for task in self._tasks if id(task) not in gone]
        if self._dropped:
            recent = "\n".join(_spelled(call)[:80] for call in self._dropped[-_RECALLED_CALLS:])
            self._recall = (
                f"\n\n[{len(self._dropped)} calls that you already made are left out to save space. "
                f"The last of them:\n{clip(recent, self.room // 10)}]"
            )

    def _old_steps(self) -> list[list[Message]]:
        steps: list[list[Message]] = [[]]
        for message in self._messages[: self._last_step()]:
            if message.role == "assistant":
                steps.append([])
            if message not in self._tasks:
                steps[-1].append(message)
        return steps


def _spelled(call: ToolCall) -> str:
    return f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"


def _shortened(message: Message, tokens: int) -> Message:
    return rewritten(replace(message, thinking=""), lambda text: clip(text, tokens))


def rewritten(message: Message, change: Callable[[str], str]) -> Message:
    """The message with `change` applied to all of its text."""
    calls = [ToolCall(change(call.name), map_text(call.arguments, change)) for call in message.tool_calls]
    return replace(
        message, content=change(message.content), thinking=change(message.thinking), tool_calls=calls
    )
