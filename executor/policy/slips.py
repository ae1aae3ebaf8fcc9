"""Slips that leave a restricting rule matching nothing. A policy that has one does not load."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from executor.policy.commands.programs import BUILTINS
from executor.policy.commands.syntaxes import SYNTAXES
from executor.policy.patterns import covering_regex, pattern_names
from executor.text import visible
from executor.tool_spec import BUILT_IN_NAMES

RESTRICTING = frozenset({"deny", "ask", "hidden", "read_only"})
_ONE_EACH = "Write one rule for each"
_Checks = Iterable[tuple[str, str]]

_COMMAND: _Checks = (
    ("[\u2010-\u2015\u2018-\u201f\u2212\xab\xbb]", "holds a typographic dash or quote. Type it again"),
    (
        r"\$(?!HOME\b|\{HOME\})[\w{(]|`",
        "holds a variable, and a rule sees only values. Write the value, or *",
    ),
    (r"^\^|\$$|\\[sbwd.]|^[^\s/]*\.[*+]", "is a regular expression. Write a program and its leading words"),
    (
        r"^\S+(?: [a-z-]+)*:\*$| (?:\.\.\.|…|\[[a-z -]{4,}\])$",
        "ends in a placeholder. Leave it out: later words are free",
    ),
    (r"\S*\{\S*,\S*\}|\(.*\|| [^ -]\S*\|", f"holds alternatives, which do not expand. {_ONE_EACH}"),
    (r"(?<!-[dFt])[,;](?: |$)|&&|\|\|", f"joins several commands. {_ONE_EACH}"),
    (r" \d?[<>]", "holds a redirect or a placeholder. Leave it out; file rules govern redirects"),
    (r"^-", "starts with a flag. Put the program first, or `*` for any program"),
    (
        r"^(?:if|for|while|until|case|function|\[\[)(?: |$)",
        "is the shell's syntax. Name the programs to restrict",
    ),
    (
        r"^[^\s/]*[^\x00-\x7f\xa0][^\s/]*(?: |$)",
        "has a letter in its program that only looks like ASCII. Type it again",
    ),
)
_PATH: _Checks = (
    (
        "^[\u2018-\u201f\xab'\"`].*[\u2018-\u201f\xbb'\"`]$|^[\u201c\u201e]|\u201d$",
        "has its quotes as part of the name. Use plain quotes, once",
    ),
    (
        r"(?:^|/)(?:\$[A-Z_]+|%\w+%)(?:/|$)|\$\{|\$\(",
        "holds a variable, which does not expand. Write the path from the workspace's root",
    ),
    (r"^[A-Za-z]:/|^\w+://", "is outside the workspace. Write the path from the workspace's root"),
    (r"^\^|\w\$$|\||(?:^|/)\.\+", "is a regular expression. Only *, **, ? and [...] are wildcards"),
    (r"^\s|\s$|^- ", "has a space or a dash at its edge. Take it out"),
    (r"[,;] ?\S*[*/.]\S*[,;]|[*/.]\S*[,;] ?\S*[*/.]|,$|\*\S* \S*\*", f"joins several patterns. {_ONE_EACH}"),
)
_PLAIN_PATH: _Checks = ((r", ", f"joins several patterns. {_ONE_EACH}, or quote a name that holds a comma"),)
_CHANGE: Mapping[str, _Checks] = {
    "type": (
        (r"\.", "is not a type. Write a type such as aws_s3_bucket, or use `address`"),
        (r"[^A-Za-z0-9_*-]", "is not a type. Write one such as aws_s3_bucket; only * is a wildcard"),
    ),
    "address": (
        (r"\[(?![\d*]+\]|\*|\")", 'has a key that Terraform writes otherwise. Write [0] or ["name"]'),
        (
            r'^[^"]*[^\w.*"\[\]-]',
            "is not an address. Write one such as aws_instance.web; only * is a wildcard",
        ),
        (r"^(?!module$|data$)[^._*]+$", "is only a name. Write TYPE.NAME, or *.NAME"),
    ),
    "dir": ((r"[,{}|?$^]", "is not a folder's name. Write one folder; only * is a wildcard"),),
    "workspace": ((r"[^\w.*~:@=+-]", "is not a workspace's name. Write one name; only * is a wildcard"),),
    "attributes": (
        (r"[=<>]", "holds a value, but `attributes` only names what changes. Write the name alone"),
        (r"\[", "holds brackets. Join the steps with dots, as in ingress.0.cidr_blocks or tags.Name"),
        (r"^[^.]*[^\w.*-]|^\.|\.$", "is not an attribute's name. Write one name for each item"),
    ),
}
_TOOL: _Checks = ((r"[^\w*?\[\]!-]", "is not a tool's name. Write the function's name alone"),)


def find_slip(rule: Mapping[str, Any], is_plain: bool, is_folded: bool) -> str | None:
    """`is_plain` says that the rule was written with no quotes, and `is_folded` that it runs over lines."""
    for key, value in rule.items():
        for text in value if isinstance(value, list) else [value]:
            if key in ("reason", "origin", "helpers", "except", "when", "if_allowed"):
                continue
            if visible(text) != text:
                return f"`{visible(text)}` holds an invisible character. Type it again"
            if "\n" in text.strip() or (is_folded and (key != "command" or _joins_commands(text))):
                return (
                    f"`{' '.join(text.split())}` runs over several lines, so it is one rule. Give "
                    f"each its own item"
                )
            if problem := _problem(key, text, rule, is_plain):
                return f"`{text}` {problem}"
    return None


def _problem(key: str, text: str, rule: Mapping[str, Any], is_plain: bool) -> str | None:
    if key == "command":
        # What the rule itself quotes is meant letter by letter.
        return _first(_COMMAND, re.sub(r"""'[^']*'|"[^"]*\"""", "x", text.strip())) or _misspelt(text.split())
    if key == "path":
        return _first((*_PATH, *(_PLAIN_PATH if is_plain else ())), text) or _all_excepted(
            text, rule.get("except", ())
        )
    if key == "tool" and text in BUILT_IN_NAMES:
        return (
            "is built in, and `tools` governs only your own. Restrict it under commands, files, "
            "network or terraform"
        )
    return _first(_TOOL if key == "tool" else _CHANGE.get(key, ()), text)


def _first(checks: _Checks, text: str) -> str | None:
    return next((problem for pattern, problem in checks if re.search(pattern, text[:1000])), None)


def _joins_commands(text: str) -> bool:
    program, *words = text.split()
    wraps = program in SYNTAXES and SYNTAXES[program].wraps is not None
    return not wraps and any(word.removeprefix("-") in SYNTAXES for word in words[1:])


def _misspelt(words: list[str]) -> str | None:
    for name in (" ".join(words[:count]) for count in (1, 2)):
        if name != name.lower() and (name.lower() in SYNTAXES or name.lower() in BUILTINS):
            return f"has capitals, and case counts. Write `{name.lower()}`"
    has_subcommands = words[1:] and words[0] in SYNTAXES and SYNTAXES[words[0]].subcommands
    if has_subcommands and words[0] != "make" and re.fullmatch(r"[\w-]*\.[*+]", words[1]):
        return "is a regular expression. Later words are free already, and only * is a wildcard"
    return None


def _all_excepted(pattern: str, exceptions: Iterable[str]) -> str | None:
    names = pattern_names(pattern)
    samples = [
        "".join(depth if name == "**" else f"{name.replace('*', 'any')}/" for name in names)
        for depth in ("", "any/any/")
    ]
    for exception in exceptions:
        covers = re.compile(covering_regex(pattern_names(exception)))
        if all(covers.match(sample) for sample in samples if sample):
            return f"lies wholly within its exception `{exception}`. Narrow the exception"
    return None
