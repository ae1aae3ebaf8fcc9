"""The lines in which two texts differ. The comparison is git's own, from libgit2."""

import io
import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

# A larger text is compared a window at a time, which bounds the memory at about 300 MB.
WINDOW_BYTES, WINDOW_LINES = 16 << 20, 400_000
_HEADING = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@.*\n", re.MULTILINE)


class Hunk(Struct, frozen=True):
    old: range
    new: range
    """Line numbers, counted from 0."""
    body: bytes

    @property
    def text(self) -> bytes:
        return b"@@ -%s +%s @@\n%s" % (_span(self.old), _span(self.new), self.body)


def lines_of(text: bytes) -> list[bytes]:
    return io.BytesIO(text).readlines()


def hunks(before: bytes, after: bytes, context: int = 3) -> list[Hunk]:
    import pygit2

    flag = pygit2.enums.DiffOption.FORCE_TEXT
    patch = pygit2.Patch.create_from(before, after, flag=flag, context_lines=context)
    parts = _HEADING.split(patch.data)
    return [
        Hunk(_range(*parts[at : at + 2]), _range(*parts[at + 2 : at + 4]), parts[at + 4])
        for at in range(1, len(parts), 5)
    ]


def streamed_hunks(before: Iterable[bytes], after: Iterable[bytes]) -> Iterator[Hunk]:
    """For content of any size. Where a change outgrows a window, it is right to read but not to apply."""
    old, new = _Window(before), _Window(after)
    while old.fill() | new.fill():
        found, consumed = hunks(old.text, new.text), (old.lines, new.lines)
        # The last hunk may only come of where the windows end, so the next round starts with it.
        if not (old.is_last and new.is_last) and found and 8 * found[-1].old.start > old.lines:
            last = found.pop()
            consumed = last.old.start, last.new.start
        for hunk in found:
            yield Hunk(_shifted(hunk.old, old.start), _shifted(hunk.new, new.start), hunk.body)
        old.drop(consumed[0])
        new.drop(consumed[1])


def with_hunks(before: bytes, after: bytes, chosen: list[Hunk]) -> bytes:
    lines, new = lines_of(before), lines_of(after)
    for hunk in reversed(chosen):
        lines[hunk.old.start : hunk.old.stop] = new[hunk.new.start : hunk.new.stop]
    return b"".join(lines)


class _Window:
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks, self._ahead = iter(chunks), b""
        self.text, self.start, self.lines, self.is_last = b"", 0, 0, False

    def fill(self) -> bool:
        """Hold whole lines up to the limits. False once there are none left."""
        pieces = [self.text, self._ahead]
        size, lines = sum(map(len, pieces)), self.text.count(b"\n")
        while not self.is_last and size <= WINDOW_BYTES and lines <= WINDOW_LINES:
            pieces.append(chunk := next(self._chunks, b""))
            size, lines, self.is_last = size + len(chunk), lines + chunk.count(b"\n"), not chunk
        text = b"".join(pieces)
        end = len(text) if self.is_last else text.rfind(b"\n") + 1 or len(text)
        self.text, self._ahead = text[:end], text[end:]
        self.lines = lines + (self.text[-1:] not in b"\n")
        return bool(self.text)

    def drop(self, lines: int) -> None:
        self.text = b"" if lines >= self.lines else self.text.split(b"\n", lines)[-1]
        self.start += lines


def _range(start: bytes, count: bytes | None) -> range:
    length = int(count or 1)
    first = int(start) - bool(length)
    return range(first, first + length)


def _shifted(lines: range, by: int) -> range:
    return range(lines.start + by, lines.stop + by)


def _span(lines: range) -> bytes:
    return b"%d" % lines.stop if len(lines) == 1 else b"%d,%d" % (lines.start + bool(lines), len(lines))
