"""Judges, records and makes each connection that a container asks for."""

import itertools
from collections.abc import Callable
from ipaddress import ip_address
from typing import Protocol

from msgspec.structs import replace

from executor.network import open_proxy, proxy_variables, relay_streams
from executor.network.link import Link, resolve, upstream_for
from executor.network.relay import Relay
from executor.network.sent import describe_sent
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


class ConnectionRecorder(Protocol):
    def judged(self, event: ConnectionJudged) -> ConnectionJudged:
        """Record it with its numbers filled in and its text masked, and return that."""

    def closed(self, event: ConnectionClosed, start: bytes = b"") -> None: ...


class ConnectionLog:
    """Numbers and records a run's connections, each under the latest call."""

    def __init__(self, record: Callable[[Event], None], mask: Callable[[str], str]) -> None:
        self.record, self.mask = record, mask
        self.call: Requester | None = None
        self._numbers = itertools.count(1)

    def judged(self, event: ConnectionJudged) -> ConnectionJudged:
        call, host, reason = self.call, self.mask(event.host), self.mask(event.reason)
        number = call.number if call else 0
        self.record(
            event := replace(event, call=number, connection=next(self._numbers), host=host, reason=reason)
        )
        if call and event.verdict != "allow":
            call.note_denied(f"{Target(host, event.port)}: {reason}")
        return event

    def closed(self, event: ConnectionClosed, start: bytes = b"") -> None:
        describe_sent(event, start, self.mask)
        self.record(event)


class Gateway:
    """The way out for one role's containers."""

    def __init__(self, policy: Policy, log: ConnectionRecorder, role: str, reaches_out: bool = False) -> None:
        """`reaches_out` says that it will, whatever the policy lists now."""
        self._policy, self._log = policy, log
        self._role = role
        self._list = "bash" if role == "tools" else role
        self._listed = policy.destinations(self._list)
        self._reaches_out = reaches_out or bool(self._listed)
        loopback = any(map(_loopback_in, self._listed))
        self.env = proxy_variables(loopback=loopback, certificates=self._reaches_out)
        # Go, and so Terraform, never sends a request for a loopback address to a proxy.
        self.ports = [
            Target(host, port)
            for destination in (self._listed if self._role == "terraform" else ())
            if (host := _loopback_in(destination)) not in ("", "localhost")
            for port in destination.ports or ()
        ]

    def attach(self, channel: Channel) -> Relay:
        relay = relay_streams(channel, self, self.ports)
        open_proxy(channel, self.ports, certificates() if self._reaches_out else b"")
        return relay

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
        return Refused(f"Refused: {decision.reason}")

    def _record(
        self, target: Target, address: str | None, decision: Decision
    ) -> Callable[[int, int, bytes], None]:
        """Returns what records the connection's end."""
        facts = (
            self._role,
            target.host,
            target.port,
            address,
            decision.verdict,
            decision.reason,
            decision.rule,
        )
        made = self._log.judged(ConnectionJudged(0, 0, *facts))

        def closed(sent: int, received: int, start: bytes) -> None:
            # Terraform sends its state, which no transcript may hold.
            event = ConnectionClosed(made.call, made.connection, sent, received)
            self._log.closed(event, start * (self._list == "bash"))

        return closed


def _loopback_in(destination: Destination) -> str:
    """The loopback name or address that an entry lists, if any."""
    listed = destination.host
    if isinstance(listed, str):
        return listed if is_loopback(listed) else ""
    usual = (ip_address("127.0.0.1"), ip_address("::1"), listed.network_address)
    return next((str(address) for address in usual if address.is_loopback and address in listed), "")
