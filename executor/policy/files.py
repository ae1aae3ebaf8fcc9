"""Which workspace paths are hidden, read-only or writable."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Literal
from unicodedata import normalize

from executor.paths import upwards
from executor.policy.decision import Decision, from_layer
from executor.policy.patterns import covering_regex, has_wildcard, leading_regex, name_regex, pattern_names
from executor.policy.schema import FileRule, Files

Access = Literal["hidden", "read_only", "write"]
Use = Literal["read", "write"]

STATE_PATTERNS = ("**/*.tfstate", "**/*.tfstate.*", "**/terraform.tfstate.d")


def is_state(path: str) -> bool:
    """Whether a workspace path holds Terraform's state."""
    return _state_rules().covers(_key(path))


@lru_cache
def _state_rules() -> "_RuleList":
    return _RuleList([FileRule(pattern) for pattern in STATE_PATTERNS], restricts=True)


def _key(path: str) -> str:
    """A Mac may store an accent apart from its letter, so paths and patterns are compared composed."""
    if not path.isascii():
        # In a locale that is not UTF-8, an accent comes from the disk as its bytes.
        path = re.sub(
            "[\udc80-\udcff]+", lambda raw: os.fsencode(raw[0]).decode(errors="surrogateescape"), path
        )
    return normalize("NFC", path) + "/" if path else ""


class _RuleList:
    def __init__(self, rules: Sequence[FileRule], *, restricts: bool) -> None:
        self.rules = rules
        # On a Mac `.GIT` is `.git`, so a restriction has to hold in any case.
        self._flags = re.DOTALL | (re.IGNORECASE if restricts else re.NOFLAG)

    def _any_of(self, regexes: Iterable[str]) -> re.Pattern[str]:
        return re.compile(normalize("NFC", "|".join(regexes)) or "(?!)", self._flags)

    @staticmethod
    def _regex(rule: FileRule) -> str:
        exceptions = "".join(f"(?!{covering_regex(pattern_names(text))})" for text in rule.exceptions)
        return exceptions + covering_regex(pattern_names(rule.path))

    @cached_property
    def _covering(self) -> re.Pattern[str]:
        # A rule's empty group comes last: marks that are set while a match is still open slow it down.
        return self._any_of(self._regex(rule) + "()" for rule in self.rules)

    @cached_property
    def _leading(self) -> re.Pattern[str]:
        return self._any_of(leading_regex(pattern_names(rule.path)) for rule in self.rules)

    @cached_property
    def _sealing(self) -> re.Pattern[str]:
        return self._any_of(
            "".join(f"(?!{leading_regex(pattern_names(text))})" for text in rule.exceptions)
            + self._regex(rule)
            for rule in self.rules
        )

    def covers(self, key: str) -> bool:
        return self._covering.match(key) is not None

    def rule_for(self, key: str) -> FileRule | None:
        match = self._covering.match(key)
        return self.rules[match.lastindex - 1] if match and match.lastindex else None

    @cached_property
    def _exact(self) -> re.Pattern[str]:
        return self._any_of(self._regex(rule) + r"\Z" for rule in self.rules)

    def covers_exactly(self, key: str) -> bool:
        return self._exact.match(key) is not None

    def names_in(self, folder: str) -> frozenset[str] | None:
        if self.covers(_key(folder)):
            return None
        depth = _key(folder).count("/")
        patterns = (pattern_names(rule.path) for rule in self.rules)
        leading = [names for names in patterns if re.match(leading_regex(names), _key(folder), self._flags)]
        if any("**" in names[:depth] or has_wildcard("".join(names[depth : depth + 1])) for names in leading):
            return None
        return frozenset(names[depth] for names in leading if len(names) > depth)

    def reaches_into(self, key: str) -> bool:
        return self.covers(key) or self._leading.match(key) is not None

    def seals(self, key: str) -> bool:
        """One rule covers the folder, and none of its exceptions can lie inside."""
        return self._sealing.match(key) is not None


class FileRules:
    """The file rules of every layer. Paths are relative to the workspace, whose root is the empty string."""

    def __init__(self, layers: Sequence[Files]) -> None:
        self.sections = tuple(layers)
        self.links: Mapping[str, str] = {}
        self._hidden = _RuleList([rule for files in layers[::-1] for rule in files.hidden], restricts=True)
        self._read_only = _RuleList(
            [rule for files in layers[::-1] for rule in files.read_only], restricts=True
        )
        self._writable = [_RuleList(files.write, restricts=False) for files in layers]

    def access(self, path: str) -> Access:
        key = _key(path)
        if self._hidden.covers(key):
            return "hidden"
        for writable in self._writable:
            if not writable.covers(key):
                return "read_only"
        return "read_only" if self._read_only.covers(key) else "write"

    def writable_below(self, folder: str) -> bool:
        """Whether anything inside the folder could be writable."""
        key = _key(folder)
        if self._hidden.seals(key) or self._read_only.seals(key):
            return False
        return all(writable.reaches_into(key) for writable in self._writable)

    def hidden_match(self, glob: str) -> str | None:
        """A hidden path that a shell's wildcard would find, judging by the names that the rules spell out."""
        folder, slash, name = glob.rpartition("/")
        regex = re.compile(("" if name.startswith(".") else r"(?!\.)") + name_regex(name))
        names = (rule.path.rpartition("/")[2].rstrip("*") for rule in self._hidden.rules)
        paths = (folder + slash + each for each in names if regex.fullmatch(each) and not has_wildcard(each))
        return (
            next((path for path in paths if self._hidden.covers(_key(path))), None)
            if name.strip("*")
            else None
        )

    def writable_names(self, folder: str) -> frozenset[str] | None:
        """The folder's children that are or lead to writable paths. None if a wildcard leaves them open."""
        bounds = [names for writable in self._writable if (names := writable.names_in(folder)) is not None]
        return frozenset.intersection(*bounds) if bounds else None

    def leads_to_protected(self, path: str) -> bool:
        """Whether a rule spells the path out as a step, as `.vscode/tasks.json` does `.vscode`."""
        return self._steps.covers_exactly(_key(path))

    @cached_property
    def _steps(self) -> _RuleList:
        patterns = [pattern_names(rule.path) for rule in (*self._hidden.rules, *self._read_only.rules)]
        steps = (
            names[:count]
            for names in patterns
            for count in range(1, len(names))
            if names[count - 1].strip("*")
        )
        return _RuleList([FileRule("/".join(names)) for names in steps], restricts=True)

    def decide(self, path: str, use: Use) -> Decision:
        key, shown = _key(path), path or "."
        subject = f"{use} {shown}"
        if rule := self._hidden.rule_for(key):
            reason = rule.reason or "Go on without it, or ask the user for what you need from it."
            return self._denial(subject, f"{shown} is hidden by the policy. {reason}", rule)
        if use == "read":
            return Decision("allow", subject, "The workspace is readable.")
        if rule := self._read_only.rule_for(key):
            reason = rule.reason or "You may read it. Ask the user if it has to change."
            return self._denial(subject, f"{shown} is read-only. {reason}", rule)
        if link := next((each for each in upwards(path) if each in self.links), None):
            key = _key(real := (self.links[link] + path[len(link) :]).lstrip("/"))
            if self._hidden.covers(key) or self._read_only.covers(key):
                return self.decide(real, use)
        for position, writable in reversed(list(enumerate(self._writable))):
            rule = writable.rule_for(key)
            if rule is None:
                places = ", ".join([*(rule.path for rule in writable.rules[:12]), "/tmp"])
                reason = f"{shown} is not writable. You may write to: {places}."
                return from_layer(position, Decision("deny", subject, reason))
        assert rule is not None
        return Decision("allow", subject, rule.reason, rule.path, rule.origin)

    def _denial(self, subject: str, reason: str, rule: FileRule) -> Decision:
        by_ceiling = any(rule in (*files.hidden, *files.read_only) for files in self.sections[1:])
        return from_layer(by_ceiling, Decision("deny", subject, reason, rule.path, rule.origin))
