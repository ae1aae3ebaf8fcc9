"""What the copies are made from: the user's folder, the run's held changes and git's mirrors."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from msgspec import structs

from executor.checkpoints.entry import Change, Entry, content_key, is_folder
from executor.checkpoints.store import Store
from executor.checkpoints.tree import Tree
from executor.paths import child, is_dot_git, parent, repository_of, upwards
from executor.policy.files import Access
from executor.workspace.git import Repositories
from executor.workspace.index import Folders, Index
from executor.workspace.inotify import Hints
from executor.workspace.rules import Rules


class WorkTree:
    def __init__(
        self, tree: Tree, rules: Rules, store: Store, known: Folders, shadowed: set[str], scratch: Path
    ) -> None:
        self.tree, self.rules, self.shadowed, self._store = tree, rules, shadowed, store
        info = os.stat(tree.root)
        self.new_owner = (-1, -1) if os.getuid() else (info.st_uid, info.st_gid)
        """Only root has to say whose a new file is."""
        self.holds = False
        self._hints = Hints()
        self.index = Index(
            tree, known, shadowed, self._hints.watch, self.new_owner if self.new_owner[0] > 0 else None
        )
        self.repositories = Repositories(tree, rules, scratch, self._hints.watch)
        self.hidden: set[str] = set()
        self.listeners: list[Callable[[Collection[str], Collection[str]], None]] = []
        """Each hears of the paths that may have changed, and of those whose access has."""
        self._held: dict[str, Entry | None] = {}
        self._around_held: set[str] = set()
        self._scanned = False
        self._git_is_stale = True

    def refresh(self) -> None:
        """Take in what the user has done."""
        hints, scanned, self._scanned = self._hints.take(), self._scanned, False
        if scanned and hints is not None and not hints:
            self._scanned = True
            return
        hints = hints if scanned else None
        index, earlier = self.index, self.rules.extra if scanned else {}
        touched = index.refresh(hints)
        if hints is None or any(map(repository_of, (*hints, *touched))):
            self._git_is_stale = True
            inside = self.repositories.find(filter(is_dot_git, index.opaque))
            self.rules.pinned |= dict.fromkeys(inside, "hidden")
        if (
            self._git_is_stale
            or earlier != self.rules.pinned
            or any(
                (before and not before.is_file) or path in index.unusual or path in self.rules.extra
                for path, before in touched.items()
            )
        ):
            self.rules.follow_links(index)
        differing = {path for path, _ in earlier.items() ^ self.rules.extra.items()}
        restricted = differing | {path for folder in differing for path, _ in index.below(folder)}
        for path in (*touched, *restricted):
            hidden = bool(index.get(path)) and self.rules.access(path) == "hidden"
            self._git_is_stale |= hidden != (path in self.hidden) or path in index.opaque
            (self.hidden.add if hidden else self.hidden.discard)(path)
        self._tell(touched, restricted)
        self._scanned = True

    def refresh_git(self, busy: Collection[str]) -> None:
        """`busy` are repositories whose copy has commits that the user's lacks."""
        if self._git_is_stale:
            unseen = self.hidden | self.index.opaque | set(self.shadowed)
            self._tell(self.repositories.refresh(unseen, busy), ())
            self._git_is_stale = bool(busy)

    def hold(self, changes: list[Change]) -> None:
        for change in changes:
            self._held[change.path] = change.after and structs.replace(change.after, ctime=0)
            self._around_held.update(upwards(parent(change.path)) if change.after else ())
        self._tell([change.path for change in changes], ())

    def hold_only(self, changes: list[Change]) -> None:
        """Any other path is the user's again."""
        earlier, self._held, self._around_held = {*self._held, *self._around_held}, {}, set()
        self.hold(changes)
        self._tell([path for each in earlier for path, _ in [(each, None), *self.index.below(each)]], ())

    def paths(self) -> set[str]:
        """Some may be gone."""
        return {
            *(child(folder, name) for folder, names in self.index.folders.items() for name in names),
            *self._held,
        }

    def _tell(self, changed: Collection[str], restricted: Collection[str]) -> None:
        for listener in self.listeners:
            listener(changed, restricted)

    def _is_held(self, path: str) -> bool:
        held = self._held
        return bool(held) and (
            path in held or any(up in held and not is_folder(held[up]) for up in upwards(path))
        )

    def get(self, path: str, in_copy: Entry | None = None) -> Entry | None:
        """As last seen. A folder with held changes in it stays as it is `in_copy`, whatever the user does."""
        if self._is_held(path):
            return self._held.get(path)
        if repository_of(path):
            return self.repositories.get(path)
        entry = self.index.get(path)
        return in_copy if path in self._around_held and not is_folder(entry) else entry

    def access(self, path: str, entry: Entry) -> Access:
        access = self.rules.access(path)
        if entry.is_folder and access == "hidden":
            return (
                "hidden"
                if self.hidden.issuperset(inner for inner, _ in self.index.below(path))
                else "read_only"
            )
        return "hidden" if entry.is_special or (entry.is_folder and entry.content is None) else access

    def read(self, path: str, entry: Entry) -> Iterator[bytes]:
        if path in self._held:
            return self._store.chunks(entry)
        return self.repositories.read(path) if repository_of(path) else self.tree.read(path)

    def current(self, path: str, key: Callable[[Iterator[bytes]], bytes] = content_key) -> Entry | None:
        """As it is this moment."""
        return self._held.get(path) if self._is_held(path) else self.tree.entry(path, key)

    def is_taken(self, path: str) -> bool:
        """Whether a new name would lead to something, as it does on a file system that ignores case."""
        return not self._is_held(path) and self.tree.status(path) is not None

    def names(self, folder: str) -> list[str]:
        return [name for name in self.tree.names(folder) if self._held.get(child(folder, name), True)]

    def close(self) -> None:
        self._hints.close()
