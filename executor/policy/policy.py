"""A loaded policy, and every question that it answers."""

import copy
import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from executor.launch import Launch
from executor.paths import WORKSPACE, is_within
from executor.policy.commands.launches import LaunchDecision, check_launch
from executor.policy.commands.rules import CommandRules
from executor.policy.decision import Decision, Verdict, from_layer, of_layers, strictest
from executor.policy.files import FileRules, Use
from executor.policy.hosts import Destination
from executor.policy.lint import lint
from executor.policy.network import NetworkRules
from executor.policy.patterns import absolute
from executor.policy.schema import FILLED_BY_LOADER, FOLLOWING_LIMITS, SHIPPED, Document, Tools
from executor.policy.sets import missing_rule
from executor.policy.shell.effects import Effect
from executor.policy.shell.verdict import judge_effects


class Policy:
    """`layers` holds the policy's own document, then the machine's if there is one. The stricter holds."""

    def __init__(self, name: str, layers: Sequence[Document], source_files: Sequence[Path]) -> None:
        own = layers[0]
        self.name = name
        self.layers = tuple(layers)
        self.source_files = tuple(source_files)
        self.exec_gate = any(layer.exec_gate for layer in layers)
        self.limits = own.limits
        self.secrets = own.secrets
        self.environment = own.environment
        self.tools = own.tools
        self.files = FileRules([layer.files for layer in layers])
        self._commands = tuple(CommandRules(layer.commands) for layer in layers)
        self._networks = [NetworkRules(layer) for layer in layers]

    @property
    def source(self) -> str:
        """What `load_policy` takes to load it again: a shipped name or an absolute path."""
        return self.name

    @cached_property
    def resolved(self) -> dict[str, Any]:
        """The rules in force as plain data, each with its origin."""
        documents = [msgspec.structs.replace(layer, tests=()) for layer in self.layers]
        own, *ceiling = msgspec.json.decode(msgspec.json.encode(documents))
        resolved = own | {"exec_gate": self.exec_gate, "limits": msgspec.structs.asdict(self.limits)}
        return dict(resolved | {"ceiling": ceiling[0]} if ceiling else resolved)

    @property
    def stated(self) -> dict[str, Any]:
        """`resolved` without the shipped rules."""
        return dict(_without_shipped(self.resolved))

    @cached_property
    def hash(self) -> str:
        """The same for the same rules, wherever their files lie and however they are laid out."""
        return hashlib.sha256(
            msgspec.json.encode(_without_origins(self.resolved), order="sorted")
        ).hexdigest()

    @cached_property
    def warnings(self) -> list[str]:
        """Doubtful rules in the operator's own files, each with its `file:line`."""
        own_files = tuple(f"{path}:" for path in self.source_files)
        return [
            f"{origin}: {text}"
            for layer, commands in zip(self.layers, self._commands, strict=True)
            if os.path.isabs(self.name) or layer is not self.layers[0]
            for origin, text in lint(layer, commands, gate=self.exec_gate)
            if origin.startswith(own_files)
        ]

    @property
    def approved_rules(self) -> set[str]:
        """No policy answers for the ceiling."""
        asking = {
            *(rule.command for layer in self.layers[1:] for rule in layer.commands.ask),
            *(rule.tool for layer in self.layers[1:] for rule in layer.tools.ask),
            *(str(rule) for layer in self.layers[1:] for rule in layer.terraform.ask),
        }
        return set(self.layers[0].approved) - asking

    @property
    def guards_off(self) -> list[str]:
        guards = {
            "exec_gate": self.exec_gate,
            "terraform.landlock": any(layer.terraform.landlock for layer in self.layers),
        }
        return [name for name, on in guards.items() if not on]

    def check(self, command: str) -> Decision:
        """Judge a bash command before any of it runs."""
        parts = dict.fromkeys(decision for _, decision in self.explain(command))
        return strictest(parts, Decision("allow", command[:200], "It starts no program."))

    def explain(self, command: str) -> Iterator[tuple[Effect, Decision]]:
        """Each thing that the command would do, with its own verdict."""
        judged = judge_effects(command, self._commands, self.files, gate=self.exec_gate)
        return ((effect, _with_remedy(decision)) for effect, decision in judged)

    def check_launch(self, launch: Launch, parent: LaunchDecision | None = None) -> LaunchDecision:
        """Judge an `execve` that the kernel holds. `parent` is the answer for `launch.parent`."""
        judged = check_launch(launch, parent, self._commands)
        return (
            LaunchDecision(_with_remedy(judged.decision), judged.grants)
            if judged.decision.unlisted
            else judged
        )

    def with_links(self, links: Mapping[str, str]) -> "Policy":
        """The policy for a workspace with these links, each with the path that it leads to."""
        policy = copy.copy(self)
        policy.files = copy.copy(self.files)
        policy.files.links = links
        return policy

    def check_path(self, path: str, use: Use) -> Decision:
        """Judge a file tool's use of a path, which is absolute or relative to the workspace."""
        subject, full = f"{use} {path}", absolute(path)
        if "\0" in path:
            return Decision("deny", subject, "A path cannot hold a NUL character.")
        if is_within(full, WORKSPACE):
            return self.files.decide(full[len(WORKSPACE) + 1 :], use)
        if any(is_within(full, absolute(mount.target)) for mount in self.environment.mounts):
            return Decision("allow" if use == "read" else "deny", subject, f"{full} is mounted read-only.")
        if is_within(full, "/tmp"):
            return Decision("allow", subject, "/tmp is scratch space.")
        reason = f"{full} is outside the workspace. Use a path relative to {WORKSPACE}, or one in /tmp."
        return Decision("deny", subject, reason)

    def destinations(self, tool: str) -> list[Destination]:
        """What the policy lists for the tool. Only `check_host` says whether a connection may be made."""
        listed = [network.destinations(tool) for network in self._networks]
        return listed[0] if all(listed) else []

    def check_host(self, host: str, port: int, tool: str = "bash") -> Decision:
        return of_layers(network.check_host(host, port, tool) for network in self._networks)

    def check_address(self, address: str, port: int, tool: str = "bash") -> Decision:
        """Judge what an allowed name resolved to: an address that is not public must itself be listed."""
        return of_layers(network.check_address(address, port, tool) for network in self._networks)

    def check_tool(self, name: str) -> Decision:
        """Judge one of the operator's tools."""
        decisions = [
            from_layer(position, _check_tool(layer.tools, name)) for position, layer in enumerate(self.layers)
        ]
        return strictest(decisions, decisions[0])


def _with_remedy(decision: Decision) -> Decision:
    if not decision.unlisted:
        return decision
    return msgspec.structs.replace(
        decision, reason=f"{decision.reason} The user can add {missing_rule(decision.unlisted)}."
    )


def own_rules(resolved: dict[str, Any]) -> Any:
    """What an operator wrote of a resolved policy, and the sets that it extends. An upgrade may
    change those."""
    origins = re.findall(rf'"origin":"({SHIPPED}[^":]+)', msgspec.json.encode(resolved).decode())
    stated = _without_origins(_without_shipped(resolved))
    for name in FOLLOWING_LIMITS:  # Earlier transcripts lack them.
        stated.get("limits", {}).pop(name, None)
    return stated, set(origins)


def _without_shipped(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: kept for key, value in data.items() if (kept := _without_shipped(value)) not in ({}, [])}
    if isinstance(data, list) and data and isinstance(data[0], dict):
        return [rule for rule in data if not rule.get("origin", "").startswith((SHIPPED, "built in"))]
    return data


def _check_tool(tools: Tools, name: str) -> Decision:
    verdict: Verdict
    for verdict, stated in (("deny", "is denied"), ("ask", "needs approval"), ("allow", "is allowed")):
        for rule in getattr(tools, verdict):
            if fnmatchcase(name, rule.tool):
                return Decision(
                    verdict, name, rule.reason or f"The tool {name} {stated}.", rule.tool, rule.origin
                )
    return Decision("deny", name, f"The policy does not list the tool {name}. Use one of the tools on offer.")


def _without_origins(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _without_origins(value) for key, value in data.items()}
    if isinstance(data, list) and data and isinstance(data[0], dict):
        return [
            {key: _without_origins(value) for key, value in rule.items() if key not in FILLED_BY_LOADER}
            for rule in data
        ]
    return data
