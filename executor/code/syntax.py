"""A file's definitions and its syntax errors, by tree-sitter's grammars."""

from __future__ import annotations

import ast
import json
import pkgutil
import tomllib
import warnings
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MAX_CHARACTERS = 1 << 20
_LANGUAGES = {
    "py": "python",
    "rs": "rust",
    "go": "go",
    "java": "java",
    "c": "c",
    "tf": "hcl",
    "tsx": "tsx",
    **dict.fromkeys(("ts", "mts"), "typescript"),
    **dict.fromkeys(("js", "jsx", "mjs", "cjs"), "javascript"),
    **dict.fromkeys(("h", "hpp", "cc", "cpp", "cxx"), "cpp"),
}
_FUNCTIONS = {
    *("function_definition", "function_declaration", "generator_function_declaration", "function_item"),
    *("method_definition", "method_declaration", "constructor_declaration"),
}
_CONTAINERS = {
    "class_definition",
    "class_declaration",
    "class_specifier",
    "impl_item",
    "mod_item",
    "trait_item",
}


class Definition(Struct, frozen=True):
    name: str
    """With the names of what holds it, as in `Cache.get`."""
    start: int
    end: int
    """Its lines, counted from 0, without decorators."""
    body: int
    """The first line after its signature."""
    is_function: bool

    @property
    def own_name(self) -> str:
        return self.name.rpartition(".")[2]


def language_of(path: str) -> str:
    """Empty for a file that is not source code."""
    return _LANGUAGES.get(path.rpartition(".")[2], "") if "." in path else ""


@lru_cache(maxsize=512)
def definitions(path: str, text: str) -> list[Definition]:
    """Functions, classes and Terraform's blocks, in order. A function within another is part of that one."""
    return list(_definitions(root, "")) if (root := _parse(path, text)) else []


def syntax_error(path: str, text: str) -> str | None:
    """The first one. None also for a kind of file that is not checked."""
    text = text.removeprefix("\ufeff")
    if len(text) > MAX_CHARACTERS:
        return None
    try:
        if path.endswith((".json", ".toml")):
            (json.loads if path.endswith(".json") else tomllib.loads)(text)
        elif path.endswith(".py"):
            with warnings.catch_warnings(action="ignore"):
                ast.parse(text.encode(errors="replace"))
            return None
    except IndentationError as error:
        return f"line {error.lineno}: {error.msg}"
    except SyntaxError as error:
        # The project's Python may be newer than this one. The grammar knows the newer syntax.
        newer = any(sign in (error.text or "") for sign in ("[", "type ", 'f"', "f'", 't"', "except"))
        return None if newer and not _first_error(_parse(path, text)) else f"line {error.lineno}: {error.msg}"
    except (ValueError, RecursionError, MemoryError) as error:
        return str(error)
    node = _first_error(_parse(path, text))
    return (
        node
        and f"line {node.start_point[0] + 1}: "
        f"{f'`{node.type}` is missing' if node.is_missing else 'invalid syntax'}"
    )


@cache
def _parser(language: str) -> Parser:
    from tree_sitter import Language, Parser

    grammar = (
        f"typescript:language_{language}" if language in ("typescript", "tsx") else f"{language}:language"
    )
    return Parser(Language(pkgutil.resolve_name(f"tree_sitter_{grammar}")()))


def _parse(path: str, text: str) -> Node | None:
    if not language_of(path) or len(text) > MAX_CHARACTERS:
        return None
    return _parser(language_of(path)).parse(text.encode(errors="replace")).root_node


def _first_error(node: Node | None) -> Node | None:
    if not node or not node.has_error:
        return None
    while not node.is_error and (inner := next((each for each in node.children if each.has_error), None)):
        node = inner
    return node


def _definitions(parent: Node, prefix: str, depth: int = 0) -> Iterator[Definition]:
    for node in parent.named_children if depth < 8 else ():
        value = node.child_by_field_name("value") if node.type == "variable_declarator" else None
        is_block = node.type == "block" and parent.type == "body"
        is_function = node.type in _FUNCTIONS or bool(value and "function" in value.type) or is_block
        if not (is_function or node.type in _CONTAINERS):
            yield from _definitions(node, prefix, depth + 1)
            continue
        name, start = prefix + _name(node, is_block), node.start_point[0]
        end = node.end_point[0] + bool(node.end_point[1])
        body = (value or node).child_by_field_name("body")
        signature = body and (body if (body.text or b"").startswith(b"{") else body.prev_sibling)
        while signature and signature.type == "comment":
            signature = signature.prev_sibling
        yield Definition(
            name, start, end, min((signature.start_point[0] if signature else start) + 1, end), is_function
        )
        if not is_function:
            yield from _definitions(node, f"{name}.", depth)


def _name(node: Node, is_block: bool) -> str:
    if is_block:
        labels = [
            (each.text or b"").strip(b'"')
            for each in node.children
            if each.type in ("identifier", "string_lit")
        ]
        return b".".join(labels).removeprefix(b"resource.").decode(errors="replace")
    while inner := next(filter(None, map(node.child_by_field_name, ("name", "declarator", "type"))), None):
        node = inner
    return (node.text or b"").decode(errors="replace").partition("\n")[0]
