"""Host names and addresses, in the one spelling that rules are matched against."""

import re
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from msgspec import Struct

Address = IPv4Address | IPv6Address
DEFAULT_PORTS = (80, 443)

_NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
# Resolvers read 127.1, 0x7f.0.0.1 and 2130706433 as addresses, and no real name ends in a number.
_ENDS_IN_NUMBER = re.compile(r"(?:^|\.)(?:\d+|0x[0-9a-f]*)\Z")
_HOST_AND_PORT = re.compile(r"(\[.*\]|[^:]*):([^:]*)")


class Destination(Struct, frozen=True):
    """What a rule lists."""

    host: str | IPv4Network | IPv6Network
    ports: tuple[int, ...] | None
    """None is any port."""
    explicit_port: bool

    def names(self, host: str | Address) -> bool:
        if not isinstance(self.host, str):
            return not isinstance(host, str) and host in self.host
        if self.host.startswith("*."):
            return isinstance(host, str) and host.endswith(self.host[1:])
        return self.host in ("*", host)

    def lists(self, address: Address) -> bool:
        """Whether the rule spells this address out, which a wildcard never does."""
        return not isinstance(self.host, str) and address in self.host

    def has_port(self, port: int) -> bool:
        return self.ports is None or port in self.ports


def parse_host(text: str) -> str | Address:
    """An address or a lower-case ASCII name. Raises ValueError for any other spelling."""
    if ":" in text:
        address = IPv6Address(text.removeprefix("[").removesuffix("]"))
        if address.scope_id:
            raise ValueError("an address cannot name an interface")
        return address.ipv4_mapped or address
    name = (text if text.isascii() else text.encode("idna").decode()).lower().removesuffix(".")
    if _ENDS_IN_NUMBER.search(name):
        return IPv4Address(name)
    if len(name) > 253 or not _NAME.fullmatch(name):
        raise ValueError("not a host name")
    return name


def split_port(text: str) -> tuple[str, str | None]:
    match = _HOST_AND_PORT.fullmatch(text)
    return (match[1], match[2]) if match else (text, None)


def parse_destination(text: str) -> Destination:
    host, port = split_port(text)
    try:
        if port not in (None, "*") and not 0 < int(port or "") < 65536:
            raise ValueError("no such port")
        ports = DEFAULT_PORTS if port is None else None if port == "*" else (int(port),)
        return Destination(_parse_host_pattern(host), ports, port is not None)
    except ValueError:
        raise ValueError(
            f"`{text}` is not a host. Leave out any scheme and path, as in example.com, *.example.com, "
            "127.0.0.1:8080, [::1]:8080 or 10.0.0.0/8:443"
        ) from None


def _parse_host_pattern(text: str) -> str | IPv4Network | IPv6Network:
    if text == "*":
        return text
    if "/" in text:
        return ip_network(text.strip("[]"))
    host = parse_host(text.removeprefix("*."))
    if not text.startswith("*."):
        return host if isinstance(host, str) else ip_network(host)
    if not isinstance(host, str):
        raise ValueError("a wildcard needs a name")
    return f"*.{host}"


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in IPv6Network("64:ff9b::/96"):  # NAT64 reaches the IPv4 address in the last four bytes.
            return is_public(ip_address(address.packed[-4:]))
        if address.sixtofour or address.teredo or address not in IPv6Network("2000::/3"):
            return False
    # Azure serves a machine's own configuration from this address in public space.
    elif address == IPv4Address("168.63.129.16") or address in IPv4Network("192.0.0.0/24"):
        return False
    return address.is_global and not address.is_multicast
