"""The policy's file rules, extended to every other name that a protected file has in this workspace."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache

from executor.policy.decision import Decision
from executor.policy.files import Access, FileRules, is_state
from executor.sandbox.types import WORKSPACE
from executor.workspace.entry import Entry, child, is_dot_git, parent, upwards, within
from executor.workspace.index import Index

_STRICTNESS: dict[Access, int] = {"write": 0, "read_only": 1, "hidden": 2}
_MAX_LINK_HOPS = 40  # The kernel's own limit.

# For Terraform's container: which state files are those of the configuration in hand. The shell has None.
OwnState = Callable[[str], bool]


def stricter(*accesses: Access) -> Access:
    return max(accesses, key=_STRICTNESS.__getitem__)


class Rules:
    def __init__(self, root: str, files: FileRules, named: Iterable[str]) -> None:
        """`named` are read-only whatever the policy says."""
        self._root, self.files = root, files
        self.by_name = cache(files.access)
        self.pinned: dict[str, Access] = dict.fromkeys(named, "read_only")
        """Protected for the whole run, for a reason that the policy does not know."""
        self.extra = dict(self.pinned)
        """What is protected beyond the policy's patterns. Each path covers what is in it."""
        self._aliases: dict[str, list[str]] = {}

    def worth_keeping(self, path: str) -> bool:
        """Whether a container could change this file. No other content is stored."""
        access = self.by_name(path)
        return access == "write" or (access == "hidden" and is_state(path))

    def access(self, path: str) -> Access:
        access = self.by_name(path)
        for folder in upwards(path) if self.extra or self._aliases else ():
            if folder in self.extra:
                access = stricter(access, self.extra[folder])
            for link in self._aliases.get(folder, ()):
                access = stricter(access, self._singled_out(child(link, path[len(folder) :].lstrip("/"))))
        return access

    def _singled_out(self, path: str) -> Access:
        """Like `by_name`, but a path that `write` merely leaves out passes no protection on to others."""
        access = self.by_name(path)
        if access == "read_only" and self.files.decide(path, "write").rule is None:
            return "write"
        return access

    def _leads_to_protected(self, path: str) -> bool:
        return self.files.leads_to_protected(path) or any(within(parent(extra), path) for extra in self.extra)

    def forbids(self, path: str, entry: Entry, own_state: OwnState | None) -> bool:
        """Whether a container may not leave this entry at this path."""
        if own_state and is_state(path) and own_state(path):
            return False
        if entry.is_folder:
            if entry.content is None:
                return True
            if self.by_name(path) == "read_only" and self.files.writable_below(path):
                return not self.extra.keys().isdisjoint(upwards(path))
        elif is_git_pointer(path, entry) or (entry.is_link and self._leads_to_protected(path)):
            return True
        return self.access(path) != "write"

    def explain(self, path: str, entry: Entry) -> Decision:
        """Why `forbids` said so."""
        if (decision := self.files.decide(path, "write")).verdict == "deny":
            return decision
        if entry.is_folder and entry.content is None:
            reason = "is a folder that cannot be checked: it is nested too deeply or cannot be listed"
        else:
            reason = "is protected, or is another way to reach a protected path"
        return Decision("deny", f"write {path}", f"{path} {reason}.")

    def follow_links(self, index: Index) -> None:
        """Work out `extra` afresh."""
        self.extra, self._aliases = dict(self.pinned), {}
        unusual = {path: entry for path in sorted(index.unusual) if (entry := index.get(path))}
        for path, access in self.pinned.items():
            hops, target = self._resolve(index, path)
            self._protect([*hops, target or ""], access)
        for path, entry in unusual.items():
            if entry.is_link:
                self._follow(index, path)
        names: dict[int, list[str]] = defaultdict(list)
        for path, entry in unusual.items():
            if entry.is_file:
                names[entry.inode].append(path)
        for paths in names.values():
            if len(paths) > 1:
                self._protect(paths, stricter(*map(self.access, paths)))

    def _protect(self, paths: Iterable[str], access: Access) -> None:
        for path in paths:
            if path and stricter(access, self.access(path)) != self.access(path):
                self.extra[path] = access

    def _follow(self, index: Index, link: str) -> None:
        access = stricter(
            self._singled_out(link), *(self.pinned.get(path, "write") for path in upwards(link))
        )
        if is_dot_git(link):
            access = stricter(access, "read_only")
        if access == "write" and not self.files.leads_to_protected(link):
            return
        hops, target = self._resolve(index, link)
        self._protect(hops, "read_only")
        if target is None:
            return
        self._protect([target], access)
        if access != "hidden" and not within(link, target):
            self._aliases.setdefault(target, []).append(link)
            for path, _ in index.below(target):
                if (aliased := self.access(path)) != stricter(self.by_name(path), self.access(parent(path))):
                    self.extra[path] = aliased

    def _resolve(self, index: Index, path: str) -> tuple[list[str], str | None]:
        """The links that a path goes through, and where it ends if that is in the workspace."""
        hops: list[str] = []
        here, ahead = self._root, path.split("/")
        while ahead and len(hops) <= _MAX_LINK_HOPS:
            here = os.path.normpath(os.path.join(here, ahead.pop(0)))
            inside = self._relative(here)
            if inside and (entry := index.get(inside)) and entry.is_link:
                hops.append(inside)
                target = os.fsdecode(entry.content or b"")
                here = "/" if target.startswith("/") else os.path.dirname(here)
                ahead[:0] = target.split("/")
        return hops, None if ahead else self._relative(here)

    def _relative(self, absolute: str) -> str | None:
        """A link may name the workspace as the host sees it, or as the container does."""
        for root in (self._root, WORKSPACE):
            if within(absolute, root):
                return absolute[len(root) + 1 :]
        return None


def is_git_pointer(path: str, entry: Entry) -> bool:
    """A `.git` that is no folder tells git where its hooks and configuration are."""
    return not entry.is_folder and is_dot_git(path)
