"""The JSON Schema of one line. `python -m executor.transcript.schema` prints the published copy."""

import json
from typing import Any

import msgspec

from executor.transcript.events import AnyEvent
from executor.transcript.lines import VERSION


def _text(pattern: str, description: str) -> dict[str, str]:
    return {"type": "string", "pattern": f"^{pattern}$", "description": description}


_ENVELOPE = {
    "seq": {"type": "integer", "minimum": 1, "description": "The line number."},
    "time": {"type": "string", "format": "date-time"},
    "salt": _text("(content|command):[0-9a-f]{32}", "The private fields follow it."),
    "redacted": _text("(content|command):[0-9a-f]{64}", "Stands for the salt and the private fields."),
    "hash": _text("[0-9a-f]{64}", "Chains this line to the one before."),
}


def line_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(AnyEvent)
    definitions = schema["$defs"]
    for kind in AnyEvent.__args__:
        event = definitions[kind.__name__]
        event["properties"] = {
            name: rule for name, rule in event["properties"].items() if name not in _ENVELOPE
        }
        private = [name for name in event["required"] if name in kind.private]
        event["required"] = [name for name in event["required"] if name not in private]
        if private:
            event["anyOf"] = [{"required": ["salt", *private]}, {"required": ["redacted"]}]
    definitions["Header"]["properties"]["withheld"] = {
        "type": "array",
        "items": {"enum": ["content", "command"]},
        "description": "In an export: the kinds of private field that it leaves out.",
    }
    definitions["Seal"]["properties"]["signature"] = _text("[0-9a-f]{128}", "Ed25519.")
    definitions["Seal"]["required"].append("signature")
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"One line of an executor transcript, version {VERSION}",
        "type": "object",
        "properties": _ENVELOPE,
        "required": ["type", "seq", "time", "hash"],
        "anyOf": schema["anyOf"],
        "$defs": definitions,
    }


if __name__ == "__main__":
    print(json.dumps(line_schema(), indent=1))
