"""Splits a command line into flags and operands as its program would. Rules are split the same way."""

import re
from collections.abc import Sequence

from msgspec import Struct

from executor.policy import unknown
from executor.policy.commands.programs import SAME_PROGRAM
from executor.policy.commands.syntax import OWN, Option, Syntax, Vocabulary, vocabulary
from executor.policy.commands.syntaxes import SYNTAXES

SETTING = "="
"""The flag that `NAME=VALUE` words are recorded under."""
_LIKE_A_PATH = re.compile(
    r"^[.:]|[*?]|/$|\.[A-Za-z]\w+$|\.[ch]$|^[A-Z]\w+file$|^(README|LICENSE|src|lib|tests?|docs?)$"
)
_USUAL = vocabulary(Syntax())
_KEYS = frozenset(key.rsplit(" ", cut)[0] for key in SYNTAXES for cut in (0, 1))


class Arguments(Struct):
    key: str
    """The program, with as many subcommands as the table knows."""
    flags: dict[str, list[str]] = {}
    """Each flag under all of its spellings, with the values that it was given."""
    operands: list[str] = []
    doubtful: dict[int, str] = {}
    """Operands, by position, that may really be the value of the unknown flag before them."""
    attached: dict[str, str] = {}
    """For an unknown letter, the rest of its word: more flags, or else its value."""
    rest: Sequence[str] = ()
    """The words after the options of an ordered program or a wrapper."""
    open_ended: bool = False
    """A word that is known only at run time could hold more flags."""

    def values(self, flag: str) -> list[str]:
        return self.flags.get(OWN + flag if syntax_of(self.key).options_lead else flag, [])

    def has(self, *flags: str) -> bool:
        """Whether an ordered program or a wrapper was itself given one of these."""
        return any(OWN + flag in self.flags for flag in flags)

    def add(self, option: Option, *values: str) -> None:
        for name in option.names:
            self.flags.setdefault(name, []).extend(values)


def program_name(name: str) -> str:
    return SAME_PROGRAM.get(name, name)


def syntax_of(key: str) -> Syntax:
    return SYNTAXES.get(key, _USUAL.syntax)


def parse_arguments(program: str, words: Sequence[str]) -> Arguments:
    parsed = Arguments(program)
    known = vocabulary(SYNTAXES[program]) if program in SYNTAXES else _USUAL
    if known.syntax.bare_options and words and words[0].isalpha():
        words = _dashed(words, known)
    position, unsure_flag, may_descend = 0, "", known is not _USUAL
    while position < len(words):
        word, syntax = words[position], known.syntax
        position += 1
        parsed.open_ended |= not word.isascii() and _may_hold_flags(word)
        if word == "--" and not (syntax.subcommands and may_descend):
            parsed.operands += words[position:]
            if parsed.key == "git checkout":
                parsed.flags["--"] = []
            parsed.rest = words[position:] if syntax.options_lead else parsed.rest
            break
        if word[1:] and (word[0] == "-" or (word[0] == "+" and "-O" in known.options and syntax.ordered)):
            option, wants_value = _read_flags(word, known, parsed)
            unsure_flag = option.names[0] if wants_value and option.arity == "unknown" else ""
            if wants_value and option.arity == "=" and position < len(words):
                parsed.open_ended |= unknown.WORDS in words[position]
                parsed.add(option, words[position])
                position += 1
            if syntax.last and option.names[0].removeprefix(OWN) in syntax.last.split():
                parsed.rest, known, may_descend = words[position:], _USUAL, False
        elif syntax.settings and _is_setting(word, words[position - 2]):
            parsed.add(Option((SETTING,), "="), word)
        else:
            if unsure_flag:
                parsed.doubtful[len(parsed.operands)], unsure_flag = unsure_flag, ""
            if word[:1] in known.operand_marks:
                parsed.add(known.operand_marks[word[0]])
            word = known.aliases.get(word, word) if may_descend else word
            parsed.operands.append(word)
            may_descend = may_descend and f"{parsed.key} {word}" in _KEYS
            if may_descend:
                parsed.key += f" {word}"
                known = vocabulary(syntax_of(parsed.key), syntax)
            elif syntax.options_lead:
                parsed.rest, known = words[position - 1 :], _USUAL
    return parsed


def with_implied_flags(parsed: Arguments) -> Arguments:
    """Add what a command does unasked, so that a rule can name it."""
    if parsed.key == "git restore" and "--staged" not in parsed.flags:
        parsed.flags |= {"-W": [], "--worktree": []}
    elif parsed.key == "git checkout" and not parsed.flags.keys() & {"-b", "-B", "--orphan"}:
        names = parsed.operands[1:]
        if names[1:] or any(_LIKE_A_PATH.search(name) or not unknown.is_known(name) for name in names):
            parsed.flags["--"] = []
    return parsed


def _may_hold_flags(word: str) -> bool:
    start = unknown.known_start(word)
    if word in (start, unknown.NUMBER):
        return False
    return unknown.WORDS in word or not start or (start[0] == "-" and "=" not in start)


def _is_setting(word: str, previous: str) -> bool:
    return "=" in word or (previous in ("-j", "--jobs", "-l") and (word.isdigit() or word == unknown.NUMBER))


def _dashed(words: Sequence[str], known: Vocabulary) -> list[str]:
    """`tar cfC a b` as `tar -c -f a -C b`."""
    dashed, remaining = [], iter(words[1:])
    for letter in words[0]:
        dashed.append(f"-{letter}")
        if known.option(f"-{letter}").arity == "=":
            dashed.append(next(remaining, ""))
    return [*dashed, *remaining]


def _read_flags(word: str, known: Vocabulary, parsed: Arguments) -> tuple[Option, bool]:
    """Record the word's flags. Returns the last, and whether it is still without a value."""
    if word[1] == "-" or known.syntax.long_only:
        name, equals, value = word.partition("=")
        option = known.option("-" + name.lstrip("-") if known.syntax.long_only else name)
        parsed.add(option, *([value] if equals else []))
        return option, not equals and word != "--"
    for position, letter in enumerate(word[1:], 2):
        option, following = known.option("-" + letter), word[position : position + 1]
        if following and option.arity in ("=", "?"):
            parsed.add(option, word[position:])
            return option, False
        if following and option.arity == "unknown":
            if not following.isalnum():
                parsed.add(option, word[position:].removeprefix("="))
                return option, False
            if option.names[0] not in parsed.attached:
                parsed.attached[option.names[0]] = word[position:]
        parsed.add(option)
    return option, True
