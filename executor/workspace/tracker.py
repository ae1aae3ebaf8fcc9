"""A run's record of the workspace: its first checkpoint, and who changed what since."""

import os
from collections.abc import Callable, Iterable

from msgspec import Struct, msgpack, structs

from executor.policy.files import Access, FileRules
from executor.policy.schema import Files
from executor.workspace import ballast
from executor.workspace.covers import Covers, Planner
from executor.workspace.entry import Change, Entry, net
from executor.workspace.index import Index
from executor.workspace.rules import OwnState, Rules
from executor.workspace.store import Author, Store
from executor.workspace.tree import Tree


class Setup(Struct):
    """All that another process needs to take over a run's record."""

    root: bytes
    files: tuple[Files, ...]
    named: list[bytes]
    shadowed: list[str]


class Snapshot(Struct):
    files: tuple[Files, ...]
    folders: list[tuple[bytes, bytes, list[Entry]]]
    """Each folder, its names joined by slashes, and their entries."""
    borders: dict[bytes, Access]
    unusual: list[bytes]


class Tracker:
    def __init__(
        self,
        store: Store,
        run_id: str,
        setup: Setup,
        files: FileRules,
        watch: Callable[[int, str], None] = lambda folder, path: None,
    ) -> None:
        self.store, self.run_id, self._setup = store, run_id, setup
        self.tree = Tree(os.fsdecode(setup.root))
        self.rules = Rules(self.tree.root, files, map(os.fsdecode, setup.named))
        self.index = Index(self.tree, store, self.rules.worth_keeping, watch)
        self.index.opaque = set(setup.shadowed)
        self.planner = Planner(self.index, self.rules)
        self._shell_covers: Covers = {}
        self._rules_outdated = self._covers_outdated = True

    def first_checkpoint(self) -> None:
        """Store whatever differs from the snapshot that the last run left."""
        same_rules = self._load()
        for path in list(self.planner.borders) if same_rules else [path for path, _ in self.index.below("")]:
            entry = self.index.get(path)
            if entry and entry.content is None and self.rules.worth_keeping(path):
                self.index.put(path, structs.replace(entry, ctime=0))  # So that it is tried again.
        self.index.refresh()
        self.planner.note(self.index.touched)
        if self.index.touched or not same_rules:
            self.store.set_snapshot(self.run_id, self._snapshot())
        self._update_rules()

    def replay(self) -> None:
        """Come to the state that the run last recorded."""
        self._load()
        self._rules_outdated = True
        for change in net(change for step in self.store.steps(self.run_id) for change in step.changes):
            self.index.put(change.path, change.after)
        self.planner.note(self.index.touched)
        self._update_rules()

    def _load(self) -> bool:
        """Returns whether there is a snapshot that was made under the same rules."""
        if (data := self.store.snapshot(self.run_id)) is None:
            return False
        snapshot = msgpack.decode(data, type=Snapshot)
        self.index.folders = {
            os.fsdecode(folder): dict(zip(os.fsdecode(names).split("/"), entries, strict=False))
            for folder, names, entries in snapshot.folders
        }
        self.index.unusual = set(map(os.fsdecode, snapshot.unusual))
        if snapshot.files != self._setup.files:
            self.planner.note(["", *(path for path, _ in self.index.below(""))])
            return False
        self.planner.borders = {os.fsdecode(path): access for path, access in snapshot.borders.items()}
        return True

    def _snapshot(self) -> bytes:
        folders = [
            (os.fsencode(folder), os.fsencode("/".join(entries)), list(entries.values()))
            for folder, entries in self.index.folders.items()
        ]
        borders = {os.fsencode(path): access for path, access in self.planner.borders.items()}
        unusual = list(map(os.fsencode, self.index.unusual))
        return msgpack.encode(Snapshot(self._setup.files, folders, borders, unusual))

    def _update_rules(self) -> None:
        if self._rules_outdated:
            self.rules.follow_links(self.index)
            self._rules_outdated, self._covers_outdated = False, True
        self.rules.by_name.cache_clear()

    def covers(self, own_state: OwnState | None) -> Covers:
        if own_state:
            return self.planner.plan(own_state)
        if self._covers_outdated:
            if (covers := self.planner.plan(None)) != self._shell_covers:
                self._shell_covers = covers
            self._covers_outdated = False
        return self._shell_covers

    def hide(self, paths: Iterable[str]) -> None:
        """Hide these paths for the rest of the run."""
        for path in paths:
            self.rules.pinned[path] = "hidden"
            self._rules_outdated = True

    def look(self, hints: Iterable[str] | None) -> list[Change]:
        """Bring the index up to date. The rules stay as they were until the changes are recorded."""
        ballast.shed_if_full(self.store.run_folder(self.run_id))
        changes = self.index.refresh(hints)
        self._rules_outdated |= self.planner.note(self.index.touched)
        self._rules_outdated |= any(entry and entry.is_unusual for entry in self.index.touched.values())
        return changes

    def record(self, changes: list[Change], call: int, author: Author) -> list[Change]:
        """Store changes as a step, and return them with the secret ones marked."""
        was_hidden = {change.path for change in changes if self.rules.access(change.path) == "hidden"}
        if self._rules_outdated:
            self._update_rules()
        changes = [
            structs.replace(
                change, secret=change.path in was_hidden or self.rules.access(change.path) == "hidden"
            )
            for change in changes
        ]
        if changes:
            self.store.add_step(self.run_id, call, author, changes)
        self.store.commit()
        return changes
