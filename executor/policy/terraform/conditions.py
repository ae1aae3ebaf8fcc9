"""A rule's `when`: a CEL expression over a change's values."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import msgspec
from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_optional, ext_strings

from executor.policy.terraform.mentions import LEFT_OUT, read_mentions
from executor.policy.terraform.sensitive import HIDDEN, child
from executor.policy.terraform.values import Values, marked, without

_TEXTS = ("address", "type", "dir", "workspace", "region")
_SIDES = ("before", "after")
# CEL has a `type` of its own.
_VARIABLES = {name: name.replace("type", "type_") for name in (*_TEXTS, *_SIDES, "actions")}
_LONGEST_VALUE = 1000
_MOST_FACTS = 8
_MOST_REMEMBERED = 20_000
_STATUS = re.compile(r"^(?:[A-Z_]+: )+(?:<input>:)?| \(in container ''\)")
_encode = msgspec.json.Encoder().encode

Facts = Mapping[str, Any]
"""The variables besides `before` and `after`. One that is not known is None."""


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


@cache
def _environment() -> cel.Env:
    kind = cel.Type
    anything = kind.List(kind.DYN)
    as_list = [
        cel.Overload(f"asList_{number}", anything, [given], impl=_as_list)
        for number, given in enumerate((kind.NULL, kind.STRING, anything, kind.Map(kind.DYN, kind.DYN)))
    ]
    json = [cel.Overload("json_string", kind.DYN, [kind.STRING], impl=msgspec.json.decode)]
    return cel.NewEnv(
        variables={_VARIABLES[name]: kind.STRING for name in _TEXTS}
        | dict.fromkeys(_SIDES, kind.DYN)
        | {"actions": kind.List(kind.STRING)},
        extensions=[ext_strings.ExtStrings(), ext_optional.ExtOptional(), ext_bindings.ExtBindings()],
        functions=[cel.FunctionDecl("asList", as_list), cel.FunctionDecl("json", json)],
    )


class Condition:
    def __init__(self, text: str) -> None:
        """Raises ValueError unless it is a valid expression that can be true."""
        self.key = hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:12]
        source, self.mentions = read_mentions(text, _VARIABLES)
        try:
            self._program = _environment().compile(source)
        except RuntimeError as error:
            fault = _STATUS.sub("", str(error).partition("\n")[0])
            raise ValueError(
                f"`when` is not valid CEL ({fault}). Its variables are {', '.join(_VARIABLES)}"
            ) from None
        if self._program.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
            raise ValueError("`when` gives neither true nor false. Compare its value with something")
        self._sides = [(name, self.mentions[name]) for name in _SIDES if name in self.mentions]
        self._others = [(name, _VARIABLES[name]) for name in self.mentions if name not in _SIDES]
        self._results: dict[bytes, bool | str] = {}

    def holds(self, values: Values | None, facts: Facts) -> bool | None:
        """None if that cannot be told."""
        result = self._evaluate(self._variables(values, facts))
        if not isinstance(result, str):
            return result
        # A rule about what a resource will be says nothing of its deletion, and the other way round.
        lacks_a_side = values and any(
            getattr(values, name) is None and not mention.compared_with_null for name, mention in self._sides
        )
        if lacks_a_side and not result.startswith("NOT_FOUND") and not self._unknown(values, facts):
            return False
        return None

    def evidence(self, values: Values, facts: Facts) -> str:
        """The attributes and values that make it true."""
        secrets, found = values.sensitive_strings(), []
        others = self._idle_elements(self._variables(values, facts))
        for path, value, (unknown, *secret) in self._leaves(values):
            if not f"{path}.".startswith(others) and not marked(unknown):
                text = HIDDEN if marked(secret) else without(secrets, _encode(value).decode())
                text = text if len(text) <= _LONGEST_VALUE else f"({len(text):,} characters)"
                found.append(f"{path.removeprefix('after.')} = {text}")
        if "region" in self.mentions and facts["region"]:
            found.append(f'region = "{without(secrets, facts["region"])}"')
        telling = [fact for fact in found if not fact.endswith((" = null", " = []", ' = ""'))]
        return ", ".join((telling or found)[:_MOST_FACTS])

    def doubt(self, values: Values | None, facts: Facts) -> str:
        """Why it cannot be told."""
        if unknown := self._unknown(values, facts):
            verb = "are" if unknown[1:] else "is"
            return f"{', '.join(unknown[:_MOST_FACTS])} {verb} not known before the apply"
        assert values
        if any(marked(marks[1:]) for _, _, marks in self._leaves(values)):
            return "it fails on a sensitive value"
        error = _STATUS.sub("", str(self._evaluate(self._variables(values, facts))))
        return f"it fails ({without(values.sensitive_strings(), error)})"

    def _variables(self, values: Values | None, facts: Facts) -> dict[str, Any]:
        variables = {new: facts[name] for name, new in self._others if facts[name] is not None}
        for name, mention in self._sides if values else ():
            assert values
            unknown = values.after_unknown if name == "after" else None
            seen = mention.view(getattr(values, name), unknown, values.written)
            if seen is not LEFT_OUT:
                variables[name] = seen
        return variables

    def _evaluate(self, variables: dict[str, Any]) -> bool | str:
        """An error comes as its text. Most resources are alike in what a rule looks at."""
        if (result := self._results.get(key := _encode(variables))) is None:
            value = self._program.eval(data=variables)
            is_plain = value.type() in (cel.Type.BOOL, cel.Type.ERROR)
            result = value.value() if is_plain else "it gives neither true nor false"
            if len(self._results) > _MOST_REMEMBERED:
                self._results.clear()
            self._results[key] = result
        return result

    def _leaves(self, values: Values) -> Iterator[tuple[str, Any, tuple[Any, ...]]]:
        for name, mention in self._sides:
            unknown = values.after_unknown if name == "after" else None
            marks = unknown, values.before_sensitive, values.after_sensitive
            if getattr(values, name) is not None:
                yield from mention.leaves(name, getattr(values, name), *marks)

    def _unknown(self, values: Values | None, facts: Facts) -> list[str]:
        names = [name for name, _ in self._others if facts[name] is None]
        if not values:
            return names + [name for name, _ in self._sides]
        leaves = self._leaves(values)
        return names + [path.removeprefix("after.") for path, _, marks in leaves if marked(marks[0])]

    def _idle_elements(self, variables: dict[str, Any]) -> tuple[str, ...]:
        """Where one block of several makes it true alone, the others."""
        for name in self.mentions["after"].members if "after" in self.mentions else ():
            blocks = child(variables.get("after"), name)
            for index in range(len(blocks)) if isinstance(blocks, list) else ():
                alone = variables | {"after": variables["after"] | {name: [blocks[index]]}}
                if self._evaluate(alone) is True:
                    return tuple(f"after.{name}.{other}." for other in range(len(blocks)) if other != index)
        return ()


condition = cache(Condition)
