"""A model behind an OpenAI-compatible chat completions endpoint."""

import json
from collections import defaultdict, deque
from collections.abc import Generator, Iterator, Sequence
from itertools import count
from typing import Any

import httpx

from executor.models.base import ModelInfo, Reply, Request
from executor.models.provision.address import without_login
from executor.models.provision.catalog import client_options
from executor.models.wire import native_call, server_error, tool_definition, transport_errors
from executor.transcript.events import Message


class OpenAIModel:
    def __init__(self, url: str, name: str, context_tokens: int, key: str = "") -> None:
        self._url = without_login(url)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._client = httpx.Client(base_url=url, headers=headers, **client_options(url))
        # The protocol reports neither capabilities nor the context size.
        self.info = ModelInfo(name=name, context_tokens=context_tokens)

    def stream(self, request: Request, timeout: float) -> Generator[Reply]:
        names: dict[int, str] = {}
        arguments: dict[int, str] = defaultdict(str)
        with transport_errors(self._url, timeout):
            for event in self._events(request, timeout):
                choice = (event.get("choices") or [{}])[0]
                delta, usage = choice.get("delta") or {}, event.get("usage") or {}
                for fragment in delta.get("tool_calls") or ():
                    index, function = fragment.get("index", len(names)), fragment.get("function") or {}
                    names[index] = function.get("name") or names.get(index, "")
                    arguments[index] += function.get("arguments") or ""
                yield Reply(
                    content=delta.get("content") or "",
                    thinking=delta.get("reasoning") or delta.get("reasoning_content") or "",
                    prompt_tokens=usage.get("prompt_tokens") or 0,
                    reply_tokens=usage.get("completion_tokens") or 0,
                    done=bool(choice.get("finish_reason")),
                    cut=choice.get("finish_reason") == "length",
                )
        yield Reply(calls=[native_call(name, arguments[index]) for index, name in names.items()])

    def close(self) -> None:
        self._client.close()

    def _events(self, request: Request, timeout: float) -> Iterator[dict[str, Any]]:
        body: dict[str, Any] = {
            "model": self.info.name,
            "messages": list(_messages(request.messages)),
            "max_tokens": request.max_tokens,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if request.tools:
            body["tools"] = [tool_definition(spec) for spec in request.tools]
        if request.schema:
            schema = {"name": "reply", "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.stop:
            body["stop"] = list(request.stop)
        if request.temperature is not None:
            body["temperature"] = request.temperature
        with self._client.stream("POST", "chat/completions", json=body, timeout=timeout) as response:
            if not response.is_success:
                response.read()
                raise server_error(response.status_code, response.text)
            for line in response.iter_lines():
                field, _, data = line.partition(":")
                if field == "data" and data.strip() != "[DONE]":
                    event = json.loads(data)
                    if event.get("error"):
                        raise server_error(-1, str(event["error"]))
                    yield event


def _messages(messages: Sequence[Message]) -> Iterator[dict[str, Any]]:
    """Results follow their calls in order, which is all it takes to give them matching ids."""
    numbers = count(1)
    unanswered: deque[str] = deque()
    for message in messages:
        sent: dict[str, Any] = {"role": message.role, "content": message.content}
        for call in message.tool_calls:
            unanswered.append(f"call{next(numbers):05}")
            function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
            entry = {"id": unanswered[-1], "type": "function", "function": function}
            sent.setdefault("tool_calls", []).append(entry)
        if message.role == "tool":
            sent["tool_call_id"] = unanswered.popleft()
        yield sent
