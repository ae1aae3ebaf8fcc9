"""Judges, records and makes each connection that a container asks for."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from ipaddress import ip_address
from typing import TYPE_CHECKING

from executor.policy.decision import Decision
from executor.sandbox.egress import open_proxy, proxy_variables
from executor.sandbox.egress.link import Link, resolve, upstream_for
from executor.sandbox.egress.target import Refused, Target, is_loopback
from executor.sandbox.image.host import certificates
from executor.transcript.events import ConnectionClosed, ConnectionJudged

if TYPE_CHECKING:
    from executor.policy.hosts import Destination
    from executor.sandbox.channel import Channel
    from executor.tools.run import Run

_MOST_ATTEMPTS = 4


class Gateway:
    """The way out for one role's containers."""

    def __init__(self, run: Run, role: str) -> None:
        self._run = run
        self._role = role
        self._list = "bash" if role == "tools" else role
        self._listed = run.policy.destinations(self._list)
        self._numbers = run.service(_connection_numbers)
        loopback = any(map(_loopback_in, self._listed))
        self.env = proxy_variables(loopback=loopback, certificates=bool(self._listed))

    def attach(self, channel: Channel) -> None:
        # Go, and so Terraform, never sends a request for a loopback address to a proxy.
        ports = [
            Target(host, port)
            for destination in (self._listed if self._role == "terraform" else ())
            if (host := _loopback_in(destination)) not in ("", "localhost")
            for port in destination.ports or ()
        ]
        open_proxy(channel, self, ports, certificates() if self._listed else b"")

    def allows(self, target: Target) -> bool:
        named = self._run.policy.check_host(target.host, target.port, self._list)
        return named.verdict == "allow" and any(
            decision.verdict == "allow" for decision in self._judge_addresses(target).values()
        )

    def connect(self, target: Target, scheme: str) -> Link:
        named = self._run.policy.check_host(target.host, target.port, self._list)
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
        check = self._run.policy.check_address
        return {address: check(address, target.port, self._list) for address in resolve(target)}

    def _refusal(self, target: Target, address: str | None, decision: Decision) -> Refused:
        self._record(target, address, decision)
        if call := self._run.latest_call:
            call.note_denied(f"{target}: {decision.reason}")
        return Refused(f"Refused: {decision.reason}")

    def _record(self, target: Target, address: str | None, decision: Decision) -> Callable[[int, int], None]:
        """Returns what records the connection's end."""
        run, number = self._run, next(self._numbers)
        call, mask = run.latest_call.number if run.latest_call else 0, run.secrets.mask
        host, reason = mask(target.host), mask(decision.reason)
        run.record(
            ConnectionJudged(
                call, number, self._role, host, target.port, address, decision.verdict, reason, decision.rule
            )
        )
        return lambda sent, received: run.record(ConnectionClosed(call, number, sent, received))


def _connection_numbers(run: Run) -> Iterator[int]:
    return itertools.count(1)


def _loopback_in(destination: Destination) -> str:
    """The loopback name or address that an entry lists, if any."""
    listed = destination.host
    if isinstance(listed, str):
        return listed if is_loopback(listed) else ""
    usual = (ip_address("127.0.0.1"), ip_address("::1"), listed.network_address)
    return next((str(address) for address in usual if address.is_loopback and address in listed), "")
