"""Splits a command line into flags and operands the way its program would. Rules are split the same way."""

from collections.abc import Sequence
from functools import cache

from msgspec import Struct

from executor.policy import unknown
from executor.policy.commands.programs import PROGRAMS, SAME_PROGRAM, Syntax

OWN = "^"
"""Starts the name of an ordered program's own flag, which keeps `git -c` apart from `git grep -c`."""


class Arguments(Struct):
    key: str
    """The program, with as many subcommands as the table knows."""
    flags: dict[str, list[str]] = {}
    """Each flag under its first spelling, with the values that it was given."""
    operands: list[str] = []
    doubtful: dict[int, str] = {}
    """Operands, by position, that may really be the value of the unknown flag before them."""
    rest: Sequence[str] = ()
    """The words after the options of an ordered program or a wrapper."""
    open_ended: bool = False
    """A word that is known only at run time could hold more flags."""

    def values(self, flag: str) -> list[str]:
        return self.flags.get(OWN + flag) or self.flags.get(flag) or []

    def has(self, flag: str) -> bool:
        return OWN + flag in self.flags or flag in self.flags


class _Options(Struct, frozen=True):
    syntax: Syntax
    spellings: dict[str, tuple[str, str]]
    """A spelling's flag, and its arity: `=`, `?` or nothing."""
    aliases: dict[str, str]


_UNLISTED = _Options(Syntax(), {}, {})


def program_name(name: str) -> str:
    return SAME_PROGRAM.get(name, name)


def syntax_of(key: str) -> Syntax:
    return PROGRAMS.get(key, _UNLISTED.syntax)


@cache
def _options(key: str) -> _Options:
    syntax, spellings = PROGRAMS[key], {}
    parent = key.rpartition(" ")[0]
    if parent in PROGRAMS and not PROGRAMS[parent].ordered:
        spellings |= _options(parent).spellings
    for option in syntax.options.split():
        arity = option[-1] if option[-1] in "=?" else ""
        names = option.removesuffix(arity).split("|")
        own = OWN if syntax.ordered or syntax.wraps is not None else ""
        spellings |= dict.fromkeys(names, (own + names[0], arity))
    aliases = {name: group.split("|")[0] for group in syntax.aliases.split() for name in group.split("|")}
    return _Options(syntax, spellings, aliases)


def parse_arguments(program: str, words: Sequence[str]) -> Arguments:
    parsed = Arguments(program)
    options = _options(program) if program in PROGRAMS else _UNLISTED
    if options.syntax.bare_options and words and words[0].isalpha():
        words = _dashed(words, options)
    flags, operands = parsed.flags, parsed.operands
    position, unsure_flag, may_descend = 0, "", options is not _UNLISTED
    while position < len(words):
        word, syntax = words[position], options.syntax
        position += 1
        leading = syntax.ordered or syntax.wraps is not None
        if not word.isascii() and _may_hold_flags(word):
            parsed.open_ended = True
        if word == "--":
            operands += words[position:]
            parsed.rest = words[position:] if leading else parsed.rest
            break
        if len(word) > 1 and (word[0] == "-" or (word[0] == "+" and "-O" in options.spellings and leading)):
            flag, takes_next = _read_flags(word, options, flags)
            unsure_flag = flag if takes_next is None else ""
            if takes_next and position < len(words):
                parsed.open_ended |= unknown.WORDS in words[position]
                flags[flag].append(words[position])
                position += 1
            if syntax.last and flag[1:] in syntax.last.split():
                parsed.rest, options, may_descend = words[position:], _UNLISTED, False
            continue
        if parsed.key == "make" and ("=" in word or (word.isdigit() and words[position - 2] in ("-j", "-l"))):
            flags.setdefault("=", []).append(word)
            continue
        if unsure_flag:
            parsed.doubtful[len(operands)], unsure_flag = unsure_flag, ""
        if leading:
            parsed.rest = words[position - 1 :]
        if may_descend:
            word = options.aliases.get(word, word)
            may_descend = _is_known_prefix(f"{parsed.key} {word}") if syntax.wraps is None else False
            parsed.key += f" {word}" if may_descend else ""
        if may_descend and parsed.key in PROGRAMS:
            options, parsed.rest = _options(parsed.key), ()
        elif leading:
            options = _UNLISTED
        operands.append(word)
    return parsed


@cache
def _prefixes() -> frozenset[str]:
    return frozenset(key.rsplit(" ", cut)[0] for key in PROGRAMS for cut in (0, 1))


def _is_known_prefix(key: str) -> bool:
    return key in _prefixes()


def _may_hold_flags(word: str) -> bool:
    start = unknown.known_start(word)
    if start == word or word == unknown.NUMBER:
        return False
    return unknown.WORDS in word or not start or (start[0] == "-" and "=" not in start)


def _dashed(words: Sequence[str], options: _Options) -> list[str]:
    """`tar cfC a b` as `tar -c -f a -C b`."""
    dashed, remaining = [], list(words[1:])
    for letter in words[0]:
        dashed.append(f"-{letter}")
        if options.spellings.get(f"-{letter}", ("", ""))[1] == "=" and remaining:
            dashed.append(remaining.pop(0))
    return dashed + remaining


def _read_flags(word: str, options: _Options, flags: dict[str, list[str]]) -> tuple[str, bool | None]:
    """Record the word's flags. Returns the last, and whether the next word is its value (None: unknown)."""
    if word[1] == "-" or options.syntax.long_only:
        name, equals, value = word.partition("=")
        if options.syntax.long_only and name[1:] and name.startswith("--") and name not in options.spellings:
            name = name[1:]
        flag, arity = options.spellings.get(name) or _abbreviated(name, options)
        flags.setdefault(flag, []).extend([value] if equals else [])
        return flag, False if equals else None if arity == "unknown" else arity == "="
    for position in range(1, len(word)):
        flag, arity = options.spellings.get("-" + word[position], ("-" + word[position], "unknown"))
        values, attached = flags.setdefault(flag, []), word[position + 1 :]
        if attached and arity == "unknown":
            values.append(attached.removeprefix("="))  # It may be a value, or more flags.
            if not attached[0].isalnum():
                return flag, False
        elif attached and arity:
            values.append(attached)
            return flag, False
    return flag, None if arity == "unknown" else arity == "="


def _abbreviated(name: str, options: _Options) -> tuple[str, str]:
    """GNU programs and git accept any prefix that only one option has."""
    if name.startswith("--") and len(name) > 2:
        found = {option for spelling, option in options.spellings.items() if spelling.startswith(name)}
        if len(found) == 1:
            return found.pop()
    return name, "unknown"
