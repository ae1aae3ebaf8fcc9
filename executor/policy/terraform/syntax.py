"""Terraform's two syntaxes, read into one tree.

A native block becomes the nested objects that spell it in JSON, so one walk serves both.
"""

import json
import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import Any

import tree_sitter
import tree_sitter_hcl
from msgspec import Struct
from tree_sitter import Node

_ESCAPE = re.compile(r'\\(?:([nrt"\\])|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8}))')
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
# The grammar takes an exponent only after a decimal point.
_EXPONENT = re.compile(rb"(?<![\w.\\\x80-\xff])(?<![\w\x80-\xff]-)\d+[eE][+-]?\d+")
# It also loses its place in a run of escapes such as `$$${`.
_ESCAPED_TEMPLATE = re.compile(rb"(?<!\$)\${2,}\{|(?<!%)%{2,}\{")
# What Go trims from the line that ends a heredoc.
_SPACE = "\t\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


class SourceError(ValueError):
    """A file cannot be read with certainty."""


class Expression(Struct, frozen=True):
    """An expression whose value only Terraform can know."""

    text: str


class Body(Struct, frozen=True):
    """Keys may repeat, as blocks do."""

    pairs: tuple[tuple[str, Any], ...] = ()

    def values(self, key: str) -> list[Any]:
        return [value for name, value in self.pairs if name == key]

    def blocks(self, kind: str, labels: int = 0) -> Iterator[tuple[tuple[str, ...], "Body"]]:
        for value in self.values(kind):
            yield from _labelled(value, labels, ())

    def bodies(self, kind: str) -> list["Body"]:
        return [body for _, body in self.blocks(kind)]

    def flattened(self, prefix: str = "") -> Iterator[tuple[str, str | None]]:
        """Nested names are joined with dots. A value that is no plain string is None."""
        for key, value in self.pairs:
            if isinstance(value, Body):
                yield from value.flattened(f"{prefix}{key}.")
            else:
                yield f"{prefix}{key}", literal(value)


def _labelled(value: Any, depth: int, labels: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Body]]:
    if isinstance(value, list):
        for element in value:
            yield from _labelled(element, depth, labels)
    elif isinstance(value, Body) and depth:
        for label, inner in value.pairs:
            yield from _labelled(inner, depth - 1, (*labels, label))
    elif isinstance(value, Body):
        yield labels, value
    if not depth and labels and (value is None or (isinstance(value, list) and None in value)):
        yield labels, Body()


def literal(value: Any) -> str | None:
    """The text of a plain string, normalized as Terraform does. None for anything else."""
    if not isinstance(value, str) or "${" in value or "%{" in value:
        return None
    return unicodedata.normalize("NFC", value)


def parse(name: str, content: bytes) -> Body:
    try:
        text = content.decode("utf-8-sig")
        return _json(text) if name.endswith(".json") else _native(text.encode())
    except RecursionError as error:
        raise SourceError("it is nested too deeply") from error
    except UnicodeError as error:
        raise SourceError("it is not UTF-8 text") from error
    except ValueError as error:
        raise SourceError(str(error)) from error


def _json(text: str) -> Body:
    root = json.loads(text, object_pairs_hook=lambda pairs: Body(tuple(pairs)))
    return Body(tuple(pair for _, body in _labelled(root, 0, ()) for pair in body.pairs))


@cache
def _language() -> tree_sitter.Language:
    return tree_sitter.Language(tree_sitter_hcl.language())


def _native(source: bytes) -> Body:
    if b"\0" in source or re.search(rb"\r(?!\n)", source):
        raise SourceError("it holds a NUL or a lone carriage return")
    # The stand-in has the same length, and all text is taken from the original.
    stand_in = _EXPONENT.sub(lambda number: b"0" * len(number[0]), source)
    stand_in = _ESCAPED_TEMPLATE.sub(lambda escape: b"." * len(escape[0]), stand_in)
    root = tree_sitter.Parser(_language()).parse(stand_in + b"\n").root_node
    if root.has_error:
        fault = root
        while inner := next((node for node in fault.children if node.has_error), None):
            fault = inner
        raise SourceError(f"it has a syntax error near line {fault.start_point.row + 1}")
    if b"<<" in source:
        for heredoc in tree_sitter.QueryCursor(_heredocs()).captures(root).get("heredoc", ()):
            _check_end(heredoc, source)
    return _body(root, source)


@cache
def _heredocs() -> tree_sitter.Query:
    return tree_sitter.Query(_language(), "(heredoc_template) @heredoc")


def _check_end(heredoc: Node, source: bytes) -> None:
    """A block could hide in a heredoc that the grammar and Terraform end on different lines."""
    line_end = source.find(b"\n", heredoc.end_byte)
    text = source[heredoc.start_byte : line_end if line_end >= 0 else None].decode()
    opening, *lines = (line.strip(_SPACE) for line in text.strip().split("\n"))
    marker = opening.removeprefix("<<").removeprefix("-")
    if marker not in lines or lines.index(marker) != len(lines) - 1:
        raise SourceError(f"it is unclear where the heredoc on line {heredoc.start_point.row + 1} ends")


def _parts(node: Node) -> list[Node]:
    return [part for part in node.named_children if part.type != "comment"]


def _text(node: Node, source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode()


def _body(holder: Node, source: bytes) -> Body:
    pairs = []
    for item in (item for part in _parts(holder) if part.type == "body" for item in _parts(part)):
        name, *rest = _parts(item)
        if item.type == "attribute":
            value = _value(rest[0], source)
        else:
            value = _body(item, source)
            for label in reversed([node for node in rest if node.type in ("identifier", "string_lit")]):
                value = Body(((_word(label, source), value),))
        pairs.append((_word(name, source), value))
    return Body(tuple(pairs))


def _value(node: Node, source: bytes) -> Any:
    while node.type in ("expression", "literal_value", "collection_value") and len(_parts(node)) == 1:
        node = _parts(node)[0]
    if node.type == "string_lit":
        return _word(node, source)
    if node.type != "object":
        return Expression(_text(node, source))
    pairs = []
    for element in (part for part in _parts(node) if part.type == "object_elem"):
        key, value = (_value(part, source) for part in _parts(element))
        if isinstance(key, Expression) and key.text.isidentifier():
            key = key.text
        if literal(key) is None:
            return Expression(_text(node, source))
        pairs.append((key, value))
    return Body(tuple(pairs))


def _word(node: Node, source: bytes) -> str:
    text = _text(node, source).strip()
    return _ESCAPE.sub(_unescape, text[1:-1]) if node.type == "string_lit" else text


def _unescape(escape: re.Match[str]) -> str:
    return _CONTROLS.get(escape[1], escape[1]) if escape[1] else chr(int(escape[2] or escape[3], 16))
