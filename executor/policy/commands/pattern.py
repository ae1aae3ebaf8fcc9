"""One command rule's text, and whether a command line matches it."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec import Struct

from executor.paths import HOME
from executor.policy import unknown
from executor.policy.commands.arguments import SETTING, Arguments, parse_arguments, program_name, syntax_of
from executor.policy.commands.programs import SYSTEM_FOLDERS
from executor.policy.patterns import absolute, has_wildcard

_QUOTING = re.compile(r"""['"\\]""")
_HOME = re.compile(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)")
_OPERATORS = frozenset({"|", "||", "&&", ";", "&", ">", ">>", "<"})


class Interpretation(Struct, frozen=True):
    """The flags and leading operands that a rule asks for."""

    flags: dict[str, list[str]]
    operands: Sequence[str]

    def matches(self, arguments: Arguments, *, restricts: bool, assume: bool) -> bool:
        """`assume` says whether a word that is known only at run time counts as the one asked for."""
        for flag, wanted in self.flags.items():
            if not _has_flag(arguments, flag, wanted, restricts, assume):
                return False
        if not self.operands:
            return True
        if restricts:
            return _may_lead(self.operands, arguments, assume)
        return _surely_leads(self.operands, arguments, assume)


class Pattern(Struct, frozen=True):
    program: str
    """A name or an absolute path, either of which may hold wildcards."""
    readings: tuple[Interpretation, ...]
    """Two where a word after an unknown flag may be its value or an operand; none if any arguments match."""

    def matches(self, arguments: Arguments, *, restricts: bool, assume: bool) -> bool:
        return any(each.matches(arguments, restricts=restricts, assume=assume) for each in self.readings)

    def needed_word(self) -> str | None:
        """A plain operand or flag without which no command matches."""
        words = [word for each in self.readings[-1:] for word in (*reversed(each.operands), *each.flags)]
        return next((word for word in words if not has_wildcard(word)), None)


def identify(program: str, folder: str) -> str:
    """A program as rules name it: a bare name if it is on the image's PATH, or else its absolute path."""
    if "/" in program:
        program = absolute(program, folder)
        parent, _, name = program.rpartition("/")
        if parent not in SYSTEM_FOLDERS:
            return program
        program = name
    return program_name(program)


def parse_pattern(text: str) -> Pattern:
    """Raises ValueError, with the remedy, if the text is not one simple command."""
    try:
        words = shlex.split(text.replace("\xa0", " ")) if _QUOTING.search(text) else text.split()
    except ValueError:
        raise ValueError(f"The rule `{text}` has an unclosed quote") from None
    words = [_HOME.sub(HOME, word) for word in words]
    if not words or not words[0]:
        raise ValueError("A rule needs a program's name")
    if _OPERATORS.intersection(text.split()) or re.search(r"[;|&()<>,]|^\w+=", words[0]):
        raise ValueError(f"The rule `{text}` is not one command. Write a program and its leading words")
    while len(words) > 1 and words[-1] == "*":  # Later words are free anyway.
        words.pop()
    program = identify(words[0], "/workspace")
    if len(words) == 1:
        return Pattern(program, ())
    parsed = parse_arguments(program, words[1:])
    flags = parsed.flags
    readings = [Interpretation(flags, [normal_word(word) for word in parsed.operands])]
    if parsed.doubtful:
        values = {flag: [parsed.operands[index]] for index, flag in parsed.doubtful.items()}
        others = [word for index, word in enumerate(readings[0].operands) if index not in parsed.doubtful]
        readings.append(Interpretation(flags | values, others))
    return Pattern(program, tuple(readings))


def normal_word(word: str) -> str:
    return posixpath.normpath(re.sub("^/+", "/", word)) if "/" in word and "://" not in word else word


def _fits(word: str, wanted: str, assume: bool) -> bool:
    if word == wanted:
        return True
    if unknown.is_known(word):
        return normal_word(word) == wanted or (
            has_wildcard(wanted) and fnmatchcase(normal_word(word), wanted)
        )
    if unknown.shown(word) == wanted:  # The rule `rm *.log` against the command `rm *.log`.
        return True
    start, wanted_start = unknown.known_start(word).removeprefix("./"), re.split(r"[*?\[]", wanted)[0]
    if wanted == wanted_start + "*" and start.startswith(wanted_start):
        return True
    return assume and (
        wanted_start.startswith(start) or (wanted != wanted_start and start.startswith(wanted_start))
    )


def _has_flag(arguments: Arguments, flag: str, wanted: list[str], restricts: bool, assume: bool) -> bool:
    if restricts and assume and arguments.open_ended:
        return True
    if flag not in arguments.flags:
        return has_wildcard(flag) and any(fnmatchcase(given, flag) for given in arguments.flags)
    if not wanted:
        return True
    given = arguments.flags[flag] + ([arguments.attached[flag]] if flag in arguments.attached else [])
    given += [arguments.operands[index] for index, owner in arguments.doubtful.items() if owner == flag]
    found = all(any(_fits(value, normal_word(each), assume) for value in given) for each in wanted)
    if restricts or flag == SETTING:
        return found
    # A flag may be repeated, and its last value usually wins.
    return found and all(any(_fits(value, normal_word(each), assume) for each in wanted) for value in given)


def _may_lead(wanted: Sequence[str], arguments: Arguments, assume: bool) -> bool:
    """Whether the operands start with these words under any reading of the doubtful ones."""
    fixed = arguments.key.count(" ")
    any_order = syntax_of(arguments.key).any_order
    reached = {0}
    for index, word in enumerate(arguments.operands):
        repeats = unknown.GLOB in word and any(_fits(word, wanted[count], assume) for count in reached)
        if assume and (unknown.WORDS in word or repeats):
            return True
        advanced = {count + 1 for count in reached if _fits(word, wanted[count], assume)}
        if len(wanted) in advanced:
            return True
        skippable = index in arguments.doubtful or (any_order and index >= fixed)
        reached = advanced | reached if skippable else advanced
        if not reached:
            break
    return False


def _surely_leads(wanted: Sequence[str], arguments: Arguments, assume: bool) -> bool:
    """Whether the operands start with these words, and no doubtful one hides another subcommand."""
    operands = arguments.operands
    if len(operands) < len(wanted) or not all(
        _fits(*pair, assume) for pair in zip(operands, wanted, strict=False)
    ):
        return False
    doubted = any(index < len(wanted) for index in arguments.doubtful)
    return not doubted or len(operands) == len(wanted) or syntax_of(arguments.key).ordered
