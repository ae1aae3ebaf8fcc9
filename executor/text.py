"""Untrusted text, made safe to show."""

import os
import re
from collections.abc import Callable
from typing import Any

# Controls except tab and newline, then bidirectional, zero-width and tag characters, and surrogates.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff"
    "\U000e0000-\U000e007f\ud800-\udfff]"
)
_SURROGATE = re.compile("[\ud800-\udfff]")
CUT_MARK = re.compile(r"^\[\.\.\. (\d[\d,]{0,25}) bytes cut \.\.\.\]$", re.MULTILINE)
_MAX_DEPTH = 32


class TooDeep(ValueError):
    """Data is nested further than any real argument is."""


def visible(text: str) -> str:
    """Spell out every character that could move the cursor, reorder text or hide."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    """Like `visible`, for a place where a line break could pass for another entry."""
    return visible(text).replace("\n", "\\n").replace("\t", "\\t")


def legible(text: str) -> str:
    """Valid Unicode of the same length: U+FFFD stands for each byte that was not UTF-8."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def cut_mark(size: int) -> str:
    return f"\n[... {size:,} bytes cut ...]\n"


def size_with_cuts(text: str) -> int:
    """In bytes, with what its cut marks stand for."""
    cuts = (int(mark[1].replace(",", "")) - len(mark[0]) - 2 for mark in CUT_MARK.finditer(text))
    return len(text.encode(errors="replace")) + sum(cuts)


def path_text(path: str) -> str:
    """A file name as valid Unicode, which JSON needs and a name on disk need not be."""
    return os.fsencode(path).decode(errors="backslashreplace")


def map_text(value: Any, change: Callable[[str], Any], depth: int = 0) -> Any:
    """`value` with `change` applied to every string in it."""
    if isinstance(value, str):
        return change(value)
    if depth > _MAX_DEPTH:
        raise TooDeep(f"The arguments are nested more than {_MAX_DEPTH} deep.")
    if isinstance(value, dict):
        return {change(key): map_text(inner, change, depth + 1) for key, inner in value.items()}
    return [map_text(inner, change, depth + 1) for inner in value] if isinstance(value, list) else value
