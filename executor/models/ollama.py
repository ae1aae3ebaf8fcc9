"""A model served by Ollama."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from typing import Any

import ollama

from executor.errors import ModelError
from executor.models.base import ModelInfo, Reply, Request, Token
from executor.models.provision.address import without_login
from executor.models.provision.catalog import client_options
from executor.models.wire import native_call, server_error, tool_definition, transport_errors
from executor.transcript.events import Message

_LOOKUP_SECONDS = 30


class _Client(ollama.Client):
    """The typed methods cannot send `truncate`, and drop nested schemas and `remote_host`."""

    def post(self, path: str, body: dict[str, Any], timeout: float, stream: bool = False) -> Any:
        return self._request(dict, "POST", path, json=body, timeout=timeout, stream=stream)


class OllamaModel:
    def __init__(self, url: str, name: str, context_tokens: int, allow_cloud: bool = False) -> None:
        self._url = without_login(url)
        # A redirect would take the prompts to a server that nobody chose.
        self._client = _Client(url, timeout=_LOOKUP_SECONDS, follow_redirects=False, **client_options(url))
        with self._errors(_LOOKUP_SECONDS):
            shown = self._client.post("/api/show", {"model": name}, _LOOKUP_SECONDS)
            digests = {str(entry.model).lower(): entry.digest for entry in self._client.list().models}
        if shown.get("remote_host") and not allow_cloud:
            raise ModelError(
                f"{name} sends prompts to {shown['remote_host']}. Use a local model, or pass --allow-cloud."
            )
        facts = shown.get("model_info") or {}
        trained = facts.get(f"{facts.get('general.architecture')}.context_length", context_tokens)
        capabilities = shown.get("capabilities", ["tools"])
        self.info = ModelInfo(
            name=name,
            digest=digests.get(name.lower()) or digests.get(f"{name.lower()}:latest") or "",
            context_tokens=min(context_tokens, trained),
            native_calls="tools" in capabilities,
            thinks="thinking" in capabilities,
            continues=True,
            parameters=facts.get("general.parameter_count"),
        )

    def stream(self, request: Request, timeout: float) -> Generator[Reply]:
        options: dict[str, Any] = {"num_ctx": self.info.context_tokens, "num_predict": request.max_tokens}
        if request.temperature is not None:
            # Ollama's default penalty steers a model away from copying a name or a line exactly.
            options |= {"temperature": request.temperature, "repeat_penalty": 1}
        if request.stop:
            options["stop"] = list(request.stop)
        body = {
            "model": self.info.name,
            "messages": [_message(message) for message in request.messages],
            "options": options,
            "stream": True,
            "truncate": False,  # Otherwise an overflow silently drops the task.
        }
        if request.tools:
            body["tools"] = [tool_definition(spec) for spec in request.tools]
        if request.alternatives:
            body |= {"logprobs": True, "top_logprobs": request.alternatives}
        if self.info.thinks and request.think is not None:
            body["think"] = request.think
        if request.schema:
            body["format"] = request.schema
        with self._errors(timeout), closing(self._client.post("/api/chat", body, timeout, True)) as parts:
            yield from map(_piece, parts)

    def close(self) -> None:
        self._client.close()  # type: ignore[no-untyped-call]

    @contextmanager
    def _errors(self, timeout: float) -> Iterator[None]:
        with transport_errors(self._url, timeout):
            try:
                yield
            except ollama.ResponseError as error:
                raise server_error(error.status_code, str(error.error)) from error


def _message(message: Message) -> dict[str, Any]:
    calls = [{"function": {"name": call.name, "arguments": call.arguments}} for call in message.tool_calls]
    extras = {"thinking": message.thinking, "tool_calls": calls, "tool_name": message.tool}
    return {"role": message.role, "content": message.content} | {k: v for k, v in extras.items() if v}


def _piece(part: dict[str, Any]) -> Reply:
    message = part.get("message") or {}
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    return Reply(
        content=message.get("content") or "",
        thinking=message.get("thinking") or "",
        calls=[native_call(function["name"], function.get("arguments")) for function in functions],
        tokens=[
            Token(
                each["token"],
                [(other["token"], other["logprob"]) for other in each.get("top_logprobs") or ()],
            )
            for each in part.get("logprobs") or ()
        ],
        prompt_tokens=part.get("prompt_eval_count") or 0,
        reply_tokens=part.get("eval_count") or 0,
        done=bool(part.get("done")),
        cut=part.get("done_reason") == "length",
    )
