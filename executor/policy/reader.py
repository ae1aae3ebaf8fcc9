"""One policy file as checked plain data.

The schema, not YAML, decides what a scalar is, so the programs `true` and `yes` stay text.
"""

import os
import re
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import yaml
from msgspec import inspect as types
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from executor.errors import PolicyError
from executor.policy.schema import FILLED_BY_LOADER, VERSION, Document
from executor.policy.slips import RESTRICTING, find_slip

MAX_BYTES = 4 * 2**20  # Tens of thousands of rules.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])i?)?b?", re.IGNORECASE)


def read_policy_file(path: Path, label: str) -> tuple[dict[str, Any], dict[str, str]]:
    """The file's data, and the `file:line` of each top-level key. `label` names the file in both."""
    try:
        with path.open("rb") as stream:
            source = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise PolicyError(f"Cannot read the policy {label}: {error.strerror}.") from error
    if len(source) > MAX_BYTES:
        raise PolicyError(
            f"{label} is over {MAX_BYTES >> 20} MiB. Split it, and join the parts with `extends`."
        )
    return read_policy_text(source, label, path.parent)


def read_policy_text(source: bytes, label: str, folder: Path) -> tuple[dict[str, Any], dict[str, str]]:
    root = _compose(source, label)
    if not isinstance(root, MappingNode):
        raise PolicyError(f"{label}:1: A policy is a mapping that starts with `version: {VERSION}`.")
    reader = _Reader(label, folder, source)
    reader.check_version(root)
    return reader.read(root, _document_type()), {key.value: reader.origin(key) for key, _ in root.value}


def suggestion(word: str, choices: list[str]) -> str:
    import difflib

    close = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(choices)}."


def _compose(source: bytes, label: str) -> Node | None:
    try:
        node: Node | None = yaml.compose(source, _LOADER)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise PolicyError(
            f"{label}:{line}: This is not valid YAML: {error.problem} {error.context or ''}".rstrip()
            + '. Indent with spaces, and quote text that starts with * or holds ": ".'
        ) from error
    except yaml.YAMLError as error:
        raise PolicyError(f"{label} is not text that YAML can read. Save it as UTF-8.") from error
    return node


@cache
def _document_type() -> types.Type:
    return types.type_info(Document)


def _is_empty(node: Node) -> bool:
    return isinstance(node, ScalarNode) and node.tag.endswith(":null") and node.value in ("", "~", "null")


def _bare(kind: types.Type) -> types.Type:
    return kind.type if isinstance(kind, types.Metadata) else kind


class _Reader:
    def __init__(self, label: str, folder: Path, source: bytes) -> None:
        self._label = label
        self._folder = folder
        self._source = source

    def origin(self, node: Node) -> str:
        return f"{self._label}:{node.start_mark.line + 1}"

    def _fail(self, node: Node, message: str) -> NoReturn:
        raise PolicyError(f"{self.origin(node)}: {message}")

    def check_version(self, root: MappingNode) -> None:
        """Comes first, since a newer file's new keys would otherwise read as misspellings."""
        node = next((value for key, value in root.value if key.value == "version"), None)
        if node is not None and re.fullmatch(r"\d{1,9}", str(node.value)) and int(node.value) > VERSION:
            self._fail(
                node, f"The policy has version {node.value}; this executor reads {VERSION}. Upgrade executor."
            )

    def read(self, node: Node, kind: types.Type) -> Any:
        if isinstance(kind, types.StructType):
            return self._struct(node, kind)
        if isinstance(kind, types.UnionType):
            choices = [choice for choice in kind.types if not isinstance(choice, types.NoneType)]
            is_list = isinstance(node, SequenceNode)
            fitting = (each for each in choices if isinstance(_bare(each), types.VarTupleType) == is_list)
            return self.read(node, next(fitting, choices[0]))
        if isinstance(kind, types.VarTupleType):
            return self._list(node, kind.item_type)
        if isinstance(kind, types.DictType):
            return {key.value: self.read(value, kind.value_type) for key, value in self._entries(node)}
        if isinstance(kind, types.Metadata):
            return self._annotated(node, kind)
        if isinstance(kind, types.AnyType):
            return self._as_yaml_reads(node)
        return self._scalar(node, kind)

    def _as_yaml_reads(self, node: Node) -> Any:
        try:
            return yaml.SafeLoader("").construct_document(node)
        except (yaml.YAMLError, ValueError):
            self._fail(node, "YAML cannot read this value. Put it in quotes.")

    def _list(self, node: Node, item: types.Type) -> list[Any]:
        if isinstance(node, SequenceNode):
            return [self.read(child, item) for child in node.value]
        if isinstance(item, types.StructType):
            self._fail(node, "Expected a list here. Write [first, second], or start each item with `- `.")
        return [self.read(node, item)]

    def _scalar(self, node: Node, kind: types.Type) -> Any:
        if not isinstance(node, ScalarNode):
            self._fail(node, 'Expected one value here. Quote text that holds ": ", brackets or braces.')
        if not node.tag.startswith("tag:yaml.org"):
            self._fail(node, f"YAML reads `{node.tag}` as a tag. Quote text that starts with !.")
        if not node.style and " - " in node.value and (line := self._item_within(node)):
            raise PolicyError(
                f"{self._label}:{line}: This item is indented further than the one on line "
                f"{node.start_mark.line + 1}, so YAML joins the two into `{node.value[:200]}`. Line "
                f"up their dashes."
            )
        if isinstance(kind, types.BoolType):
            return yaml.SafeLoader.bool_values.get(node.value.lower(), node.value)
        if isinstance(kind, types.LiteralType) and node.value not in kind.values:
            self._fail(
                node, f"`{node.value}` is not known here. {suggestion(node.value, [*map(str, kind.values)])}"
            )
        return node.value

    def _item_within(self, node: Node) -> int | None:
        lines = self._source.replace(b"\0", b"").splitlines()
        later = range(node.start_mark.line + 1, min(node.end_mark.line + 1, len(lines)))
        return next((number + 1 for number in later if lines[number].lstrip().startswith(b"- ")), None)

    def _refuse_slips(self, nodes: list[Node], rules: list[dict[str, Any]]) -> None:
        for node, rule in zip(nodes, rules, strict=True):
            is_plain = isinstance(node, ScalarNode) and not node.style
            if slip := find_slip(rule, is_plain, is_plain and node.end_mark.line > node.start_mark.line):
                self._fail(node, f"This rule could never match: {slip}.")

    def _annotated(self, node: Node, kind: types.Metadata) -> Any:
        value, marks = self.read(node, kind.type), kind.extra or {}
        if "host_path" in marks and value:
            return os.path.abspath(self._folder / os.path.expanduser(value))
        if "size" in marks:
            match = _SIZE.fullmatch(value) or self._fail(node, f"`{value}` is not a size. Write 512m or 2g.")
            return int(float(match[1]) * 1024 ** " kmgt".index((match[2] or " ").lower()))
        return value

    def _entries(self, node: Node) -> list[tuple[Node, Node]]:
        if not isinstance(node, MappingNode):
            self._fail(node, "Expected `key: value` pairs here.")
        seen: dict[str, Node] = {}
        for key, _ in node.value:
            if not isinstance(key, ScalarNode):
                self._fail(key, "A key must be a plain word. Quote text that holds brackets or braces.")
            if (first := seen.get(key.value)) is not None:
                line = first.start_mark.line + 1
                self._fail(key, f"Duplicate key `{key.value}`, first on line {line}. Join the two into one.")
            seen[key.value] = key
        return [(key, value) for key, value in node.value]

    def _struct(self, node: Node, kind: types.StructType) -> dict[str, Any]:
        fields = {field.encode_name: field.type for field in kind.fields}
        data, nodes = {}, {}
        if isinstance(node, ScalarNode) and "reason" in fields:
            first = kind.fields[0]
            data[first.encode_name] = self.read(node, first.type)
        else:
            for key, value in self._entries(node):
                if key.value not in fields or key.value in FILLED_BY_LOADER:
                    known = [name for name in fields if name not in FILLED_BY_LOADER]
                    self._fail(key, f"Unknown key `{key.value}`. {suggestion(key.value, known)}")
                if not _is_empty(value):
                    data[key.value], nodes[key.value] = self.read(value, fields[key.value]), value
                    if key.value in RESTRICTING:
                        self._refuse_slips(value.value, data[key.value])
        if "origin" in fields:
            data["origin"] = self.origin(node)
        if "folder" in fields:
            data["folder"] = str(self._folder)
        try:
            msgspec.convert(data, kind.cls, strict=False)
        except msgspec.ValidationError as error:
            problem, _, place = str(error).partition(" - at ")
            name = next(iter(re.findall(r"\$\.(\w+)", place)), None)
            if missing := re.fullmatch(r"Object missing required field `(\w+)`", problem):
                example = VERSION if missing[1] == "version" else "..."
                problem = f"`{missing[1]}` is missing. Add `{missing[1]}: {example}`"
            self._fail(nodes.get(name, node), f"Bad `{name}`: {problem}." if name else f"{problem}.")
        return data
