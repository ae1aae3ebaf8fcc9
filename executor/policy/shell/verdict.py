"""The verdict on a bash command before any of it runs."""

import re
from collections.abc import Iterator, Sequence

from executor.paths import WORKSPACE, is_within
from executor.policy import unknown
from executor.policy.commands.arguments import program_name
from executor.policy.commands.pattern import identify
from executor.policy.commands.programs import BUILTINS, SYSTEM_FOLDERS
from executor.policy.commands.readings import named, other_readings
from executor.policy.commands.rules import CommandRules, Grants, Invocation, describe
from executor.policy.decision import Decision, from_layer
from executor.policy.files import FileRules
from executor.policy.shell.analysis import analyse
from executor.policy.shell.effects import Access, Effect, Refusal, Run, SearchFolder, UnknownProgram

_DEVICES = re.compile(r"/dev/(null|zero|full|u?random|tty|std(in|out|err)|fd/[^/]+)|/proc/self/fd/\d+")
_BACK_DOORS = re.compile(r"/dev/(tcp|udp)/.*|/proc/.*/(cwd|root)(/.*)?", re.DOTALL)
_NO_GRANTS: Grants = frozenset()


def judge_effects(
    command: str, layers: Sequence[CommandRules], files: FileRules, *, gate: bool
) -> Iterator[tuple[Effect, Decision]]:
    judges = [_EffectJudge(rules, gate) for rules in layers]
    for effect in analyse(command, gate=gate):
        if isinstance(effect, Refusal):
            yield effect, Decision("deny", effect.subject, effect.reason)
        elif isinstance(effect, Access):
            yield effect, _check_redirect(effect, files)
        else:
            decisions = [from_layer(position, judge.decide(effect)) for position, judge in enumerate(judges)]
            # Past the first layer only a restriction is news, and an approval must cover every asking rule.
            restricting = [decision for decision in decisions if decision.verdict != "allow"]
            for decision in restricting or decisions[:1]:
                yield effect, decision


def _check_redirect(access: Access, files: FileRules) -> Decision:
    """The unknown parts of a path count as some new name. What they turn out to be is judged afterwards."""
    path = unknown.shown(access.path)
    if is_within(path, WORKSPACE):
        relative = path[len(WORKSPACE) + 1 :]
        hidden = files.hidden_match(relative) if unknown.GLOB in access.path else None
        return files.decide(hidden or relative, access.use)
    subject = f"{access.use} {path}"
    if _BACK_DOORS.fullmatch(path):
        return Decision("deny", subject, f"A redirect cannot use {path}. Name the file itself, or use curl.")
    if (
        access.use == "read"
        or _DEVICES.fullmatch(path)
        or is_within(path, "/tmp")
        or is_within(path, "/dev/shm")
    ):
        return Decision("allow", subject, "It lies in the container, outside the workspace.")
    return Decision("deny", subject, f"{path} is outside the workspace. Write inside {WORKSPACE} or /tmp.")


class _EffectJudge:
    def __init__(self, rules: CommandRules, gate: bool) -> None:
        self._rules = rules
        self._gate = gate
        self._grants: dict[Run | None, Grants] = {}

    def decide(self, effect: Run | SearchFolder | UnknownProgram) -> Decision:
        if isinstance(effect, Run):
            return self._run(effect)
        if isinstance(effect, SearchFolder):
            return self._search(effect)
        subject = describe(effect.argv)
        if self._gate and (anything := self._rules.permissions([Invocation("\0", ())], _NO_GRANTS)):
            return anything[0].decision(subject)
        return Decision("deny", subject, f"`{subject}`: {effect.reason}")

    def _run(self, run: Run) -> Decision:
        rules, subject = self._rules, describe(run.argv)
        invocation = named(identify(run.argv[0], run.folder), run.argv[1:])
        suspects = [invocation, *other_readings(invocation, run.folder)]
        restriction = rules.restriction(suspects, assume=not self._gate)
        if restriction and restriction.verdict == "deny":
            return restriction.decision(subject)
        inherited = self._grants.get(run.parent, _NO_GRANTS) if self._grants else _NO_GRANTS
        permissions = rules.permissions([invocation], inherited, assume=self._gate)
        if grants := rules.grants_below(permissions, inherited):
            self._grants[run] = grants
        if permissions:
            return (restriction or permissions[0]).decision(subject)
        decision = self._without_rule(run, invocation, subject)
        return restriction.decision(subject) if restriction and decision.verdict == "allow" else decision

    def _without_rule(self, run: Run, invocation: Invocation, subject: str) -> Decision:
        program = invocation.program
        if run.kind == "builtin":
            return Decision("allow", subject, "A shell builtin needs no rule.")
        if run.kind == "script" and self._gate:
            return Decision("allow", subject, "The exec gate judges what the script starts.")
        if run.kind == "script":
            reason = (
                f"With the exec gate off, the script `{subject}` needs a rule. Run its commands directly."
            )
            return Decision("deny", subject, reason)
        if self._gate and (is_within(program, WORKSPACE) or is_within(program, "/tmp")):
            name = program.rpartition("/")[2]
            if name not in BUILTINS and self._rules.lists(program_name(name)):
                reason = f"This is not the installed `{name}`. Run `{name}`, or `bash {run.argv[0]}`."
                return Decision("deny", subject, reason)
            if entry := self._rules.script_rule(program):
                reason = "It may run if it is a script. The exec gate judges it and what it starts."
                return Decision(entry.verdict, subject, reason, entry.rule.command, entry.rule.origin)
        return self._rules.unlisted(program, invocation.words, subject)

    def _search(self, entry: SearchFolder) -> Decision:
        """A folder may be searched if any program in it would be allowed anyway."""
        subject = f"{entry.variable}={unknown.shown(entry.folder)}"
        if entry.folder in SYSTEM_FOLDERS:
            return Decision("allow", subject, "It is a folder of the image.")
        if entry.folder.startswith("/"):
            anything = Invocation(f"{unknown.shown(entry.folder)}/\0", ())
            for permission in self._rules.permissions([anything], _NO_GRANTS):
                return permission.decision(subject)
        reason = f"This {entry.variable} hides which code runs. Leave it as it is, and give full paths."
        return Decision("deny", subject, reason)
