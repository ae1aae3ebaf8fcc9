"""Path patterns: `*`, `?` and `[...]` stay within one name, and `**` is any number of folders."""

import posixpath
import re

from executor.paths import WORKSPACE, is_within

_WILDCARD = re.compile(r"[*?\[]")
_TOKEN = re.compile(r"\*+|\?|\[[!^]?[^\]]{1,64}\]|.", re.DOTALL)


def has_wildcard(pattern: str) -> bool:
    return _WILDCARD.search(pattern) is not None


def absolute(path: str, folder: str = WORKSPACE) -> str:
    """A container path with no `.`, `..` or doubled slash."""
    return "/" + posixpath.normpath(posixpath.join(folder, path)).lstrip("/")


def pattern_names(pattern: str) -> list[str]:
    """The pattern's names from the workspace's root down."""
    if is_within(pattern, WORKSPACE):
        pattern = pattern[len(WORKSPACE) :]
    return [name for name in pattern.split("/") if name not in ("", ".")]


def check_file_pattern(pattern: str) -> None:
    """Reject what would load, and then silently match nothing."""
    if pattern.startswith(("/", "~")) and not is_within(pattern, WORKSPACE):
        raise ValueError(f"`{pattern}` is outside the workspace. Write the path from the workspace's root")
    if ".." in pattern.split("/"):
        raise ValueError(f"`{pattern}` holds `..`. Write the path from the workspace's root")
    if pattern.startswith("!"):
        raise ValueError(f"`{pattern}` cannot negate a rule. Write {{path: ..., except: [{pattern[1:]}]}}")
    if "\\" in pattern:
        raise ValueError(f"`{pattern}` holds a backslash. Separate folders with /, and write [*] for a star")
    if re.search(r"\{.*,.*\}", pattern):
        raise ValueError(f"`{pattern}` holds braces, which do not expand. Write one pattern for each choice")


def name_regex(pattern: str) -> str:
    """Matches one name."""
    pieces = [""]
    for token in _TOKEN.findall(pattern):
        if token[0] == "*":
            pieces.append("")
        elif token == "?":
            pieces[-1] += "[^/]"
        elif len(token) > 1:
            # Also as it stands, since web frameworks name folders so: app/[id]/page.tsx
            pieces[-1] += f"(?:{re.escape(token)}|{_class_regex(token[1:-1])})"
        else:
            pieces[-1] += re.escape(token)
    return _joined(pieces, "[^/]*?")


def _joined(pieces: list[str], gap: str) -> str:
    """Every gap but the last commits to its first fit, so that no pattern or path makes matching slow."""
    first, *middle = pieces
    if not middle:
        return first
    return first + "".join(f"(?>{gap}{piece})" for piece in middle[:-1]) + gap + middle[-1]


def _class_regex(members: str) -> str:
    negated = members[0] in "!^" and len(members) > 1
    spans = re.findall(r"(.)(?:-(.))?", members[negated:], re.DOTALL)
    body = "".join("-".join(map(re.escape, sorted((first, last or first)))) for first, last in spans)
    return f"[^/{body}]" if negated else f"[{body}]"


def covering_regex(names: list[str]) -> str:
    """Matches the start of `name/name/.../` for a path that the pattern matches, or one inside it."""
    pieces = [""]
    for name in names:
        if name == "**":
            pieces.append("")
        else:
            pieces[-1] += name_regex(name) + "/"
    return _joined(pieces, "(?:[^/]+/)*?")


def leading_regex(names: list[str]) -> str:
    """Matches the whole of `name/name/.../` for a folder inside which the pattern could match."""
    regex = ""
    for name in reversed(names):
        regex = ".*" if name == "**" else f"(?:{name_regex(name)}/{regex})?"
    return regex + r"\Z"
