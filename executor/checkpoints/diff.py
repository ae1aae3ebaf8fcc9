"""Changes as a patch that `git apply` takes."""

import base64
import difflib
import hashlib
import os
import re
import stat
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import accumulate

from msgspec import Struct

from executor.checkpoints.entry import Change, Entry

Reader = Callable[[Entry], bytes]

_MAX_MATCHING_STEPS = 3_000_000  # About half a second.
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
_NEEDS_QUOTING = re.compile(rb'[\x00-\x1f\x7f-\xff"\\]')
_BASE85_LINE = 52


def file_patch(change: Change, read: Reader, binary: bool = False) -> bytes:
    """One path's part of a patch. Folders and special files have none."""
    old, new = (
        entry if entry and (entry.is_file or entry.is_link) else None
        for entry in (change.before, change.after)
    )
    if old and new and old.is_link != new.is_link:
        return b"".join(_patch(change.path, old, None, read, binary)) + b"".join(
            _patch(change.path, None, new, read, binary)
        )
    return b"".join(_patch(change.path, old, new, read, binary))


def _patch(path: str, old: Entry | None, new: Entry | None, read: Reader, binary: bool) -> Iterator[bytes]:
    old_mode, new_mode = _git_mode(old), _git_mode(new)
    before, after = read(old) if old else b"", read(new) if new else b""
    if (old_mode, before) == (new_mode, after):
        return
    old_name, new_name = _quoted("a/" + path), _quoted("b/" + path)
    yield b"diff --git %s %s\n" % (old_name, new_name)
    if not old:
        yield b"new file mode %o\n" % new_mode
    elif not new:
        yield b"deleted file mode %o\n" % old_mode
    elif old_mode != new_mode:
        yield b"old mode %o\nnew mode %o\n" % (old_mode, new_mode)
    if before == after:
        return
    old_name, new_name = old_name if old else b"/dev/null", new_name if new else b"/dev/null"
    if b"\0" not in before and b"\0" not in after:
        end = b"\t\n" if " " in path else b"\n"
        yield b"--- " + old_name + end + b"+++ " + new_name + end
        yield from (hunk.text for hunk in hunks(before, after))
    elif binary:
        yield b"index %s..%s\nGIT binary patch\n" % (_blob_id(old, before), _blob_id(new, after))
        yield from _literal(after)
        yield from _literal(before)
    else:
        yield b"Binary files %s and %s differ\n" % (old_name, new_name)


def line_counts(change: Change, read: Reader) -> tuple[int, int] | None:
    """How many lines were added and removed. None for a binary file, or if no line changed."""
    before, after = (
        read(each) if each and not each.is_folder else b"" for each in (change.before, change.after)
    )
    if before == after or b"\0" in before or b"\0" in after:
        return None
    text = b"".join(hunk.text for hunk in hunks(before, after))
    return text.count(b"\n+"), text.count(b"\n-")


class Hunk(Struct):
    start: int
    end: int
    """The old lines that it replaces, counted from 0."""
    lines: list[bytes]
    """What replaces them."""
    text: bytes


def hunks(before: bytes, after: bytes) -> Iterator[Hunk]:
    old, new = _LINE.findall(before), _LINE.findall(after)
    for group in _Matcher(old, new).get_grouped_opcodes():
        first, last = group[0], group[-1]
        text = [b"@@ -%s +%s @@\n" % (_span(first[1], last[2]), _span(first[3], last[4]))]
        for kind, old_start, old_end, new_start, new_end in group:
            text += _marked(b" " if kind == "equal" else b"-", old[old_start:old_end])
            if kind != "equal":
                text += _marked(b"+", new[new_start:new_end])
        yield Hunk(first[1], last[2], new[first[3] : last[4]], b"".join(text))


def with_hunks(before: bytes, chosen: list[Hunk]) -> bytes:
    lines = _LINE.findall(before)
    for hunk in reversed(chosen):
        lines[hunk.start : hunk.end] = hunk.lines
    return b"".join(lines)


class _Matcher(difflib.SequenceMatcher[bytes]):
    """Matching can take cubic time. When this one's steps run out, what is left is replaced whole."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        super().__init__(None, old, new)
        counts = Counter(new)
        # From 200 lines on, difflib passes over those that make up more than a hundredth of the text.
        often = len(new) // 100 + 1
        self._steps = [0, *accumulate(1 + (counts[line] if counts[line] <= often else 0) for line in old)]
        self._steps_left = _MAX_MATCHING_STEPS

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        self._steps_left -= self._steps[ahi or 0] - self._steps[alo]
        if self._steps_left < 0:
            return difflib.Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line if line.endswith(b"\n") else mark + line + b"\n\\ No newline at end of file\n"


def _span(start: int, end: int) -> bytes:
    return b"%d" % end if end - start == 1 else b"%d,%d" % (start + (end > start), end - start)


def _git_mode(entry: Entry | None) -> int:
    if entry is None:
        return 0
    return stat.S_IFLNK if entry.is_link else 0o100755 if entry.mode & stat.S_IXUSR else 0o100644


def _quoted(path: str) -> bytes:
    name = os.fsencode(path)
    if path.isprintable() and '"' not in path and "\\" not in path:
        return name
    return b'"%s"' % _NEEDS_QUOTING.sub(lambda match: b"\\%03o" % match[0][0], name)


def _blob_id(entry: Entry | None, content: bytes) -> bytes:
    if entry is None:
        return b"0" * 40
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest().encode()


def _literal(content: bytes) -> Iterator[bytes]:
    yield b"literal %d\n" % len(content)
    packed = zlib.compress(content)
    for start in range(0, len(packed), _BASE85_LINE):
        piece = packed[start : start + _BASE85_LINE]
        length = ord("A") + len(piece) - 1 if len(piece) <= 26 else ord("a") + len(piece) - 27
        yield bytes([length]) + base64.b85encode(piece, pad=True) + b"\n"
    yield b"\n"
