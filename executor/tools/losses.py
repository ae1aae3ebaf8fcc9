"""Refuses a new version of a text that would lose more than its writer knows."""

import re
from collections.abc import Collection

from executor.code.syntax import syntax_error
from executor.text import CUT_MARK, legible
from executor.tools.base import ToolError
from executor.tools.edits import changed_blocks

# What grep, `cat -n` and a diff put before a line.
_PREFIX = re.compile(r"^(?:[^:\s]+[:-])?\s*\d+[:\t│-]|^[^:\s]+:|^[-+<>]")
_REMARK = re.compile(r"(?:#|//|/\*|\{/\*|<!--|--|;|%|\(|\[|\"\"\"|\.\.\.|…)")
_ELLIPSIS = re.compile(r"^\W*(?:\.\.\.|…)|(?:\.\.\.|…)\W*$")
_STANDS_IN = re.compile(
    r"\b(?:unchanged|omitted|elided|snip\w*|as (?:before|above|is)|(?:the|remains?|stays?) (?:the "
    r")?same|same as"
    r"|rest of|(?:existing|remaining|previous|original|other) (?:code|content|lines|\w+s\b))",
    re.IGNORECASE,
)
_PAGE_NOTE = re.compile(r"\[Lines? \d+ (?:to \d+ of \d+|is cut short)\.")
_FEW_LINES, _MANY_LINES = 2, 10


def refuse_elision(before: str, after: str) -> None:
    """Lines went, and a new remark stands where they were."""
    old, new = _lines(before), _lines(after)
    known = set(old)
    remarks = {
        line for line in new if line not in known and (_REMARK.match(line) or _ELLIPSIS.fullmatch(line))
    }
    # Code that is only commented out is still there.
    remarks = {line for line in remarks if line.lstrip("#/-;% ") not in known}
    for removed, added in changed_blocks(old, new) if remarks else ():
        standing = [line for line in new[added.start : added.stop] if line in remarks]
        lost = len(removed) - (len(added) - len(standing))
        for line in standing:
            says_so = _ELLIPSIS.search(line) or _STANDS_IN.search(line)
            if (
                CUT_MARK.match(line)
                or _PAGE_NOTE.match(line)
                or (says_so and max(lost, len(old) - len(new) + 1) >= _FEW_LINES)
                or (len(standing) == len(added) <= _FEW_LINES and lost >= _MANY_LINES)
            ):
                raise ToolError(
                    f"`{line[:80]}` would take the place of real lines, and they would be lost. Write "
                    f"the text out "
                    "in full, or use edit_file on only the lines that change. To delete lines, put "
                    "nothing there."
                )


def refuse_unseen(before: str, after: str, in_view: Collection[str]) -> None:
    """Lines would go that the model has not been shown, or no longer has before it."""
    unseen = set(_lines(before)).difference(_lines(after))
    for text in reversed(list(in_view)):
        if not unseen:
            return
        lines = _lines(text)
        unseen.difference_update(lines, (_PREFIX.sub("", line, count=1).strip() for line in lines))
    numbers = [number for number, line in enumerate(before.split("\n"), 1) if _bare(line) in unseen]
    if numbers:
        raise ToolError(
            f"It has lines that you have not seen, from line {numbers[0]} on, and {len(numbers)} "
            f"would be lost. "
            "Read them first, or use edit_file to change only a part."
        )


def refuse_broken_syntax(path: str, before: str, after: str) -> None:
    """Only if the file was valid before, so that a dialect which the grammar lacks can still be edited."""
    if (error := syntax_error(path, legible(after))) and not syntax_error(path, legible(before)):
        raise ToolError(
            f"That would break its syntax ({error}). Correct the new text, or make the whole change at once."
        )


def _lines(text: str) -> list[str]:
    return list(filter(None, map(_bare, text.split("\n"))))


def _bare(line: str) -> str:
    return line.strip().removeprefix("\ufeff")
