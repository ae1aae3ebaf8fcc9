"""Git in the sandbox. Each `.git` in the workspace is shown as a mirror, which is kept on the host."""

import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from executor.checkpoints.entry import Entry, entry_of
from executor.checkpoints.tree import Tree
from executor.errors import GitError
from executor.paths import child, is_within, parent, repository_of
from executor.text import path_text
from executor.workspace.git.layout import Repository, enclosing_repository, repository_at
from executor.workspace.git.mirror import Mirror, digest
from executor.workspace.index import Index
from executor.workspace.rules import Rules


class Repositories:
    def __init__(self, tree: Tree, rules: Rules, scratch: Path, watch: Callable[[int, str], None]) -> None:
        self._root, self._rules, self._scratch, self._watch = tree.root, rules, scratch, watch
        self.mirrors: dict[str, Mirror] = {}
        """By the path of their `.git`, as the rest are."""
        self.warnings: dict[str, str] = {}
        self._found: dict[str, Repository] = {}
        self._indexes: dict[str, Index] = {}

    def find(self, paths: Iterable[str]) -> list[str]:
        """Returns the folders of the workspace that hold a repository under another name than `.git`."""
        self._found, paths = {}, set(paths)
        for path in paths | {".git"}:
            try:
                work_tree = os.path.join(self._root, parent(path)).rstrip("/")
                found = repository_at(work_tree) if path in paths else enclosing_repository(work_tree)
                if found and self._rules.by_name(path) != "hidden":
                    self._found[path] = found
            except GitError as error:
                self._warn(path, error)
        folders = {folder for found in self._found.values() for folder in (found.own, found.common)}
        inside = (
            folder[len(self._root) + 1 :] for folder in folders if is_within(parent(folder), self._root)
        )
        return [path for path in inside if not repository_of(path)]

    def refresh(self, unseen: Collection[str], busy: Collection[str]) -> list[str]:
        """Returns the paths that have changed."""
        changed = []
        for path in sorted((self._found.keys() | self.mirrors.keys()) - set(busy)):
            earlier = self._indexes.pop(path, None)
            try:
                self._refresh(path, unseen)
                self._indexes[path] = earlier or Index(Tree(str(self.mirrors[path].files)), {})
                changed += [path, *(child(path, name) for name in self._indexes[path].refresh(None))]
            except (GitError, OSError) as error:
                if path in self._found:
                    self._warn(path, error)
                self.mirrors.pop(path, None)
                shutil.rmtree(self._scratch / digest(path)[:16], ignore_errors=True)
                changed.append(path)
        return changed

    def _refresh(self, path: str, unseen: Collection[str]) -> None:
        if not (repository := self._found.get(path)):
            raise GitError("it is gone")
        # Work trees share their history, so what is hidden in one is hidden in the history of all.
        tops = sorted(
            parent(each) for each, other in self._found.items() if other.common == repository.common
        )

        def is_hidden(name: str) -> bool:
            return any(self._rules.access(child(top, name)) == "hidden" for top in tops)

        if path not in self.mirrors or self.mirrors[path].repository != repository:
            self.mirrors[path] = Mirror(repository, self._scratch / digest(path)[:16], self._root, is_hidden)
        self.mirrors[path].is_hidden, top = is_hidden, path[: -len(".git")]
        own = {each[len(top) :] for each in unseen if each.startswith(top) and not repository_of(each)}
        scope = tops, sorted(each for each, access in self._rules.extra.items() if access == "hidden")
        self.mirrors[path].refresh(own, scope, lambda folder: self._watch(folder, ".git"))
        self.warnings.pop(path, None)

    def _warn(self, path: str, error: Exception) -> None:
        self.warnings[path] = f"The sandbox has no {path_text(path)}: {path_text(str(error))}."

    def paths(self) -> Iterator[str]:
        for top, index in self._indexes.items():
            yield from (top, *(child(top, name) for name, _ in index.below("")))

    def get(self, path: str) -> Entry | None:
        top = repository_of(path) or ""
        if top not in self._indexes:
            return None
        return (
            self._indexes[top].get(path[len(top) + 1 :])
            if path != top
            else entry_of(self.mirrors[top].files.stat(), b"")
        )

    def read(self, path: str) -> Iterator[bytes]:
        top = repository_of(path) or ""
        return Tree(str(self.mirrors[top].files)).read(path[len(top) + 1 :])
