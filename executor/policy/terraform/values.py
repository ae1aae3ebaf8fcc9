"""A planned change's values, as Terraform's JSON has them: each side has a tree of marks beside it."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from executor.policy.terraform.sensitive import HIDDEN, child, keys, strings

UNKNOWN = "(known after apply)"


class Values(Struct):
    actions: list[str]
    before: Any = None
    after: Any = None
    after_unknown: Any = None
    before_sensitive: Any = None
    after_sensitive: Any = None
    importing: Any = None
    written: Any = None
    """The attributes that the configuration sets, each with those of its blocks. None stands for any."""

    def differences(self) -> Iterator["Difference"]:
        marks = self.after_unknown, self.before_sensitive, self.after_sensitive
        return _differences((), self.before, self.after, *marks)

    def sensitive_strings(self) -> set[str]:
        return {*_under(self.before, self.before_sensitive), *_under(self.after, self.after_sensitive)}


class Difference(Struct, frozen=True):
    """One changed attribute. Each side is ready to show, or None where there is no value."""

    path: str
    before: str | None
    after: str | None


def marked(mark: Any) -> bool:
    if isinstance(mark, dict | list):
        return any(map(marked, mark.values() if isinstance(mark, dict) else mark))
    return mark is True


def unknown_marks(value: Any) -> Any:
    """For values that a person wrote, in which UNKNOWN stands as Terraform prints it."""
    if isinstance(value, dict):
        return {key: unknown_marks(each) for key, each in value.items()}
    return list(map(unknown_marks, value)) if isinstance(value, list) else value == UNKNOWN


def without(secrets: Iterable[str], text: str) -> str:
    """A short value is hidden only where it stands alone."""
    spellings = {each for secret in secrets for each in (secret, msgspec.json.encode(secret)[1:-1].decode())}
    patterns = [
        re.escape(each) if len(each) > 3 else rf"(?<!\w){re.escape(each)}(?!\w)"
        for each in sorted(spellings, key=len, reverse=True)
        if each and each in text
    ]
    return re.sub("|".join(patterns), HIDDEN, text) if patterns else text


def _under(value: Any, mark: Any) -> Iterator[str]:
    if mark is True:
        yield from strings(value)
    for key in keys(mark):
        yield from _under(child(value, key), mark[key])


def _differences(
    path: tuple[str, ...], before: Any, after: Any, unknown: Any, before_mark: Any, after_mark: Any
) -> Iterator[Difference]:
    # Even the keys of a sensitive map are secret, so the walk stops there.
    sensitive = before_mark is True or after_mark is True
    inner = dict.fromkeys([*keys(before), *keys(after), *keys(unknown)])
    alike = before is None or after is None or type(before) is type(after)
    if inner and alike and not sensitive and unknown is not True:
        for key in inner:
            sides = (child(side, key) for side in (before, after, unknown, before_mark, after_mark))
            yield from _differences((*path, str(key)), *sides)
    elif marked(unknown) or msgspec.json.encode(before) != msgspec.json.encode(after):
        hidden = marked(before_mark) or marked(after_mark)
        now = UNKNOWN if marked(unknown) else _shown(after, hidden)
        yield Difference(".".join(path), _shown(before, hidden), now)


def _shown(value: Any, hidden: bool) -> str | None:
    if value is None:
        return None
    return HIDDEN if hidden else msgspec.json.encode(value).decode()
