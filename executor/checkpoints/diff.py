"""Changes as a patch that `git apply` takes, in pieces, so that a file of any size needs little memory."""

import base64
import hashlib
import os
import re
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from executor.checkpoints.entry import Change, Entry, same_content
from executor.checkpoints.hunks import WINDOW_BYTES, WINDOW_LINES, streamed_hunks

Reader = Callable[[Entry], Iterable[bytes]]

_NEEDS_QUOTING = re.compile(rb'[\x00-\x1f\x7f-\xff"\\]')
_BASE85_BYTES, _BASE85_CHARACTERS = 52, 65  # On a full line.


def file_patch(change: Change, read: Reader, binary: bool = False) -> Iterator[bytes]:
    """One path's part of a patch, in whole lines. Folders and special files have none."""
    old, new = _sides(change)
    pairs = [(old, None), (None, new)] if old and new and old.is_link != new.is_link else [(old, new)]
    return chain.from_iterable(_patch(change.path, *pair, read, binary) for pair in pairs)


def line_counts(change: Change, read: Reader) -> tuple[int, int] | None:
    """How many lines were added and removed. None for a binary file, or if no line changed."""
    old, new = _sides(change)
    if same_content(old, new) or not _is_text(old, new, read):
        return None
    added = removed = 0
    for hunk in streamed_hunks(_content(old, read), _content(new, read)):
        added, removed = added + hunk.text.count(b"\n+"), removed + hunk.text.count(b"\n-")
    return added, removed


def fits_a_window(entry: Entry, read: Reader) -> bool:
    return entry.size <= WINDOW_BYTES and sum(chunk.count(b"\n") for chunk in read(entry)) <= WINDOW_LINES


def _sides(change: Change) -> list[Entry | None]:
    return [
        each if each and (each.is_file or each.is_link) else None for each in (change.before, change.after)
    ]


def _content(entry: Entry | None, read: Reader) -> Iterable[bytes]:
    return read(entry) if entry else ()


def _is_text(old: Entry | None, new: Entry | None, read: Reader) -> bool:
    return not any(b"\0" in chunk for entry in (old, new) for chunk in _content(entry, read))


def _patch(path: str, old: Entry | None, new: Entry | None, read: Reader, binary: bool) -> Iterator[bytes]:
    old_mode, new_mode = _git_mode(old), _git_mode(new)
    unchanged = ((old and old.content) or b"") == ((new and new.content) or b"")
    if unchanged and old_mode == new_mode:
        return
    old_name, new_name = _quoted("a/" + path), _quoted("b/" + path)
    yield b"diff --git %s %s\n" % (old_name, new_name)
    if not old:
        yield b"new file mode %o\n" % new_mode
    elif not new:
        yield b"deleted file mode %o\n" % old_mode
    elif old_mode != new_mode:
        yield b"old mode %o\nnew mode %o\n" % (old_mode, new_mode)
    if unchanged:
        return
    old_name, new_name = old_name if old else b"/dev/null", new_name if new else b"/dev/null"
    if _is_text(old, new, read) and (
        not binary or all(fits_a_window(each, read) for each in (old, new) if each)
    ):
        end = b"\t\n" if " " in path else b"\n"
        yield b"--- " + old_name + end + b"+++ " + new_name + end
        yield from (hunk.text for hunk in streamed_hunks(_content(old, read), _content(new, read)))
    elif binary:
        yield b"index %s..%s\nGIT binary patch\n" % (_blob_id(old, read), _blob_id(new, read))
        yield from _literal(new, read)
        yield from _literal(old, read)
    else:
        yield b"Binary files %s and %s differ\n" % (old_name, new_name)


def _git_mode(entry: Entry | None) -> int:
    if entry is None:
        return 0
    return stat.S_IFLNK if entry.is_link else 0o100755 if entry.mode & stat.S_IXUSR else 0o100644


def _quoted(path: str) -> bytes:
    name = os.fsencode(path)
    if path.isprintable() and '"' not in path and "\\" not in path:
        return name
    return b'"%s"' % _NEEDS_QUOTING.sub(lambda match: b"\\%03o" % match[0][0], name)


def _size(entry: Entry | None) -> int:
    return 0 if entry is None else len(entry.content or b"") if entry.is_link else entry.size


def _blob_id(entry: Entry | None, read: Reader) -> bytes:
    if entry is None:
        return b"0" * 40
    digest = hashlib.sha1(b"blob %d\0" % _size(entry), usedforsecurity=False)
    for chunk in read(entry):
        digest.update(chunk)
    return digest.hexdigest().encode()


def _literal(entry: Entry | None, read: Reader) -> Iterator[bytes]:
    yield b"literal %d\n" % _size(entry)
    packer, packed = zlib.compressobj(1), b""
    for chunk in _content(entry, read):
        packed += packer.compress(chunk)
        whole = len(packed) - len(packed) % _BASE85_BYTES
        yield _base85_lines(packed[:whole])
        packed = packed[whole:]
    yield _base85_lines(packed + packer.flush()) + b"\n"


def _base85_lines(data: bytes) -> bytes:
    """Each line starts with a letter for the number of bytes that it holds."""
    text, lines = base64.b85encode(data, pad=True), []
    for number, start in enumerate(range(0, len(text), _BASE85_CHARACTERS)):
        count = min(len(data) - number * _BASE85_BYTES, _BASE85_BYTES)
        letter = ord("A") + count - 1 if count <= 26 else ord("a") + count - 27
        lines.append(b"%c%s\n" % (letter, text[start : start + _BASE85_CHARACTERS]))
    return b"".join(lines)
