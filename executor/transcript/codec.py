"""Events to JSON and back."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any, get_origin

import msgspec
from msgspec import Struct, structs

from executor.transcript.events import AnyEvent, Event

_MAX_DEPTH = 64  # jq and most JSON libraries give up at a few hundred levels.
_MAX_INTEGER_BITS = 63

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(AnyEvent).decode
_decode_public = msgspec.json.Decoder(dict[str, Any]).decode


@cache
def _public_fields(kind: type[Event]) -> tuple[str, ...]:
    return tuple(
        name for name in kind.__struct_fields__ if name not in Event.__struct_fields__ + kind.private
    )


def encode(event: Event, seq: int) -> tuple[bytes, bytes | None]:
    """The event's public fields and its private ones, as two JSON objects."""
    public = {"type": event.__struct_config__.tag, "seq": seq, "time": datetime.now(UTC)}
    for name in _public_fields(type(event)):
        public[name] = getattr(event, name)
    private = {name: getattr(event, name) for name in event.private}
    for name in ("arguments", "tool_calls"):  # A model chose these, so they can be anything.
        if name in private:
            private[name] = _plain(private[name])
    try:
        return _encode(public), _encode(private) if private else None
    except (TypeError, ValueError):
        return _encode(_plain(public)), _encode(_plain(private)) if private else None


def _plain(value: Any, depth: int = 0) -> Any:
    """The value, with text in place of whatever JSON cannot hold or its readers would refuse."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if isinstance(value, int):
        return value if value.bit_length() <= _MAX_INTEGER_BITS else hex(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, datetime):
        return value
    if depth > _MAX_DEPTH:
        return "[nested too deeply]"
    if isinstance(value, Struct):
        value = structs.asdict(value)
    if isinstance(value, Mapping):
        return {str(_plain(key, depth + 1)): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    return _plain(str(value))


@cache
def _blanks() -> dict[str, dict[str, Any]]:
    """For each event type, an empty value for each private field."""
    return {
        kind.__struct_config__.tag: {
            field.name: (get_origin(field.type) or field.type)()
            for field in structs.fields(kind)
            if field.name in kind.private
        }
        for kind in AnyEvent.__args__
    }


def decode(line: bytes, exported: bool = False) -> Event | None:
    """The line's event, or None if it holds none. What an export left out comes back empty."""
    event: Event
    try:
        if exported:
            fields = _decode_public(line)
            event = msgspec.convert(_blanks().get(str(fields.get("type")), {}) | fields, AnyEvent)
        else:
            event = _decode(line)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
    return event
