"""Taking the values that Terraform marks sensitive out of its JSON, which holds them in clear."""

from collections.abc import Iterator
from typing import Any

HIDDEN = "(sensitive value)"
# Each key that holds values, and the key beside it that marks them.
_MARKS = {
    "values": "sensitive_values",
    "before": "before_sensitive",
    "after": "after_sensitive",
    "value": "sensitive",
    "default": "sensitive",
}


def child(container: Any, key: str | int) -> Any:
    """One element of an object or a list; None if there is none."""
    if isinstance(container, dict):
        return container.get(key)
    if isinstance(container, list) and isinstance(key, int) and key < len(container):
        return container[key]
    return None


def keys(container: Any) -> list[Any]:
    if isinstance(container, list):
        return list(range(len(container)))
    return list(container) if isinstance(container, dict) else []


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        yield str(value)
    for key in keys(value):
        yield from strings(value[key])


def redact(document: Any) -> set[str]:
    """Hide the sensitive values of a plan, a state or a set of outputs in place, and return them."""
    found: set[str] = set()

    def hide(holder: Any, key: str | int, mark: Any) -> None:
        value = child(holder, key)
        if mark is True and value is not None:
            found.update(strings(value))
            holder[key] = HIDDEN
        for inner in keys(mark):
            hide(value, inner, mark[inner])

    def visit(node: Any) -> None:
        for key in keys(node):
            if key in _MARKS:
                hide(node, key, node.get(_MARKS[key]))
            visit(node[key])

    # A plan's variables carry no marks of their own.
    declared = child(child(child(document, "configuration"), "root_module"), "variables")
    for name in keys(declared):
        hide(child(child(document, "variables"), name), "value", child(declared[name], "sensitive"))
    visit(document)
    found.discard(HIDDEN)
    return found
