"""What one part of a project needs."""

import shlex
from typing import Any

from msgspec import Struct

from executor.paths import WORKSPACE, child
from executor.policy.schema import PackageManager

CACHES = ".sandbox"
"""A shadowed folder, for the caches that tools would keep in the home folder."""
CACHES_PATH = f"{WORKSPACE}/{CACHES}"
C_COMPILER = ["gcc", "libc6-dev"]


class Needs(Struct, kw_only=True):
    name: str
    folder: str = ""
    rule_sets: list[str] = []
    packages: list[str] = []
    toolchains: list[str] = []
    indexes: list[PackageManager] = []
    run: list[str] = []
    inputs: list[str] = []
    shadow: list[str] = []
    variables: dict[str, str] = {}
    test: str = ""
    compiles: bool = False
    """A build takes more time and memory than the usual limits give."""
    terraform: dict[str, Any] = {}
    terraform_hosts: list[str] = []
    remarks: list[str] = []
    """What is left for the user to decide."""

    @property
    def title(self) -> str:
        return f"{self.name} in {self.folder}" if self.folder else self.name

    def path(self, name: str) -> str:
        return child(self.folder, name)

    def here(self, command: str) -> str:
        return f"(cd {shlex.quote(f'./{self.folder}')} && {command})" if self.folder else command
