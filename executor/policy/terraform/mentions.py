"""Which parts of a change a CEL expression looks at, and so whether it can do without an unknown one.

The CEL library has no unknown value. A map's missing member is an error, which `&&` and `||` absorb just as
they would an unknown. So an unknown is left out at the deepest place where only that error can reveal it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from executor.policy.terraform.sensitive import child, keys
from executor.policy.terraform.values import marked

LEFT_OUT: Any = object()

_TOKEN = re.compile(
    r"""//.*|(?i:b?r|rb)(?:\"\"\"[\s\S]*?\"\"\"|\'\'\'[\s\S]*?\'\'\'|"[^"]*"|'[^']*')"""
    r"""|[bB]?(\"\"\"|\'\'\'|"|')(?:\\[\s\S]|[^\\])*?\1|\w+|&&|\|\||[=!<>]=|\s+|."""
)
_PLAIN_KEY = re.compile(r"""(['"])[^'"\\]*\1""")
_QUANTIFIERS = ("exists", "all", "exists_one")
_BEFORE_AN_OPERAND = ("", "(", "&&", "||", "?", ":", ",")


class Mention:
    """How an expression uses one value."""

    def __init__(self) -> None:
        self.members: defaultdict[str, Mention] = defaultdict(Mention)
        self.each: Mention | None = None
        """Of a list's elements."""
        self.whole = False
        self.counted = False
        """Which members it has matters."""
        self.probed = False
        """Its absence is no error, as in `has(...)`."""
        self.compared_with_null = False

    def element(self) -> "Mention":
        self.each = self.each or Mention()
        return self.each

    def view(self, value: Any, unknown: Any, written: Any) -> Any:
        """As much of the value as the expression looks at. An unknown that is not `written` is absent."""
        if self.whole or unknown is True or not isinstance(value, dict | list):
            return LEFT_OUT if unknown and marked(unknown) else value
        if isinstance(value, list):
            each = self.each
            items = [
                each and each.view(item, child(unknown, index), written) for index, item in enumerate(value)
            ]
            return LEFT_OUT if any(item is LEFT_OUT for item in items) else items
        seen = {}
        if self.counted:
            seen = dict.fromkeys([*value, *(name for name in keys(unknown) if marked(unknown[name]))])
        for name, inner in self.members.items():
            mark = unknown.get(name) if isinstance(unknown, dict) else None
            if mark is True and written is not None and name not in written and not self.counted:
                continue
            if name in value or marked(mark):
                if (
                    item := inner.view(value.get(name), mark, written and written.get(name, {}))
                ) is not LEFT_OUT:
                    seen[name] = item
                elif self.counted or inner.probed:
                    return LEFT_OUT
        return seen

    def leaves(self, path: str, value: Any, *marks: Any) -> Iterator[tuple[str, Any, tuple[Any, ...]]]:
        """Each part that is looked at, with its path and its share of each tree of marks."""
        inner: list[tuple[str | int, Mention]] = []
        if isinstance(value, dict) and not self.counted:
            inner = [*self.members.items()]
        elif isinstance(value, list) and self.each and not self.each.whole:
            inner = [(index, self.each) for index in range(len(value))]
        if self.whole or not inner or any(mark is True for mark in marks):
            yield path, value, marks
            return
        for key, mention in inner:
            yield from mention.leaves(
                f"{path}.{key}", child(value, key), *(child(each, key) for each in marks)
            )


def read_mentions(expression: str, variables: dict[str, str]) -> tuple[str, dict[str, Mention]]:
    """The expression with its variables renamed as given, and how it uses each."""
    pieces = [match[0] for match in _TOKEN.finditer(expression)]
    places = [index for index, piece in enumerate(pieces) if piece.strip() and not piece.startswith("//")]
    tokens = ["", "", *(pieces[index] for index in places), "", "", "", "", ""]
    mentions: defaultdict[str, Mention] = defaultdict(Mention)
    bound: defaultdict[str, list[Mention]] = defaultdict(list)
    for at, place in enumerate(places, 2):
        name = tokens[at]
        if tokens[at - 1] == "." or tokens[at - 2 : at] == [".", "?"] or tokens[at + 1] == "(":
            continue
        pieces[place] = variables.get(name, name)
        if tokens[at - 1] == "(" and tokens[at - 2] in _QUANTIFIERS:
            continue
        for mention in [*bound[name], *([mentions[name]] if name in variables else [])]:
            _follow(mention, tokens, at, bound)
    return "".join(pieces), dict(mentions)


def _follow(mention: Mention, tokens: list[str], start: int, bound: dict[str, list[Mention]]) -> None:
    at = start + 1
    while True:
        step, name, following = tokens[at : at + 3]
        if (step, name) == (".", "?"):
            mention.members[following].probed = mention.members[following].whole = True
            return
        if step == "." and name.isidentifier() and following != "(":
            mention, at = mention.members[name], at + 2
        elif step == "[" and following == "]" and _PLAIN_KEY.fullmatch(name):
            mention, at = mention.members[name[1:-1]], at + 3
        elif step == "[" and following == "]" and name.isdecimal():
            mention, at = mention.element(), at + 3
        else:
            break
    before, call = tokens[start - 1], (*tokens[start - 2 : start], step)
    if step == "." and name in _QUANTIFIERS:
        mention.counted = True
        bound[tokens[at + 3]].append(mention.element())
    elif (step, name) == (".", "size") or call == ("size", "(", ")"):
        mention.counted = True
    elif call == ("has", "(", ")"):
        mention.probed = True
    elif before == "in" and step not in (".", "["):
        mention.counted = mention.element().whole = True
    elif step in ("==", "!=") and name == "null" and before in _BEFORE_AN_OPERAND:
        mention.compared_with_null = True
    else:
        mention.whole = True
