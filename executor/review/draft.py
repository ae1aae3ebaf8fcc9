"""Proposes the narrowest rules that would have let refused requests through."""

import glob
import itertools
import json
import shlex
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import yaml

from executor.paths import WORKSPACE, is_within
from executor.policy import Policy, unknown
from executor.policy.commands.arguments import parse_arguments, syntax_of
from executor.policy.commands.pattern import identify, parse_pattern
from executor.policy.decision import Decision
from executor.policy.examples import judge_example
from executor.policy.hosts import parse_host
from executor.policy.loader import extended
from executor.policy.patterns import absolute, check_file_pattern
from executor.policy.schema import VERSION, Example
from executor.policy.sets import shipped_rule
from executor.policy.shell.effects import Access, Run
from executor.review.replay import Replayed, network_list, recorded_use
from executor.session.catalog import BUILT_IN
from executor.transcript.events import (
    Blocked,
    CallRequested,
    ConnectionJudged,
    FileChanged,
    PlanJudged,
    PlannedChange,
    ProgramJudged,
)

_MAX_WORD = 80  # A longer word is content, such as a message, and no part of a rule.


def draft(refused: Iterable[Replayed], base: Policy) -> str:
    """A policy file that extends `base`. What no added rule can allow is listed in comments."""
    proposal = _Suggestion(base)
    for item in refused:
        proposal.add(item)
    return proposal.text()


class _Suggestion:
    def __init__(self, base: Policy) -> None:
        self._base = base
        self._extends = {base.source: None}
        self._rules: dict[str, dict[str, list[Any]]] = {}
        self._tests: list[dict[str, str]] = []
        self._left_out: dict[str, None] = {}

    def add(self, item: Replayed) -> None:
        request = item.request
        if isinstance(request, CallRequested) and request.tool == "bash":
            self._command(str(request.arguments["command"]))
        elif item.decision.rule or item.decision.by_ceiling or isinstance(request, PlanJudged | FileChanged):
            self._leave_out(item.decision)
        elif isinstance(request, ProgramJudged):
            self._launch(request)
        elif isinstance(request, ConnectionJudged):
            self._connection(request, item.decision)
        elif isinstance(request, Blocked):
            if use := recorded_use(request):
                self._propose("terraform", f"{use.kind.replace(' ', '_')}s", use.name)
            else:
                self._write(absolute(request.subject), item.decision)
        elif isinstance(request, PlannedChange):
            removes = not {"delete", "forget"}.isdisjoint(request.actions)
            rule = {"type": request.type, "address": request.address, "actions": request.actions}
            self._propose("terraform", "ask" if removes else "allow", rule)
        elif request.tool not in BUILT_IN:
            self._propose("tools", "allow", glob.escape(request.tool))
            self._test(tool=request.tool)
        else:
            for part in item.decision.parts or (item.decision,):
                self._file_or_url(part)

    def _propose(self, section: str, key: str, rule: object) -> None:
        rules = self._rules.setdefault(section, {}).setdefault(key, [])
        if rule not in rules:
            rules.append(rule)

    def _test(self, **subject: str) -> None:
        if (test := {"expect": "allow", **subject}) not in self._tests:
            self._tests.append(test)

    def _leave_out(self, decision: Decision) -> None:
        cause = f"`{decision.rule}` at {decision.origin} denies it" if decision.origin else decision.reason
        self._left_out[f"{decision.subject}: {cause}"] = None

    def _command(self, command: str) -> None:
        for effect, decision in self._base.explain(command):
            if decision.verdict != "deny":
                continue
            if decision.by_ceiling:
                self._leave_out(decision)
            elif isinstance(effect, Run) and not decision.rule:
                self._program(identify(effect.argv[0], effect.folder), effect.argv[1:], decision)
            elif isinstance(effect, Access) and not decision.rule:
                self._write(effect.path, decision)
            else:
                self._leave_out(decision)
        self._test(command=command)

    def _launch(self, event: ProgramJudged) -> None:
        # An uninstalled script needs no rule of its own; its interpreter does.
        first, *others = event.programs
        chain = [msgspec.structs.replace(first, argv=event.argv), *others]
        program = next(
            (each for each in chain if not each.loader and (each.installed or not each.script)), first
        )
        names = program.names or program.copy_of or (program.path,)
        called = "".join(program.argv[:1]).rpartition("/")[2]
        name = called if called in names else names[0]
        self._program(
            identify(name, event.cwd), program.argv[1:], Decision("deny", name, "It is not a name.")
        )
        self._test(command=shlex.join([name, *program.argv[1:]]))

    def _program(self, program: str, words: Sequence[str], decision: Decision) -> None:
        rule_set, shipped = shipped_rule([program, *words]) or ("", None)
        if rule_set == "git-commit":  # A command rule alone would leave .git read-only.
            self._extends[rule_set] = None
            return
        if syntax_of(program).subcommands and (parsed := parse_arguments(program, words)).operands:
            # What is done counts, not how: `git commit`, whatever the message.
            words = parsed.operands[: min((index or 1 for index in parsed.doubtful), default=None)]
        plain = itertools.takewhile(
            lambda w: unknown.is_known(w) and w.isprintable() and len(w) < _MAX_WORD, words
        )
        rule = shlex.join(map(glob.escape, [program.replace(WORKSPACE + "/", "./", 1), *plain]))
        try:
            parse_pattern(rule)
        except ValueError:
            self._leave_out(decision)
        else:
            self._propose(
                "commands",
                "allow",
                {"command": rule, "helpers": list(shipped.helpers)} if shipped and shipped.helpers else rule,
            )

    def _write(self, path: str, decision: Decision) -> None:
        relative = path[len(WORKSPACE) + 1 :]
        try:
            check_file_pattern(relative)
        except ValueError:
            relative = ""
        if relative and is_within(path, WORKSPACE) and unknown.is_known(path):
            self._propose("files", "write", glob.escape(relative))
            self._test(write=relative)
        else:
            self._leave_out(decision)

    def _file_or_url(self, decision: Decision) -> None:
        use, _, path = decision.subject.partition(" ")
        host, _, port = decision.subject.rpartition(":")
        if decision.verdict != "deny":
            return
        if use == "write" and not decision.rule:
            self._write(absolute(path), decision)
        elif not path and port.isdecimal():
            self._host(host, int(port), "bash", decision)
        else:
            self._leave_out(decision)

    def _connection(self, event: ConnectionJudged, decision: Decision) -> None:
        for host in dict.fromkeys(filter(None, (event.host, event.address))):
            self._host(host, event.port, network_list(event), decision)

    def _host(self, text: str, port: int, tool: str, decision: Decision) -> None:
        try:
            host = str(parse_host(text))
        except ValueError:
            host = ""
        if not host or tool == "setup" or not 0 < port < 65536:
            self._leave_out(decision)
            return
        destination = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        self._propose("network", "terraform" if tool == "terraform" else "allow", destination)
        self._test(host=destination, **({"by": tool} if tool != "bash" else {}))

    def text(self) -> str:
        document = {
            "version": VERSION,
            "extends": list(self._extends) if len(self._extends) > 1 else self._base.source,
            **self._rules,
        }
        drafted = extended(self._base, _dumped(document))
        tests = []
        for test in self._tests:
            verdict = judge_example(drafted, msgspec.convert(test, Example)).verdict
            tests += [test | {"expect": verdict}] if verdict != "deny" else []
        comments = ["A draft. Read each rule before you use it: the agent chose what to ask for."]
        comments += [f"No added rule can allow {json.dumps(line)}" for line in self._left_out]
        return "".join(f"# {line}\n" for line in comments) + _dumped(
            document | ({"tests": tests} if tests else {})
        )


def _dumped(data: dict[str, Any]) -> str:
    # Escaping all but ASCII keeps a recorded command from moving the cursor of whoever reads the draft.
    return yaml.safe_dump(data, sort_keys=False, default_flow_style=None, width=110)
