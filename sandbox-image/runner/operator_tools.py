"""Calls the operator's functions. A program of its own: the runner never imports it."""

import base64
import enum
import fcntl
import functools
import inspect
import io
import json
import os
import pickle
import socket
import sys
import traceback
import types
import typing
from pathlib import Path
from typing import Any

_MODULE = "tools"
# A result's start and end, escaped, and the variables together fit in one request.
_KEPT_CHARACTERS = 50_000
_VARIABLE_BYTES = 256 * 1024

_as_loaded: dict[str, bytes] = {}


def main() -> None:
    printed = os.memfd_create("printed")
    fcntl.fcntl(printed, fcntl.F_SETFL, os.O_APPEND)
    for stream in (1, 2):
        os.dup2(printed, stream)
    reply = b""
    while message := _exchange(reply):
        os.ftruncate(printed, 0)
        ok, text = _attempt(json.loads(message))
        sys.stdout.flush()
        # A returned value stands alone, so that another call can take it as an argument.
        if text is None or not ok:
            text = os.pread(printed, os.fstat(printed).st_size, 0).decode(errors="replace") + (text or "")
            text = text or "Done."
        head, rest = text[:_KEPT_CHARACTERS], text[_KEPT_CHARACTERS:]
        tail = rest[-_KEPT_CHARACTERS:]
        fields = {"ok": ok, "head": head, "tail": tail, "skipped": len(rest) - len(tail)}
        reply = json.dumps(fields | {"variables": _changed_variables()}, ensure_ascii=False).encode(
            errors="replace"
        )


def _exchange(reply: bytes) -> bytes:
    """Hand the host a reply, and wait for the next call."""
    with socket.socket(socket.AF_UNIX) as host:
        host.settimeout(None)
        host.connect("\0executor")
        host.sendall(b"\0" + reply)
        host.shutdown(socket.SHUT_WR)
        return host.makefile("rb").read()


def _attempt(message: dict[str, Any]) -> tuple[bool, str | None]:
    os.environ.update(message["secrets"])
    try:
        module = sys.modules.get(_MODULE) or _load(message)
        result = _call(getattr(module, message["name"]), message["arguments"])
        if result is None or isinstance(result, str):
            return True, result
        return True, json.dumps(result, ensure_ascii=False, default=_as_json)
    except BaseException as error:
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == message["file"]
        ]
        place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
        return False, f"{type(error).__name__}: {error}{place}"


def _load(message: dict[str, Any]) -> types.ModuleType:
    module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
    module.__file__ = message["file"]
    try:
        exec(compile(base64.b64decode(message["source"]), message["file"], "exec"), vars(module))
    except BaseException:
        del sys.modules[_MODULE]
        raise
    _as_loaded.update((name, _pickled(value)) for name, value in vars(module).items())
    if message["variables"]:
        vars(module).update(pickle.loads(base64.b64decode(message["variables"])))
    return module


def _changed_variables() -> str:
    """The host keeps these, unread, for the process that takes over if this one or its container ends."""
    variables = dict(vars(sys.modules[_MODULE])) if _MODULE in sys.modules else {}
    changed = {
        name: value for name, value in variables.items() if _pickled(value) not in (b"", _as_loaded.get(name))
    }
    return base64.b64encode(_pickled(changed)).decode()


class _BoundedBuffer(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + len(data) > _VARIABLE_BYTES:
            raise OverflowError
        return super().write(data)


def _pickled(value: Any) -> bytes:
    """Empty for what is too large or cannot be pickled, such as a connection."""
    try:
        pickle.dump(value, buffer := _BoundedBuffer())
    except Exception:
        return b""
    return buffer.getvalue()


def _call(function: Any, arguments: dict[str, Any]) -> Any:
    hints = typing.get_type_hints(function)
    result = function(**{name: _as_hinted(value, hints.get(name)) for name, value in arguments.items()})
    if inspect.iscoroutine(result):
        return _event_loop().run_until_complete(result)
    return list(result) if inspect.isgenerator(result) else result


@functools.cache
def _event_loop() -> Any:
    """One for the whole run, since clients and locks stay bound to theirs."""
    import asyncio

    return asyncio.new_event_loop()


def _as_hinted(value: Any, hint: Any) -> Any:
    """The host has checked the value. Only paths and enumerations are not JSON's own types."""
    parts = [part for part in typing.get_args(hint) if part is not type(None)]
    if value is None:
        return None
    if hint is Path or isinstance(hint, enum.EnumMeta):
        return hint(value)
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        return _as_hinted(value, parts[0]) if len(parts) == 1 else value
    if parts and isinstance(value, list):
        return [_as_hinted(item, parts[-1]) for item in value]
    if parts and isinstance(value, dict):
        return {key: _as_hinted(item, parts[-1]) for key, item in value.items()}
    return value


def _as_json(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, set | frozenset):
        return list(value)
    return {name: getattr(value, name) for name in getattr(value, "__dataclass_fields__", ())} or str(value)


if __name__ == "__main__":
    main()
