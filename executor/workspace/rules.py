"""The policy's file rules, extended to every other name that a protected file has in this workspace."""

import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from unicodedata import normalize

from executor.paths import WORKSPACE, child, is_dot_git, is_within, parent, upwards
from executor.policy.decision import Decision
from executor.policy.files import Access, FileRules
from executor.workspace.index import Index

_STRICTNESS: dict[Access, int] = {"write": 0, "read_only": 1, "hidden": 2}
_MAX_LINK_HOPS = 40  # The kernel's own limit.

# Characters that HFS+ passes over in a name.
_IGNORABLE = dict.fromkeys([*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070), 0xFEFF])
_STEERS_GIT = re.compile(r"(?:^|/)\.git/(?:.*/)?(?:commondir|[\w-]*alternates)$", re.IGNORECASE)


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
        return self.files.leads_to_protected(path) or any(
            is_within(parent(extra), path) for extra in self.extra
        )

    def may_fill(self, folder: str) -> bool:
        """Whether a folder that is not writable itself leads to paths that are."""
        leads = self.by_name(folder) == "read_only" and self.files.writable_below(folder)
        return leads and self.extra.keys().isdisjoint(upwards(folder))

    def refusal(self, path: str, mode: int, is_new: bool = True) -> Decision | None:
        """Why a container may neither make nor change such a thing at this path."""
        forbidden = self.access(path) != "write" and not (
            is_new and stat.S_ISDIR(mode) and self.may_fill(path)
        )
        name = path if forbidden else _as_any_disk_reads(path)
        forbidden |= name != path and self._singled_out(name) != "write"
        forbidden |= stat.S_ISLNK(mode) and self._leads_to_protected(name)
        # These tell git where to find hooks, settings and history.
        forbidden |= (is_dot_git(name) and not stat.S_ISDIR(mode)) or bool(_STEERS_GIT.search(name))
        if not forbidden:
            return None
        if (decision := self.files.decide(name, "write")).verdict == "deny":
            return decision
        return Decision(
            "deny", f"write {path}", f"{path} is protected, or is another way to reach a protected path."
        )

    def follow_links(self, index: Index) -> None:
        """Work out `extra` afresh."""
        self.extra, self._aliases = dict(self.pinned), {}
        unusual = {path: entry for path in sorted(index.unusual) if (entry := index.get(path))}
        for path, access in self.pinned.items():
            hops, target = self.resolve(index, path)
            self._protect([*hops, target or ""], access)
        for path, entry in unusual.items():
            if entry.is_link:
                self._follow(index, path)
            elif not index.owner_may_read(entry):
                self._protect([path], "hidden")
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
        if access == "write" and not self.files.leads_to_protected(link):
            return
        hops, target = self.resolve(index, link)
        self._protect(hops, "read_only")
        if target is None:
            return
        self._protect([target], access)
        if access != "hidden" and not is_within(link, target):
            self._aliases.setdefault(target, []).append(link)
            for path, _ in index.below(target):
                if (aliased := self.access(path)) != stricter(self.by_name(path), self.access(parent(path))):
                    self.extra[path] = aliased

    def resolve(self, index: Index, path: str) -> tuple[list[str], str | None]:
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
            if is_within(absolute, root):
                return absolute[len(root) + 1 :]
        return None


def _as_any_disk_reads(path: str) -> str:
    """The rules ignore case already. Some file systems also expand ligatures, or drop dots and spaces."""
    if not path.isascii():
        path = normalize("NFKC", path).translate(_IGNORABLE).replace("ß", "ss")
    return re.sub(r"(?<=[^./ ])[. ]+(?=/|\Z)", "", path)
