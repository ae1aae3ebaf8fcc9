"""Terraform's dependency lock file."""

import re
from collections.abc import Callable, Iterator

from msgspec import Struct

_ENTRY = re.compile(r'provider\s+"([^"]+)"\s*\{[^{}]*\}')
_VERSION = re.compile(r'\bversion\s*=\s*"([^"]*)"')
_HASHES = re.compile(r"hashes\s*=\s*\[[^\[\]]*\]")


class Locked(Struct, frozen=True):
    address: str
    version: str
    hashes: list[str]

    @property
    def name(self) -> str:
        return f"{self.address}/{self.version}"


def _read(entry: re.Match[str]) -> Locked:
    version = _VERSION.search(entry[0])
    return Locked(entry[1], version[1] if version else "", re.findall(r'"((?:h1|zh):[^"]+)"', entry[0]))


def entries(lock: bytes) -> Iterator[Locked]:
    return map(_read, _ENTRY.finditer(lock.decode("latin-1")))


def without_hashes(lock: bytes, is_verified: Callable[[Locked], bool]) -> bytes:
    """Versions stay pinned. Terraform would read a whole provider again at each step to check a hash."""
    return _ENTRY.sub(
        lambda entry: _HASHES.sub("", entry[0]) if is_verified(_read(entry)) else entry[0],
        lock.decode("latin-1"),
    ).encode("latin-1")
