"""Which connections a policy allows. Nothing here resolves a name or connects."""

from collections.abc import Callable

from executor.policy.decision import Decision
from executor.policy.hosts import Address, Destination, is_public, parse_destination, parse_host
from executor.policy.schema import Document, HostRule


class NetworkRules:
    def __init__(self, document: Document) -> None:
        self._denied = _parsed(document.network.deny)
        self._allowed = {
            "bash": _parsed(document.network.allow),
            "terraform": _parsed(document.network.terraform),
            "setup": _parsed(document.environment.setup.network),
        }

    def destinations(self, tool: str) -> list[Destination]:
        return [destination for _, destination in self._allowed.get(tool, [])]

    def check_host(self, text: str, port: int, tool: str) -> Decision:
        return self._check(text, port, tool, self._check_host)

    def check_address(self, text: str, port: int, tool: str) -> Decision:
        """Judge what an allowed name resolved to."""
        return self._check(text, port, tool, self._check_address)

    def _check(
        self, text: str, port: int, tool: str, check: Callable[[str | Address, int, str, str], Decision]
    ) -> Decision:
        subject = f"[{text.strip('[]')}]:{port}" if ":" in text else f"{text}:{port}"
        try:
            host = parse_host(text)
        except ValueError:
            return Decision("deny", subject, f"{text} is not a host name, nor an address in its usual form.")
        if not 0 < port < 65536:
            return Decision("deny", subject, f"{port} is not a port.")
        for rule, destination in self._denied:
            if destination.names(host) and (destination.has_port(port) or not destination.explicit_port):
                reason = f"The policy denies {subject}. {rule.reason or 'Go on without it, or ask the user.'}"
                return Decision("deny", subject, reason, rule.host, rule.origin)
        return check(host, port, tool, subject)

    def _check_host(self, host: str | Address, port: int, tool: str, subject: str) -> Decision:
        rules = self._allowed.get(tool, [])
        for rule, destination in rules:
            if destination.names(host) and destination.has_port(port):
                if not isinstance(host, str) and not is_public(host):
                    return self._check_address(host, port, tool, subject)
                return Decision("allow", subject, rule.reason, rule.host, rule.origin)
        listed = ", ".join(rule.host for rule, _ in rules[:12])
        advice = f"You may reach: {listed}." if rules else "The network is off; work with what is installed."
        return Decision("deny", subject, f"The policy does not list {subject}. {advice}")

    def _check_address(self, address: str | Address, port: int, tool: str, subject: str) -> Decision:
        if isinstance(address, str):
            return Decision("deny", subject, f"{address} is not an address.")
        for rule, destination in self._allowed.get(tool, []):
            if destination.lists(address) and destination.has_port(port):
                return Decision("allow", subject, rule.reason, rule.host, rule.origin)
        if is_public(address):
            return Decision("allow", subject, "It is a public address.")
        reason = (
            f"{address} is a private, loopback or link-local address, and the policy does not list {subject}."
        )
        return Decision("deny", subject, reason)


def _parsed(rules: tuple[HostRule, ...]) -> list[tuple[HostRule, Destination]]:
    return [(rule, parse_destination(rule.host)) for rule in rules]
