"""The mounts that are in force, and the protected paths that have lost theirs."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from executor.policy.files import Access
from executor.sandbox.types import Mount
from executor.workspace.covers import Covers
from executor.workspace.mounts import Mounted
from executor.workspace.rules import OwnState
from executor.workspace.tracker import Tracker


class Uncovered(Struct, frozen=True):
    path: str
    access: Access
    noticed: int


class Guard:
    def __init__(self) -> None:
        self.listener: Callable[[str], None] = lambda path: None
        self.in_terraform = False
        self._mounted: dict[bool, Mounted] = {}
        self._containers = 0
        self._uncovered: dict[str, Uncovered] = {}
        self._untold: list[str] = []
        self._lock = threading.Lock()

    def mount(self, tracker: Tracker, own_state: OwnState | None, run_folder: Path) -> list[Mount]:
        self._containers += 1
        scratch = run_folder / f"mounts{self._containers}"
        mounted = Mounted(
            tracker.tree, tracker.index, tracker.rules.files, tracker.covers(own_state), scratch
        )
        with self._lock:
            self._mounted[own_state is not None] = mounted
            self._untold.clear()
        return mounted.mounts

    def stale(self, tracker: Tracker, own_state: OwnState | None) -> bool:
        mounted = self._mounted.get(own_state is not None)
        return mounted is None or mounted.stale(tracker.covers(own_state))

    def covers(self, trusted: bool) -> Covers:
        return self._mounted[trusted].covers if trusted in self._mounted else {}

    def displace(self, path: str | None) -> None:
        with self._lock:
            for trusted, mounted in self._mounted.items():
                uncovered = mounted.displace(path, by_terraform=self.in_terraform and not trusted)
                # Nothing runs in Terraform's container between its calls.
                for cover in uncovered if self.in_terraform or not trusted else ():
                    self._uncovered.setdefault(
                        cover, Uncovered(cover, mounted.planned.get(cover, "read_only"), time.time_ns())
                    )
                    self._untold.append(cover)

    def tell(self) -> None:
        with self._lock:
            paths, self._untold = self._untold, []
        for path in paths:
            self.listener(path)

    def take_uncovered(self) -> list[Uncovered]:
        with self._lock:
            uncovered, self._uncovered = self._uncovered, {}
        return list(uncovered.values())
