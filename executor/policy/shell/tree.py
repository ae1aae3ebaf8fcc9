"""A parsed command, reduced to what decides which programs run and which files are opened."""

from __future__ import annotations

from msgspec import Struct


class Unreadable(Exception):
    """The command cannot be analysed. The message says why, and what to write instead."""


class Variable(Struct):
    name: str
    quoted: bool


class Substitution(Struct):
    script: Node
    quoted: bool
    is_file: bool = False
    """`<(...)` or `>(...)`."""


class Computed(Struct):
    """`${name...}` with an operator. Its value is not worked out."""

    name: str
    operator: str
    inner: list[Part]
    subscript: list[Part]
    quoted: bool


class Arithmetic(Struct):
    inner: list[Part]


Part = str | Variable | Substitution | Computed | Arithmetic


class Compound(Struct):
    """A word that needs expanding."""

    parts: list[Part]
    quoted: bool = False
    """It has quotes, so it stays a word even when it is empty."""


Word = str | Compound


class Assignment(Struct):
    target: Word
    """The name, with its subscript if it has one."""
    values: list[Word]
    plain: bool
    """It sets the whole variable to one value: no array and no `+=`."""


class Redirect(Struct):
    descriptor: str
    operator: str
    target: Word
    """For a here-document, its body."""


class Simple(Struct):
    assignments: list[Assignment]
    words: list[Word]
    redirects: list[Redirect]


class Block(Struct):
    nodes: list[Node]


class Subshells(Struct):
    """Parentheses, a background job or the stages of a pipeline. None of them changes the calling shell."""

    nodes: list[Node]


class Chain(Struct):
    first: Node
    rest: list[tuple[str, Node]]
    """Each with the `&&` or `||` before it."""


class Choice(Struct):
    """Exactly one of these runs."""

    nodes: list[Node]


class Loop(Struct):
    body: Node
    name: str = ""
    items: list[Word] = []


class Function(Struct):
    name: str
    body: Node


class Expansions(Struct):
    """Words that are expanded but start nothing, as in `[[ ]]`, `(( ))` and `case`."""

    words: list[Word]


class Redirected(Struct):
    node: Node
    redirects: list[Redirect]


Node = Simple | Block | Subshells | Chain | Choice | Loop | Function | Expansions | Redirected


def parts_of(word: Word) -> list[Part]:
    return [word] if isinstance(word, str) else word.parts
