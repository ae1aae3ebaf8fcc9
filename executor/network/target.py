"""Where a connection is meant to go, in one canonical spelling."""

import re
from ipaddress import IPv6Address, ip_address

from msgspec import Struct

_AUTHORITY = re.compile(
    r"(?:\[([0-9a-f:.]+)\]|((?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63})\.?)(?::([0-9]{0,5}))?"
)
_URL = re.compile(r"(https?)://(?:[^/?#@\\\s]*@)?([^/?#]*)([^#]*)", re.IGNORECASE)
_LONGEST_AUTHORITY = 260


class Target(Struct, frozen=True):
    host: str
    """A lower-case ASCII name with no trailing dot, or an IP address with no brackets."""
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Refused(Exception):
    """The policy does not allow a target. The client is shown the message."""


def parse_authority(authority: str, default_port: int = 0) -> Target:
    """Read `host:port`. Raises ValueError for anything that two parsers might read differently."""
    plain = authority.isascii() and len(authority) <= _LONGEST_AUTHORITY
    match = _AUTHORITY.fullmatch(authority.lower()) if plain else None
    if not match or not 0 < (port := int(match[3] or default_port)) < 65536:
        raise ValueError(f"{authority[:100]!r} is not an ASCII host name or an address, with a port")
    return Target(match[2] or str(IPv6Address(match[1])), port)


def parse_url(url: str) -> tuple[Target, str, str]:
    """An HTTP or HTTPS URL's target, its authority as written, and its path with the query."""
    match = _URL.match(url)
    if not match:
        raise ValueError(f"{url[:100]!r} does not start with http:// or https://")
    scheme, authority, path = match.groups()
    target = parse_authority(authority, 80 if scheme.lower() == "http" else 443)
    return target, authority, path if path.startswith("/") else f"/{path}"


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
