"""Judges, records and makes each connection that a container asks for."""

import itertools
from collections.abc import Callable
from ipaddress import ip_address
from typing import Protocol

from executor.network import open_proxy, proxy_variables
from executor.network.link import Link, resolve, upstream_for
from executor.network.relay import Relay
from executor.network.target import Refused, Target, is_loopback
from executor.policy import Policy
from executor.policy.decision import Decision
from executor.policy.hosts import Destination
from executor.sandbox.channel import Channel
from executor.sandbox.image.host import certificates
from executor.transcript.events import ConnectionClosed, ConnectionJudged, Event

_MOST_ATTEMPTS = 4


class Requester(Protocol):
    number: int

    def note_denied(self, what: str) -> None: ...


class ConnectionLog:
    """Numbers and records a run's connections, each under the latest call."""

    def __init__(self, record: Callable[[Event], None], mask: Callable[[str], str]) -> None:
        self.record, self.mask = record, mask
        self.call: Requester | None = None
        self.numbers = itertools.count(1)


class Gateway:
    """The way out for one role's containers."""

    def __init__(self, policy: Policy, log: ConnectionLog, role: str, reaches_out: bool = False) -> None:
        """`reaches_out` says that it will, whatever the policy lists now."""
        self._policy, self._log = policy, log
        self._role = role
        self._list = "bash" if role == "tools" else role
        self._listed = policy.destinations(self._list)
        self._reaches_out = reaches_out or bool(self._listed)
        loopback = any(map(_loopback_in, self._listed))
        self.env = proxy_variables(loopback=loopback, certificates=self._reaches_out)

    def attach(self, channel: Channel) -> Relay:
        # Go, and so Terraform, never sends a request for a loopback address to a proxy.
        ports = [
            Target(host, port)
            for destination in (self._listed if self._role == "terraform" else ())
            if (host := _loopback_in(destination)) not in ("", "localhost")
            for port in destination.ports or ()
        ]
        return open_proxy(channel, self, ports, certificates() if self._reaches_out else b"")

    def allows(self, target: Target) -> bool:
        named = self._policy.check_host(target.host, target.port, self._list)
        return named.verdict == "allow" and any(
            decision.verdict == "allow" for decision in self._judge_addresses(target).values()
        )

    def connect(self, target: Target, scheme: str) -> Link:
        named = self._policy.check_host(target.host, target.port, self._list)
        if named.verdict != "allow":
            # Not even looked up: a name can carry data to whoever answers for it.
            raise self._refusal(target, None, named)
        upstream = upstream_for(target, scheme)
        try:
            judged = self._judge_addresses(target)
        except OSError:
            # Behind an upstream proxy, it is often the only one that can resolve outside names.
            connection = self._record(target, None, named)
            if not upstream:
                raise OSError(f"the host cannot resolve {target.host}") from None
            return Link(upstream.target, upstream, connection)
        allowed = [address for address, decision in judged.items() if decision.verdict == "allow"]
        if upstream and len(allowed) < len(judged) and not is_loopback(target.host):
            allowed = []  # The upstream proxy could pick any of the addresses.
        if not allowed:
            raise self._refusal(target, *next(item for item in judged.items() if item[1].verdict != "allow"))
        if upstream:
            return Link(upstream.target, upstream, self._record(target, allowed[0], named))
        *others, last = allowed[:_MOST_ATTEMPTS]
        for address in others:
            try:
                return self._link(target, address, named)
            except OSError:
                continue
        return self._link(target, last, named)

    def _link(self, target: Target, address: str, decision: Decision) -> Link:
        """To the very address that was judged; the name is not resolved again."""
        return Link(Target(address, target.port), None, self._record(target, address, decision))

    def _judge_addresses(self, target: Target) -> dict[str, Decision]:
        check = self._policy.check_address
        return {address: check(address, target.port, self._list) for address in resolve(target)}

    def _refusal(self, target: Target, address: str | None, decision: Decision) -> Refused:
        self._record(target, address, decision)
        if call := self._log.call:
            call.note_denied(f"{target}: {decision.reason}")
        return Refused(f"Refused: {decision.reason}")

    def _record(self, target: Target, address: str | None, decision: Decision) -> Callable[[int, int], None]:
        """Returns what records the connection's end."""
        log, number = self._log, next(self._log.numbers)
        call, mask = log.call.number if log.call else 0, log.mask
        host, reason = mask(target.host), mask(decision.reason)
        log.record(
            ConnectionJudged(
                call, number, self._role, host, target.port, address, decision.verdict, reason, decision.rule
            )
        )
        return lambda sent, received: log.record(ConnectionClosed(call, number, sent, received))


def _loopback_in(destination: Destination) -> str:
    """The loopback name or address that an entry lists, if any."""
    listed = destination.host
    if isinstance(listed, str):
        return listed if is_loopback(listed) else ""
    usual = (ip_address("127.0.0.1"), ip_address("::1"), listed.network_address)
    return next((str(address) for address in usual if address.is_loopback and address in listed), "")
