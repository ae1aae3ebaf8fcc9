"""Replacing a piece of a file's text, whatever its line ends."""

import re

from executor.tools.base import ToolError

_LINE_END = re.compile(r"\r?\n")
_COMPARED_LINES = 20_000
_SHOWN_LINES = 12


def replace(text: str, old: str, new: str, every: bool) -> tuple[str, list[int]]:
    """The new text, and the line of each place replaced. New lines end as the lines there did."""
    if not old:
        raise ToolError("`old` is empty. Quote the text to replace; to add text, quote a line next to it.")
    pattern = re.compile(r"\r?\n".join(map(re.escape, _LINE_END.split(old))))
    lines: list[int] = []
    line, position = 1, 0
    for match in pattern.finditer(text):
        line += text.count("\n", position, match.start())
        position = match.start()
        lines.append(line)
    if not lines:
        raise ToolError(_missed(text, old))
    # `aa` is twice in `aaa`, though only one can be replaced.
    if not every and (
        len(lines) > 1 or pattern.search(text, position + 1 + text.startswith("\r\n", position))
    ):
        where = ", ".join(map(str, lines[:10]))
        raise ToolError(
            f"`old` matches {max(2, len(lines))} times (lines {where}), so nothing was changed. "
            "Quote more of the text around the one you mean, or set replace_all."
        )
    new_lines = _LINE_END.split(new)
    return pattern.sub(lambda match: _line_end_near(text, match.start()).join(new_lines), text), lines


def _line_end_near(text: str, position: int) -> str:
    end = text.find("\n", position, position + 4096)
    end = end if end >= 0 else text.rfind("\n", max(0, position - 4096), position)
    return "\r\n" if end > 0 and text[end - 1] == "\r" else "\n"


def _missed(text: str, old: str) -> str:
    import difflib

    lines = text.split("\n")
    stripped = [line.strip()[:200] for line in lines[:_COMPARED_LINES]]
    wanted = old.strip().split("\n")
    nearest = difflib.get_close_matches(wanted[0].strip()[:200], set(stripped), n=1, cutoff=0.5)
    message = "`old` is not in the file, so nothing was changed. It must match exactly, spaces included."
    if not nearest:
        return f"{message} Read the file, then quote it."
    start = stripped.index(nearest[0])
    quoted = "\n".join(line.rstrip("\r") for line in lines[start : start + min(len(wanted), _SHOWN_LINES)])
    return f"{message} The closest text, from line {start + 1}, is:\n{quoted}"
