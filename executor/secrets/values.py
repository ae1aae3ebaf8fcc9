"""Finding known values in a text, as they are or encoded."""

import base64
import json
import re
import string
from array import array
from collections.abc import Iterator
from itertools import compress
from typing import AnyStr
from urllib.parse import quote, quote_plus

from executor.secrets.shapes import Span

SHORTEST_VALUE = 4
"""Anything shorter turns up in ordinary text by chance."""

# The fewest letters and digits that identify a value without its punctuation. Words need more than base64.
_SHORTEST_PLAIN_SKELETON = 12
_SHORTEST_ENCODED_SKELETON = 7

_KEPT = (string.ascii_letters + string.digits).encode()
_DROPPED = bytes(byte for byte in range(256) if byte not in _KEPT)
_KEPT_FLAGS = bytes(byte in _KEPT for byte in range(256))
_LOWER_CASE = bytes(range(256)).lower()


class KnownValues:
    """Each value is sought literally, and by its skeleton: only its letters and digits, in lower case.

    The skeleton survives line wrapping, indentation, a diff's `+`, quoting, the separators of a hex dump
    and the URL-safe base64 alphabet. Adding replaces the tables, so another thread may search meanwhile.
    """

    def __init__(self) -> None:
        self._literals: dict[str, str] = {}
        self._skeletons: dict[bytes, str] = {}

    def add(self, value: str, label: str) -> None:
        value = value.strip()
        if len(value) < SHORTEST_VALUE or value in self._literals:
            return
        spelled, encoded = _spellings(value), _encodings(value)
        skeletons = [
            skeleton
            for forms, shortest in (
                (spelled, _SHORTEST_PLAIN_SKELETON),
                (encoded, _SHORTEST_ENCODED_SKELETON),
            )
            for form in forms
            if len(skeleton := _skeleton(_bytewise(form))) >= shortest
        ]
        self._skeletons = dict.fromkeys(skeletons, label) | self._skeletons
        self._literals = dict.fromkeys(spelled | encoded, label) | self._literals

    def find(self, text: str) -> list[Span]:
        if not self._literals:
            return []
        spans = _occurrences(self._literals, text)
        characters = _bytewise(text)
        if found := _occurrences(self._skeletons, _skeleton(characters)):
            places = array("I", compress(range(len(text)), characters.translate(_KEPT_FLAGS)))
            spans += [(places[start], places[end - 1] + 1, label) for start, end, label in found]
        return spans


def _spellings(value: str) -> set[str]:
    """The value as JSON and URLs spell it, and the tokens within a value that is a whole document."""
    in_json = json.dumps(value, ensure_ascii=False)[1:-1]
    return {
        value,
        in_json,
        in_json.replace("/", "\\/"),
        re.sub("[<>&]", lambda match: f"\\u{ord(match[0]):04x}", in_json),  # Go, and so Terraform
        json.dumps(value)[1:-1],
        quote_plus(value),
        *(quote(value, safe) for safe in ("", "/", "!*'()")),
        *(re.findall(r"(?=[A-Za-z+]{0,23}[0-9])[A-Za-z0-9+/]{24,}", value) if len(value.split()) > 1 else ()),
    }


def _encodings(value: str) -> set[str]:
    data = value.encode()
    forms = {data.hex(), base64.b64encode(data).decode(), base64.b64encode(data + b"\n").decode()}
    # Within longer data a value starts at one of three alignments. These characters depend on it alone.
    for offset, first in enumerate((0, 2, 3)):
        forms.add(base64.b64encode(bytes(offset) + data).decode()[first : (offset + len(data)) * 4 // 3])
    return forms | {quote(form, "") for form in forms}


def _bytewise(text: str) -> bytes:
    """One byte for each character, with the line breaks that JSON spells out blanked."""
    return text.encode("ascii", "replace").replace(b"\\n", b"  ").replace(b"\\r", b"  ")


def _skeleton(characters: bytes) -> bytes:
    return characters.translate(_LOWER_CASE, _DROPPED)


def _occurrences(labels: dict[AnyStr, str], text: AnyStr) -> list[Span]:
    return [
        (start, start + len(needle), labels[needle])
        for needle in labels
        if needle in text
        for start in _starts(needle, text)
    ]


def _starts(needle: AnyStr, text: AnyStr) -> Iterator[int]:
    start = text.find(needle)
    while start >= 0:
        yield start
        start = text.find(needle, start + len(needle))
