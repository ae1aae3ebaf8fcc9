"""Finds rules that can never match, and rules that are wider than they look."""

import re
from collections.abc import Iterator

from executor.policy.commands.programs import INTERPRETERS, SHELLS
from executor.policy.commands.rules import CommandRules, ListedRule
from executor.policy.files import FileRules
from executor.policy.hosts import parse_destination
from executor.policy.patterns import has_wildcard, pattern_names
from executor.policy.schema import Document, Files
from executor.policy.slips import find_slip


def lint(document: Document, commands: CommandRules, *, gate: bool) -> Iterator[tuple[str, str]]:
    """Each finding's origin and text."""
    guards_git = any(rule.unless for rule in document.files.read_only)
    for entry in commands.entries:
        if problem := _never_matches(entry, commands) or _too_wide(entry, gate):
            yield entry.rule.origin or "", f"`{entry.rule.command}` {problem}"
        elif entry.verdict != "deny" and entry.rule.command in ("git add", "git commit") and guards_git:
            yield entry.rule.origin or "", f"`{entry.rule.command}` needs `extends: git-commit` too."
    yield from _file_findings(document.files)
    for rule in (*document.network.allow, *document.network.terraform, *document.environment.setup.network):
        if parse_destination(rule.host).host == "localhost" and "127.0.0.1" not in repr(document.network):
            yield (
                rule.origin or "",
                f"`{rule.host}` can never match until 127.0.0.1 is listed with that port.",
            )


def _never_matches(entry: ListedRule, commands: CommandRules) -> str | None:
    if entry.verdict != "deny" and (stricter := commands.overruling(entry)):
        rule = stricter.rule
        return f"can never take effect: `{stricter.verdict}: {rule.command}` at {rule.origin} always wins."
    if slip := find_slip({"command": entry.rule.command}, is_plain=False, is_folded=False):
        return slip.removeprefix(f"`{entry.rule.command}` ") + "."
    if " .*" in entry.rule.command:
        return "may never match: later words are free already, and only * is a wildcard."
    return None


def _too_wide(entry: ListedRule, gate: bool) -> str | None:
    program = entry.pattern.program
    if entry.verdict != "allow":
        return None
    if program == "*":
        return "allows every program that is not denied."
    if program in INTERPRETERS:
        beyond = "" if gate else ", and with the exec gate off it can start any program"
        return f"is wider than it looks: an interpreter can do whatever the container allows{beyond}."
    if not gate and (program in SHELLS or program in ("make", "git", "sed", "npm", "tar")):
        return "is wider than it looks: with the exec gate off, it can start programs that no rule sees."
    return None


def _file_findings(files: Files) -> Iterator[tuple[str, str]]:
    rules = FileRules([files])
    for rule in files.write:
        names = pattern_names(rule.path)
        fixed = "/".join(names[: next((i for i, name in enumerate(names) if has_wildcard(name)), len(names))])
        decision = rules.decide(fixed, "write")
        if decision.verdict == "deny" and decision.rule and not rules.writable_below(fixed):
            winner = f"`{decision.rule}` at {decision.origin}"
            yield rule.origin or "", f"`{rule.path}` can never take effect: {winner} always wins."
    for rule in (*files.hidden, *files.read_only):
        if re.fullmatch(r"\*+[^*/][^/]*", rule.path):
            advice = f"Write `**/{rule.path}` for every folder, or `./{rule.path}` if that is meant."
            yield rule.origin or "", f"`{rule.path}` covers only the workspace's top folder. {advice}"
