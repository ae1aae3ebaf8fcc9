"""One layer's command rules, indexed so that a verdict's cost does not grow with their number."""

import re
import shlex
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from msgspec import Struct

from executor.errors import PolicyError
from executor.paths import WORKSPACE
from executor.policy import unknown
from executor.policy.commands.arguments import Arguments, parse_arguments, syntax_of, with_implied_flags
from executor.policy.commands.pattern import Pattern, normal_word, parse_pattern
from executor.policy.commands.programs import INTERPRETERS
from executor.policy.decision import STRICTNESS, Decision, Verdict
from executor.policy.patterns import covering_regex, has_wildcard, name_regex
from executor.policy.schema import CommandRule, Commands

_MAX_SUBJECT = 200  # A reason quotes the command, and the model has already seen all of it.
_MAX_LISTED = 30
_SCRIPT_RUNNERS = ("bash", "sh", "zsh", *sorted(INTERPRETERS - {"awk", "pytest"}))


class ListedRule(Struct, frozen=True):
    order: int
    verdict: Verdict
    pattern: Pattern
    rule: CommandRule

    def decision(self, subject: str) -> Decision:
        rule = self.rule
        reason = rule.reason
        if self.verdict == "deny":
            advice = rule.reason or "Do not try it another way: go on without it, or tell the user."
            reason = f"The policy denies `{rule.command}`. {advice}"
        elif self.verdict == "ask":
            reason = f"`{rule.command}` needs the user's approval. {rule.reason}".rstrip()
        return Decision(self.verdict, subject, reason, rule.command, rule.origin)


class Invocation:
    """A program under one of its names, with arguments that are parsed only if a rule looks at them."""

    def __init__(self, program: str, words: Sequence[str]) -> None:
        self.program = program
        self.words = words

    @cached_property
    def arguments(self) -> Arguments:
        return with_implied_flags(parse_arguments(self.program, self.words))

    @property
    def subcommand_unknown(self) -> bool:
        if not syntax_of(self.program).subcommands:
            return False
        operands = self.arguments.operands
        return bool(operands) and not unknown.is_known(operands[0])


class _Shelf:
    """The rules for one program, each filed under one word or flag that it needs."""

    def __init__(self, entries: Sequence[ListedRule]) -> None:
        self.entries = entries
        self._general: list[ListedRule] = []
        self._by_word: dict[str, list[ListedRule]] = {}
        for entry in entries:
            word = entry.pattern.needed_word()
            (self._by_word.setdefault(word, []) if word else self._general).append(entry)

    def candidates(self, invocation: Invocation, *, assume: bool) -> Sequence[ListedRule]:
        if not self._by_word:
            return self._general
        if assume and not all(map(unknown.is_known, invocation.words)):
            return self.entries
        arguments = invocation.arguments
        words = {*arguments.flags, *map(normal_word, arguments.operands)}
        found = [entry for word in words & self._by_word.keys() for entry in self._by_word[word]]
        return sorted([*found, *self._general], key=lambda entry: entry.order) if found else self._general


class RuleIndex:
    def __init__(self, entries: Iterable[ListedRule]) -> None:
        self._exact: dict[str, list[ListedRule]] = {}
        self._wild: dict[str, list[ListedRule]] = {}
        for entry in entries:
            program = entry.pattern.program
            by_program = self._wild if has_wildcard(program) and program != "[" else self._exact
            by_program.setdefault(program, []).append(entry)
        self.shelf = lru_cache(maxsize=4096)(self._shelf)

    def _shelf(self, program: str) -> _Shelf:
        entries = list(self._exact.get(program, ()))
        for pattern, wild in self._wild.items():
            if program_matches(pattern, program):
                entries += wild
        return _Shelf(sorted(entries, key=lambda entry: entry.order))

    def matching(self, invocation: Invocation, *, restricts: bool, assume: bool) -> list[ListedRule]:
        return [
            entry
            for entry in self.shelf(invocation.program).candidates(invocation, assume=assume)
            if not entry.pattern.readings
            or entry.pattern.matches(invocation.arguments, restricts=restricts, assume=assume)
        ]


def program_matches(pattern: str, program: str) -> bool:
    if pattern == "*":
        return True
    start = re.split(r"[*?\[]", pattern, maxsplit=1)[0]
    if not program.startswith(start.rstrip("/")) or pattern.startswith("/") != program.startswith("/"):
        return False
    if not pattern.startswith("/"):
        return re.fullmatch(name_regex(pattern), program) is not None
    return re.fullmatch(covering_regex(pattern[1:].split("/")), program[1:] + "/", re.DOTALL) is not None


Grants = frozenset[RuleIndex]
"""The helpers that a process may start because of the rules that let its ancestors start."""


class CommandRules:
    def __init__(self, commands: Commands) -> None:
        verdict: Verdict
        self.entries: list[ListedRule] = []
        for verdict in ("deny", "ask", "allow"):
            for rule in getattr(commands, verdict):
                self.entries.append(ListedRule(len(self.entries), verdict, _parse(rule.command, rule), rule))
                for helper in rule.helpers:
                    _parse(helper, rule)
        self._restricting = RuleIndex(entry for entry in self.entries if entry.verdict != "allow")
        self._listing = RuleIndex(entry for entry in self.entries if entry.verdict != "deny")
        self._helpers: dict[int, RuleIndex] = {}

    def restriction(self, invocations: Iterable[Invocation], *, assume: bool = False) -> ListedRule | None:
        """The strictest `deny` or `ask` rule that any of these readings of one command meets."""
        found = None
        for invocation in invocations:
            if self._restricting.shelf(invocation.program).entries:
                suspect = assume or invocation.subcommand_unknown
                for entry in self._restricting.matching(invocation, restricts=True, assume=suspect)[:1]:
                    found = entry if found is None or entry.order < found.order else found
        return found

    def permissions(
        self, invocations: Iterable[Invocation], grants: Grants, *, assume: bool = False
    ) -> list[ListedRule]:
        """Every rule that lists the command, be it under `allow`, under `ask` or as a helper."""
        found = []
        for invocation in invocations:
            for index in (self._listing, *grants):
                if index.shelf(invocation.program).entries:
                    trust = assume and not invocation.subcommand_unknown
                    found += index.matching(invocation, restricts=False, assume=trust)
        return found

    def grants_below(self, entries: Iterable[ListedRule], inherited: Grants) -> Grants:
        granted = [self._helpers_of(entry) for entry in entries if entry.rule.helpers]
        return inherited.union(granted) if granted else inherited

    def _helpers_of(self, entry: ListedRule) -> RuleIndex:
        if entry.order not in self._helpers:
            rule = entry.rule
            reason = f"It is a helper of `{rule.command}`."
            self._helpers[entry.order] = RuleIndex(
                ListedRule(
                    entry.order, "allow", parse_pattern(text), CommandRule(text, reason, (), rule.origin)
                )
                for text in rule.helpers
            )
        return self._helpers[entry.order]

    def overruling(self, entry: ListedRule) -> ListedRule | None:
        """A stricter rule that matches whatever this one does."""
        invocation = Invocation(entry.pattern.program, shlex.split(entry.rule.command)[1:])
        matching = self._restricting.matching(invocation, restricts=True, assume=False)
        return next((each for each in matching if STRICTNESS[each.verdict] > STRICTNESS[entry.verdict]), None)

    def lists(self, program: str) -> bool:
        return bool(self._listing.shelf(program).entries)

    def script_rule(self, script: str) -> ListedRule | None:
        """The mildest rule under which some interpreter could run this script."""
        entries = []
        for interpreter in _SCRIPT_RUNNERS:
            invocations = [Invocation(interpreter, [script.replace(WORKSPACE + "/", "", 1)])]
            if permissions := self.permissions(invocations, frozenset()):
                entries.append(self.restriction(invocations) or permissions[0])
        usable = (entry for entry in entries if entry.verdict != "deny")
        return min(usable, key=lambda entry: STRICTNESS[entry.verdict], default=None)

    def unlisted(self, program: str, words: Sequence[str], subject: str) -> Decision:
        """A refusal that says what the policy does allow."""
        name = unknown.shown(program.replace(WORKSPACE + "/", "./", 1))
        forms = self._listing.shelf(program).entries
        if forms:
            advice = f"It allows: {_some_of([entry.rule.command for entry in forms[: _MAX_LISTED + 1]])}."
        refused = f"`{subject}`. {advice}" if forms else f"the program `{name}`.{self._overview}"
        return Decision("deny", subject, f"The policy does not list {refused}", unlisted=(program, *words))

    @cached_property
    def _overview(self) -> str:
        names = [entry.rule.command.split()[0] for entry in self.entries if entry.verdict == "allow"]
        if not names:
            return " It allows only the shell's builtins, such as echo and cd."
        # The start of a long list would only mislead.
        return f" It allows: {_some_of(list(dict.fromkeys(names)))}." if len(names) <= _MAX_LISTED else ""


def _some_of(items: list[str]) -> str:
    return ", ".join(items[:_MAX_LISTED]) + (" and more" if len(items) > _MAX_LISTED else "")


def _parse(text: str, rule: CommandRule) -> Pattern:
    try:
        return parse_pattern(text)
    except ValueError as error:
        raise PolicyError(f"{rule.origin}: {error}.") from None


def describe(words: Sequence[str]) -> str:
    """A command line for people to read."""
    text = " ".join(_quoted(word[:_MAX_SUBJECT]) for word in words[: _MAX_SUBJECT // 2])
    text = unknown.shown(text).encode(errors="backslashreplace").decode()
    return text if len(text) <= _MAX_SUBJECT else text[:_MAX_SUBJECT] + "…"


_NEEDS_QUOTES = re.compile(r"""[\s'"\\;&|<>()$`#]""")


def _quoted(word: str) -> str:
    return shlex.quote(word) if not word or _NEEDS_QUOTES.search(word) else word
