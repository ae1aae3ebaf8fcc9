"""Matching names against a policy's patterns."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

PUBLIC_REGISTRIES = ("registry.terraform.io", "registry.opentofu.org")
BUILT_IN_PROVIDER = "terraform.io/builtin/terraform"
_INSTANCE_KEY = re.compile(r'\[(?:\d+|"(?:[^"\\]|\\.)*")\]')


def matches(pattern: str, text: str) -> bool:
    """Only `*` is special: brackets belong to addresses, and `?` to module sources."""
    return fnmatchcase(text, pattern.replace("[", "[[]").replace("?", "[?]"))


def matches_any(patterns: Iterable[str], text: str) -> bool:
    return any(matches(pattern, text) for pattern in patterns)


def without_keys(address: str) -> str:
    return _INSTANCE_KEY.sub("", address)


def matches_address(pattern: str, address: str) -> bool:
    """A pattern also covers the instances of a resource, and what is inside a module."""
    spellings = (address, without_keys(address))
    return any(matches_any((pattern, f"{pattern}.*", f"{pattern}[*"), text) for text in spellings)


def provider_addresses(source: str) -> list[str]:
    """The full addresses that `namespace/name` or `host/namespace/name` stands for."""
    source = source.lower()
    if source.count("/") == 2:
        return [source]
    if "/" not in source:
        source = "*/*" if source == "*" else f"hashicorp/{source}"
    return [f"{host}/{source}" for host in PUBLIC_REGISTRIES]


def provider_listed(patterns: Iterable[str], address: str) -> bool:
    listed = (full for pattern in patterns for full in provider_addresses(pattern))
    return address == BUILT_IN_PROVIDER or matches_any(listed, address)
