"""What the loop needs of a model."""

import json
from collections.abc import Generator, Sequence
from typing import Any, Protocol

import msgspec
from msgspec import Struct

from executor.errors import ModelError
from executor.text import map_text
from executor.tool_spec import ToolSpec
from executor.transcript.events import Message, ToolCall


class ModelInfo(Struct, frozen=True, kw_only=True):
    name: str
    context_tokens: int
    digest: str = ""
    native_calls: bool = True
    thinks: bool = False
    continues: bool = False
    """Its server goes on with a last message that is the model's own."""
    parameters: int | None = None


class Request(Struct, kw_only=True):
    messages: Sequence[Message]
    max_tokens: int
    tools: Sequence[ToolSpec] = ()
    schema: dict[str, Any] | None = None
    """A JSON Schema that the reply must fit."""
    temperature: float | None = None
    """None keeps the model's own sampling settings."""
    think: bool | None = None
    stop: Sequence[str] = ()
    alternatives: int = 0
    """How many of the likeliest tokens to report at each step, where the server can."""


class Token(Struct):
    text: str
    alternatives: list[tuple[str, float]]
    """Each with the logarithm of its probability."""


class Reply(Struct, kw_only=True):
    """A whole reply, or one streamed piece of it."""

    content: str = ""
    thinking: str = ""
    calls: list[ToolCall] = []
    tokens: list[Token] = []
    prompt_tokens: int = 0
    reply_tokens: int = 0
    done: bool = False
    cut: bool = False
    """It ended at the token limit."""

    def extend(self, piece: "Reply") -> None:
        self.content += piece.content
        self.thinking += piece.thinking
        self.calls += piece.calls
        self.tokens += piece.tokens
        self.prompt_tokens = piece.prompt_tokens or self.prompt_tokens
        self.reply_tokens = piece.reply_tokens or self.reply_tokens
        self.done |= piece.done
        self.cut |= piece.cut


class Model(Protocol):
    info: ModelInfo

    def stream(self, request: Request, timeout: float) -> Generator[Reply]:
        """The reply in pieces. Raises ModelError, also when the server is silent for `timeout` seconds."""


def recordable(value: Any) -> Any:
    """`value` as plain JSON. Raises ValueError for NaN, half a surrogate pair or very deep nesting."""
    try:
        return map_text(msgspec.json.decode(json.dumps(value)), str)
    except msgspec.DecodeError as error:
        raise ValueError(error) from error


class PassingError(ModelError):
    """The same request may succeed in a moment."""


class ContextOverflow(ModelError):
    """The request does not fit the model's context."""


class UnreadableCall(ModelError):
    """The model wrote a call that could not be parsed."""
