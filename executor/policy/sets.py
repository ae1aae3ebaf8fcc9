"""Which shipped rule set would allow a command."""

from collections.abc import Sequence
from functools import cache

import msgspec

from executor.policy.commands.rules import CommandRules, Invocation
from executor.policy.reader import read_policy_file
from executor.policy.schema import CommandRule, Commands
from executor.resources import POLICIES


def shipped_rule(argv: Sequence[str]) -> tuple[str, CommandRule] | None:
    """The set's name, and its rule. The program is named as rules name it."""
    for name, rules in _sets().items():
        if "/" not in argv[0] and (found := rules.permissions([Invocation(argv[0], argv[1:])], frozenset())):
            return name, found[0].rule
    return None


def missing_rule(argv: Sequence[str]) -> str:
    """What to add to a policy that does not list the command."""
    found = shipped_rule(argv)
    return f"the rule set `{found[0]}` under `extends`" if found else "a rule under `commands.allow`"


@cache
def _sets() -> dict[str, CommandRules]:
    files = {path.stem: read_policy_file(path, path.name)[0] for path in sorted(POLICIES.glob("*.yaml"))}
    return {
        name: CommandRules(msgspec.convert(data.get("commands", {}), Commands))
        for name, data in files.items()
    }
