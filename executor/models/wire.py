"""What the Ollama and OpenAI wire formats share."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from executor.errors import ModelError
from executor.models.base import ContextOverflow, PassingError, UnreadableCall, recordable
from executor.tool_spec import ToolSpec
from executor.transcript.events import ToolCall

_OVERFLOW = re.compile(r"(exceed|longer than|maximum).{0,40}context|context.{0,20}exceed", re.IGNORECASE)
_BAD_CALL = re.compile(r"pars\w+ tool call|XML syntax error", re.IGNORECASE)


def tool_definition(spec: ToolSpec) -> dict[str, Any]:
    function = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
    return {"type": "function", "function": function}


def native_call(name: str, arguments: object) -> ToolCall:
    """A call from the server's own field, whose arguments may be an object or its JSON text."""
    try:
        parsed = recordable(json.loads(arguments or "{}") if isinstance(arguments, str) else arguments or {})
    except ValueError as error:
        raise UnreadableCall(f"the arguments of {name} are not valid JSON ({error})") from error
    if not isinstance(parsed, dict):
        raise UnreadableCall(f"the arguments of {name} are not a JSON object")
    return ToolCall(name, parsed)


def server_error(status: int, text: str) -> ModelError:
    """Sort a server's complaint by what can be done about it. A negative status came mid-stream."""
    text = text.strip()[:500]
    if _OVERFLOW.search(text):
        return ContextOverflow(f"The conversation does not fit the model's context: {text}")
    if _BAD_CALL.search(text):
        return UnreadableCall(text)
    if status < 0 or status >= 500 or status in (408, 429):
        return PassingError(f"The model server failed: {text or status}. Check its log.")
    return ModelError(f"The model server refused ({status}): {text}. Check the model's name and the key.")


@contextmanager
def transport_errors(url: str, timeout: float) -> Iterator[None]:
    try:
        yield
    except httpx.ReadTimeout as error:
        raise ModelError(
            f"The model server sent nothing for {timeout:.0f} s. "
            "If it is only slow, raise EXECUTOR_STALL_SECONDS."
        ) from error
    except (httpx.HTTPError, ConnectionError) as error:
        raise PassingError(f"No connection to the model server at {url}: {error}. Is it running?") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise PassingError(f"The server at {url} sent a malformed reply ({error}). Check its log.") from error
