"""The verdict on an `execve` that the kernel holds. The real file and its real arguments are known."""

import posixpath
from collections.abc import Iterator, Sequence

from msgspec import Struct

from executor.launch import Launch, Program
from executor.policy.commands.arguments import program_name
from executor.policy.commands.pattern import Interpretation, Pattern, normal_word
from executor.policy.commands.programs import DISPATCHERS, SHELLS
from executor.policy.commands.readings import named, other_readings
from executor.policy.commands.rules import CommandRules, Grants, Invocation, ListedRule, RuleIndex, describe
from executor.policy.decision import Decision, from_layer, strictest
from executor.policy.patterns import has_wildcard
from executor.policy.schema import SHIPPED

_UNREADABLE = Decision("deny", "a program", "Its name or arguments could not be read. Start it plainly.")


class LaunchDecision(Struct, frozen=True):
    decision: Decision
    grants: tuple[Grants, ...]
    """For each layer, the helpers that this process and its descendants may start."""


def check_launch(
    launch: Launch, parent: LaunchDecision | None, layers: Sequence[CommandRules]
) -> LaunchDecision:
    decisions: list[Decision] = []
    grants = []
    for position, rules in enumerate(layers):
        judge = _LaunchJudge(rules, launch.cwd, parent.grants[position] if parent else frozenset())
        decisions += (from_layer(position, decision) for decision in judge.chain(launch.programs))
        grants.append(judge.grants)
    return LaunchDecision(strictest(decisions, _UNREADABLE), tuple(grants))


class _LaunchJudge:
    def __init__(self, rules: CommandRules, folder: str, grants: Grants) -> None:
        self._rules = rules
        self._folder = folder
        self.grants = grants

    def chain(self, programs: Sequence[Program]) -> Iterator[Decision]:
        vouched = False
        for position, program in enumerate(programs):
            following = programs[position + 1] if position + 1 < len(programs) else None
            subject = describe([_shown_name(program), *program.argv[1:]])
            identities = _identities(program)
            restriction = self._rules.restriction(_suspects(program, identities, self._folder))
            permissions = self._permissions(program, identities)
            if restriction and (
                own := [entry for entry in permissions if _is_own_helper(entry, restriction)]
            ):
                restriction, permissions = None, own
            self.grants = self._rules.grants_below(permissions, self.grants)
            # These need no rule, as what they lead to is judged in turn.
            own_script = program.script and not program.installed
            finds_interpreter = position > 0 and programs[position - 1].script and "env" in program.names
            excused = vouched or finds_interpreter or (following and (program.loader or own_script))
            if restriction and (restriction.verdict == "deny" or permissions or excused):
                yield restriction.decision(subject)
            elif permissions:
                yield permissions[0].decision(subject)
            elif not excused:
                yield self._rules.unlisted(
                    next(iter(program.copy_of), identities[0].program), identities[0].words, subject
                )
            elif following is None:
                yield Decision(
                    "allow", subject, "It runs an allowed script, or finds the interpreter for one."
                )
            vouched = bool(permissions) and program.script and self._vouch(program, following, permissions)

    def _permissions(self, program: Program, identities: list[Invocation]) -> list[ListedRule]:
        found = self._rules.permissions(identities, self.grants)
        if found and program.copy_of and not program.script:
            # A rule for programs built in the workspace does not cover a copy of an unlisted one.
            originals = self._rules.permissions(_under_names(program.copy_of, program.argv), self.grants)
            return originals + found if originals else []
        return found

    def _vouch(self, script: Program, interpreter: Program | None, permissions: list[ListedRule]) -> bool:
        """Whether the script's rule stands for its interpreter too. Behind `env`, that is the next launch."""
        if interpreter is None:
            return False
        behind_env = "env" in interpreter.names and len(interpreter.argv) > 2
        names = interpreter.argv[1:2] if behind_env else interpreter.names
        if not script.installed:
            # The agent may have written the `#!` line, so it is trusted for a shell alone.
            exact = any(not has_wildcard(entry.pattern.program) for entry in permissions)
            if not exact or SHELLS.isdisjoint(names):
                return False
        if behind_env:
            pattern = Pattern(
                program_name(names[0]), (Interpretation({}, [normal_word(interpreter.argv[2])]),)
            )
            self.grants |= {RuleIndex([ListedRule(0, "allow", pattern, permissions[0].rule)])}
        return interpreter.installed or script.installed


def _is_own_helper(entry: ListedRule, restriction: ListedRule) -> bool:
    """A shipped set may ask before a command, and yet name it as a helper: `git stash` resets the files."""
    shipped = all((each.rule.origin or "").startswith(SHIPPED) for each in (entry, restriction))
    return shipped and entry.verdict == "allow" and entry.rule.command == restriction.rule.command


def _shown_name(program: Program) -> str:
    called = posixpath.basename(program.argv[0]) if program.argv else ""
    return called if called in program.names else next(iter(program.names), program.path)


def _under_names(names: Sequence[str], argv: Sequence[str]) -> list[Invocation]:
    called = posixpath.basename(argv[0]) if argv else ""
    for dispatcher in DISPATCHERS.keys() & names:
        # One file has all these names, and it is argv[0] that chooses the subcommand.
        return [named(called if called.startswith(dispatcher + "-") else dispatcher, argv[1:])]
    ordered = sorted(names, key=lambda name: name != called)
    return [named(name, argv[1:]) for name in dict.fromkeys(map(program_name, ordered))]


def _identities(program: Program) -> list[Invocation]:
    """What the real file is. Only these can meet an `allow`."""
    folder, _, name = program.path.rpartition("/")
    names = program.names
    if (
        not names
        and program.installed
        and folder in DISPATCHERS.values()
        and name.split("-")[0] in DISPATCHERS
    ):
        names = (name,)
    return [*_under_names(names, program.argv), Invocation(program.path, program.argv[1:])]


def _suspects(program: Program, identities: list[Invocation], folder: str) -> list[Invocation]:
    suspects = identities + _under_names(program.copy_of, program.argv)
    if program.names:  # Its real base name, such as `mawk`, is among them or is of no interest.
        return suspects + [other for each in identities[:-1] for other in other_readings(each, folder)]
    return suspects + [other for each in suspects for other in other_readings(each, folder)]
