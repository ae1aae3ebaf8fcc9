"""Marks for the parts of a word that are known only at run time.

They are lone surrogates, which no real command can hold, so a word stays a plain string and keeps its marks
when it is parsed again as the text of `bash -c` or `eval`.
"""

import re
from collections.abc import Sequence

TEXT = "\ud800"
"""Any text, within this one word."""
WORDS = "\ud801"
"""Any text, which may split into several words or none."""
GLOB = "\ud802"
"""The next character is a live wildcard."""
NUMBER = "\ud803"

_MARK = re.compile("[\ud800-\ud803]")
_SHOWN = str.maketrans({TEXT: "…", WORDS: "…", NUMBER: "…", GLOB: None})


def is_known(word: str) -> bool:
    return word.isascii() or _MARK.search(word) is None


def is_number(word: str) -> bool:
    """Arithmetic reads an empty word as zero."""
    return not word.removeprefix("-").strip("0123456789" + NUMBER)


def known_start(word: str) -> str:
    return _MARK.split(word, maxsplit=1)[0]


def shown(word: str) -> str:
    return word if word.isascii() else word.translate(_SHOWN)


def as_one_word(word: str) -> str:
    """What is known of any one of the words that this becomes."""
    if WORDS in word:
        return TEXT
    return re.sub(GLOB + r"(?:\[[^\]]{0,64}\]|.)", TEXT, word) if GLOB in word else word


def as_arguments(words: Sequence[str]) -> list[str] | None:
    """The words as `$1`, `$2` and so on, or None if their number is not known."""
    return None if any(WORDS in word for word in words) else [as_one_word(word) for word in words]
