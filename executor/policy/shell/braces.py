"""Brace expansion, on text whose unquoted braces and commas are marked."""

import re

from executor.policy import unknown
from executor.policy.shell.words import LIVE

_MAX_WORDS = 256
_MAX_GROUPS = 1024
_INNERMOST = re.compile(rf"{LIVE}\{{((?:[^{LIVE}]|{LIVE},)*+){LIVE}\}}")
_NUMBERS = re.compile(r"-?\d+\.\.-?\d+(?:\.\.-?\d+)?")
_LETTERS = re.compile(r"([A-Za-z])\.\.([A-Za-z])(\.\.-?\d+)?")


def expand_braces(text: str) -> list[str]:
    """The words that the text becomes. Too many to list, or in a doubtful form, they count as unknown."""
    done: list[str] = []
    waiting = [text]
    for _ in range(_MAX_GROUPS):
        if not waiting:
            return list(dict.fromkeys(done))
        if len(done) + len(waiting) > _MAX_WORDS or len(text) > 4096:
            break
        word = waiting.pop()
        match = _INNERMOST.search(word)
        if match is None:
            # Bash pairs leftover braces in ways of its own, as in `{a},b}`.
            if LIVE + "," in word and LIVE + "}" in word and "{" in word:
                break
            done.append(word)
        else:
            waiting += [
                word[: match.start()] + item + word[match.end() :] for item in reversed(_items(match[1]))
            ]
    start = text.partition(LIVE + "{")[0]
    return [start + unknown.GLOB + "*" if start else unknown.WORDS] if LIVE + "{" in text else [text]


def _items(inside: str) -> list[str]:
    if LIVE in inside:
        return inside.split(LIVE + ",")
    if _NUMBERS.fullmatch(inside):
        return [unknown.NUMBER]
    if letters := _LETTERS.fullmatch(inside):
        first, last = ord(letters[1]), ord(letters[2])
        if letters[3] or letters[1].islower() != letters[2].islower():
            return [unknown.GLOB + "*"]
        return [chr(code) for code in range(first, last, 1 if first < last else -1)] + [letters[2]]
    return ["{" + inside + "}"]
