"""Changing a file's text so that every byte stays which the caller did not mean to change.

A file's text is decoded with `surrogateescape`. The caller knows it as it was shown: with masks for secrets,
and U+FFFD for bytes that are not UTF-8.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence

from executor.checkpoints.hunks import hunks
from executor.code.splice import indentation
from executor.secrets import Masker
from executor.text import legible
from executor.tools.base import ToolError

_BOM = "\ufeff"
_LINE_END = re.compile(r"\r?\n")
_COMPARED_LINES = 20_000
_SHOWN_LINES = 12
_OTHER_ENCODING = (
    "The file is not UTF-8, and its encoding is not known. Each \ufffd stands for a byte that "
    "cannot be shown. Write only ASCII and leave those places as they are, or convert the file with "
    "iconv first."
)


def rewrite(text: str, content: str) -> str:
    """`content` with the file's BOM, line ends and foreign bytes."""
    if text.startswith(_BOM):
        return _BOM + rewrite(text[1:], content.removeprefix(_BOM))
    foreign, usual = legible(text) != text, _usual_line_end(text)
    if usual == "\r":
        return rewrite(text.replace("\r", "\n"), re.sub(r"\r\n?", "\n", content)).replace("\n", "\r")
    return _carry_over(text, content, usual, foreign) if foreign or "\r\n" in text else content


def replace(text: str, old: str, new: str, every: bool, masker: Masker) -> tuple[str, list[int]]:
    """The new text, and the line of each place replaced. New lines end as the lines there did."""
    if not old:
        raise ToolError("`old` is empty. Quote the text to replace; to add text, quote a line next to it.")
    view = _View(text, masker.masks(text))
    pattern = re.compile(r"\r?\n".join(map(re.escape, _LINE_END.split(old))))
    places = list(view.find(pattern, overlapping=not every))
    if not places and not every and (fitted := _at_own_indentation(view.shown, old, new)):
        return replace(text, *fitted, every, masker)
    if not places:
        raise ToolError(_missed(view.shown, old))
    new, foreign, usual = masker.restore(new, text), legible(text) != text, _usual_line_end(text)
    parts: list[str] = []
    lines, line, position = [], 1, 0
    for start, end in places:
        line += text.count("\n", position, start)
        lines.append(line)
        if every or len(places) == 1:
            ending = _line_end_near(text, start) or usual
            parts += text[position:start], _carry_over(text[start:end], new, ending, foreign)
            line, position = line + text.count("\n", start, end), end
        else:
            position = start
    if not parts:
        raise ToolError(
            f"`old` matches {len(lines)} times (lines {', '.join(map(str, lines[:10]))}). "
            "Quote more of the text around the one you mean, or set replace_all."
        )
    return "".join(parts) + text[position:], lines


def _at_own_indentation(text: str, old: str, new: str) -> tuple[str, str] | None:
    """Both texts as the file indents them, if `old` is there once apart from that."""
    quoted = old.strip("\r\n").split("\n")
    lines = r"[ \t]*\r?\n".join(
        rf"[ \t]*{re.escape(line.strip())}" if line.strip() else "" for line in quoted
    )
    found = re.findall(rf"^{lines}(?=[ \t]*\r?$)", text, re.MULTILINE) if old.strip() else []
    if len(found) != 1 or found[0].replace("\r", "") == old.strip("\r\n"):
        return None
    levels = {
        indentation(given): indentation(real)
        for given, real in zip(quoted, found[0].split("\n"), strict=True)
        if given.strip()
    }

    def fitted(line: str) -> str:
        level = max((each for each in levels if line.startswith(each)), key=len, default=None)
        return line if level is None or not line.strip() else levels[level] + line[len(level) :]

    return found[0], "\n".join(map(fitted, new.strip("\r\n").split("\n")))


def changed_blocks(before: Sequence[str], after: Sequence[str]) -> list[tuple[range, range]]:
    """For two lists of lines without their ends, each stretch that differs."""
    old, new = ("".join(f"{line}\n" for line in lines).encode(errors="replace") for lines in (before, after))
    return [(hunk.old, hunk.new) for hunk in hunks(old, new, context=0)]


class _View:
    """The text as the caller saw it. Matching on this alone keeps hits and misses from spelling out
    a secret."""

    def __init__(self, text: str, masks: Sequence[tuple[int, int, str]]) -> None:
        parts: list[str] = []
        self._starts, self._ends, self._shifts = [-1], [0], [0]
        position = 0
        for start, end, mask in masks:
            parts += text[position:start], mask
            self._starts.append(start - self._shifts[-1])
            self._ends.append(self._starts[-1] + len(mask))
            self._shifts.append(end - self._ends[-1])
            position = end
        self.shown = legible("".join(parts) + text[position:])

    def find(self, pattern: re.Pattern[str], overlapping: bool) -> Iterator[tuple[int, int]]:
        """Places in the real text. `aa` is twice in `aaa`, though only one can be replaced."""
        position = 0
        while match := pattern.search(self.shown, position):
            start, end = self._real(match.start()), self._real(match.end())
            position = match.start() + 1 + match[0].startswith("\r\n")
            if start is not None and end is not None:
                yield start, end
                position = position if overlapping else match.end()

    def _real(self, position: int) -> int | None:
        """None inside a mask."""
        mask = bisect_right(self._starts, position - 1) - 1
        return None if position < self._ends[mask] else position + self._shifts[mask]


def _carry_over(before: str, after: str, ending: str, foreign: bool) -> str:
    """Lines that stay keep their bytes and their ends. New ones get `ending`."""
    old, new = _split(before), _split(after)
    if len(old) == len(new) == 1:
        return _new_text(before, after, foreign)
    kept: list[tuple[str, str]] = []
    position = 0
    for removed, added in changed_blocks([legible(line) for line, _ in old], [line for line, _ in new]):
        was, now = old[removed.start : removed.stop], [line for line, _ in new[added.start : added.stop]]
        if foreign and len(was) == len(now):
            now = [_new_text(line, each, foreign) for (line, _), each in zip(was, now, strict=True)]
        elif foreign and now:
            now = _new_text("\n".join(line for line, _ in was), "\n".join(now), foreign).split("\n")
        ends = [end for _, end in was] if len(was) == len(now) else [ending] * len(now)
        kept += old[position : removed.start] + list(zip(now, ends, strict=True))
        position = removed.stop
    *lines, (last, _) = kept + old[position:]
    return "".join(line + (end or ending) for line, end in lines) + last


def _split(text: str) -> list[tuple[str, str]]:
    """Each line with its end. The last has none, and may be empty."""
    parts = re.split(r"(\r?\n)", text)
    return list(zip(parts[::2], [*parts[1::2], ""], strict=True))


def _new_text(before: str, after: str, foreign: bool) -> str:
    if not foreign or after.isascii():
        return after
    # What lies between two unknown bytes may change, as long as they all stay.
    unknown = iter(char for char, shown in zip(before, legible(before), strict=True) if shown == "\ufffd")
    if re.sub("[\0-\x7f]", "", after) == re.sub("[\0-\x7f]", "", legible(before)):
        return re.sub("\ufffd", lambda _: next(unknown), after)
    raise ToolError(_OTHER_ENCODING)


def _usual_line_end(text: str) -> str:
    if "\n" not in text and "\r" in text:
        return "\r"
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def _line_end_near(text: str, position: int) -> str | None:
    end = text.find("\n", position, position + 4096)
    end = end if end >= 0 else text.rfind("\n", max(0, position - 4096), position)
    return None if end < 0 else "\r\n" if text[end - 1 : end] == "\r" else "\n"


def _missed(text: str, old: str) -> str:
    import difflib

    lines = text.split("\n")
    stripped = [line.strip()[:200] for line in lines[:_COMPARED_LINES]]
    wanted = old.strip().split("\n")
    nearest = difflib.get_close_matches(wanted[0].strip()[:200], set(stripped), n=1, cutoff=0.5)
    message = "`old` is not in the file. It must match exactly, spaces included."
    if not nearest:
        return f"{message} Read the file, then quote it."
    start = stripped.index(nearest[0])
    quoted = "\n".join(line.rstrip("\r") for line in lines[start : start + min(len(wanted), _SHOWN_LINES)])
    return f"{message} The closest text, from line {start + 1}, is:\n{quoted}"
