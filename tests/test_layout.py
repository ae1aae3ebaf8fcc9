"""What `lint-imports` cannot check about the source."""

import ast
from collections import Counter
from pathlib import Path

TOP = Path(__file__).parents[1]


def test_no_two_classes_have_one_name():
    sources = [path for folder in ("executor", "sandbox-image") for path in (TOP / folder).rglob("*.py")]
    nodes = (node for path in sources for node in ast.walk(ast.parse(path.read_bytes())))
    names = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
