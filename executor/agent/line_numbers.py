"""Line numbers in what the model reads of source code, and never in what it writes."""

import re
from typing import Any

from msgspec.structs import replace

from executor.agent.attempts import Attempt
from executor.code.splice import lines_of
from executor.code.syntax import language_of
from executor.result import Result

_NUMBER = re.compile(r"^ *\d+│", re.MULTILINE)
_SHORT_FILE = 25


def numbered(attempt: Attempt) -> Result:
    result, arguments = attempt.result, attempt.call.arguments
    if attempt.call.name != "read_file" or not result.ok or not language_of(str(arguments.get("path"))):
        return result
    lines, first = lines_of(result.output), arguments.get("start_line")
    first = max(first, 1) if isinstance(first, int) else 1
    note = [lines.pop()] if result.note else []
    if first == 1 and len(lines) < _SHORT_FILE:
        return result
    return replace(
        result, output="".join([*(f"{number}│{line}" for number, line in enumerate(lines, first)), *note])
    )


def without_numbers(arguments: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _NUMBER.sub("", value) if isinstance(value, str) else value for name, value in arguments.items()
    }
