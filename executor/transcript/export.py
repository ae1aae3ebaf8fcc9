"""A copy of a transcript without its free text, which the original seal still covers."""

from collections.abc import Iterator
from pathlib import Path

from executor.transcript import lines
from executor.transcript.reader import Reading


def export(path: Path, keep_commands: bool = False) -> Iterator[bytes]:
    """The redacted lines. An altered file raises at once, as nothing in it marks private text reliably."""
    checked = Reading(path)
    checked.finish()
    checked.require_whole()
    commands_stay = keep_commands and b"command" not in checked.withheld
    return _redacted(path, (b"content",) if commands_stay else (b"content", b"command"))


def _redacted(path: Path, withheld: tuple[bytes, ...]) -> Iterator[bytes]:
    for number, (line, _) in enumerate(Reading(path).entries(), 1):
        line = lines.redact(line, withheld)
        yield lines.EXPORT_OPENINGS[withheld] + line[1:] if number == 1 else line
