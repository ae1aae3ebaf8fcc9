"""Turns planned covers into a container's mounts, and notices when the host takes one away."""

import itertools
import os
import stat
from collections import defaultdict
from pathlib import Path

from executor.policy.files import FileRules, is_state
from executor.sandbox.types import WORKSPACE, Mount
from executor.workspace import git
from executor.workspace.covers import Covers, access_under
from executor.workspace.entry import child, parent, upwards, within
from executor.workspace.index import Index
from executor.workspace.tree import Tree

_Stamp = tuple[int, int] | None


def _stamp(path: str) -> _Stamp:
    """Tells one file from the next at a path. The time is there because inode numbers are reused."""
    try:
        info = os.lstat(path)
    except OSError:
        return None
    return info.st_ino, 0 if stat.S_ISDIR(info.st_mode) else info.st_ctime_ns


class Mounted:
    """The mounts of one container. The kernel drops a mount when the host removes or replaces its path."""

    def __init__(self, tree: Tree, index: Index, files: FileRules, covers: Covers, scratch: Path) -> None:
        self._tree, self._index, self._scratch = tree, index, scratch
        self._numbers = itertools.count()
        self.planned = covers
        self.covers = dict(covers)
        """What the container cannot have got past."""
        self.lost: set[str] = set()
        self._stamps = {
            path: _stamp(self._on_host(path)) for cover in (*covers, *index.opaque) for path in upwards(cover)
        }
        self._overlaid: dict[str, _Stamp] = {}
        self.mounts = [self._mount(path) for path in covers]
        self._add_git(files)

    def stale(self, planned: Covers) -> bool:
        if self.lost or (planned is not self.planned and planned != self.planned):
            return True
        return any(_stamp(path) != stamp for path, stamp in self._overlaid.items())

    def displace(self, path: str | None, by_terraform: bool) -> list[str]:
        """The host replaced this path, or for None perhaps any. Returns the protected paths uncovered."""
        if path is None:
            gone = [path for path, stamp in self._stamps.items() if _stamp(self._on_host(path)) != stamp]
        else:
            gone = [path] if path in self._stamps else []
        uncovered = []
        for folder in set(gone) - self.lost:
            self.lost.add(folder)
            uncovered += [shadowed for shadowed in self._index.opaque if within(shadowed, folder)]
            for cover, access in self.planned.items():
                if access == "write" or not within(cover, folder):
                    continue
                if by_terraform and is_state(cover):
                    self.covers.pop(cover, None)
                else:
                    uncovered.append(cover)
        return uncovered

    def _on_host(self, path: str) -> str:
        return child(self._tree.root, path) if path else self._tree.root

    def _mount(self, path: str) -> Mount:
        target, access = child(WORKSPACE, path) if path else WORKSPACE, self.planned[path]
        if access != "hidden":
            return Mount(target, self._on_host(path), access)
        entry = self._index.get(path)
        assert entry
        return self._placeholder(target, entry.mode, entry.size, entry.mtime)

    def _new_path(self) -> Path:
        self._scratch.mkdir(mode=0o700, exist_ok=True)
        return self._scratch / str(next(self._numbers))

    def _placeholder(self, target: str, mode: int, size: int = 0, mtime: int = 0) -> Mount:
        """An empty stand-in that nobody may read. It has a file's size and time, which git compares."""
        path = self._new_path()
        if stat.S_ISDIR(mode):
            path.mkdir(mode=0)
        else:
            with path.open("xb") as file:
                file.truncate(size)
            os.utime(path, ns=(mtime, mtime))
            path.chmod(mode & stat.S_IXUSR)
        return Mount(target, str(path), "read_only")

    def _add_git(self, files: FileRules) -> None:
        hidden: dict[str, set[str]] = defaultdict(set)
        for path, access in self.planned.items():
            if access == "hidden" and path:
                top = next((up for up in upwards(parent(path)) if self._index.get(child(up, ".git"))), "")
                hidden[top].add(path[len(top) :].lstrip("/"))
        for top, paths in hidden.items():
            folder = child(top, ".git")
            for path, data in git.overlays(self._tree, folder, folder, paths).items():
                if access_under(self.planned, path) == "read_only":
                    self._overlay(child(WORKSPACE, path), self._on_host(path), data)
        if files.access(".git") != "hidden":
            self._add_worktree(files, hidden[""])

    def _overlay(self, target: str, original: str, data: bytes) -> None:
        """Show the container other content for a read-only file, until the host changes that file."""
        self._overlaid[original] = _stamp(original)
        copy = self._new_path()
        copy.write_bytes(data)
        copy.chmod(0o444)
        # Git compares its index's time with each file's, to know which files it has to read.
        os.utime(copy, ns=(0, os.lstat(original).st_mtime_ns))
        self.mounts = [mount for mount in self.mounts if mount.target != target]
        self.mounts.append(Mount(target, str(copy), "read_only"))

    def _add_worktree(self, files: FileRules, hidden: set[str]) -> None:
        """A linked worktree's repository is outside the workspace, beyond undo, so it is read-only."""
        named = git.pointer(self._tree)
        own = git.worktree_folder(self._tree, named) if named else None
        if not named or not own or within(own, self._tree.root):
            return
        repository = parent(parent(own))
        seen_at = parent(parent(os.path.normpath(os.path.join(WORKSPACE, named))))
        if not seen_at or within(seen_at, WORKSPACE):
            return
        self.mounts.append(Mount(seen_at, repository, "read_only"))
        others = git.work_trees(repository)
        for entry in os.scandir(repository):
            # A bare repository may hold its work trees, with their own hidden files.
            holds_work = any(within(folder, entry.path) for folder in others)
            if not entry.is_symlink() and (holds_work or files.access(f".git/{entry.name}") == "hidden"):
                self.mounts.append(self._placeholder(child(seen_at, entry.name), entry.stat().st_mode))
        for path, data in git.overlays(Tree(repository), "", own[len(repository) + 1 :], hidden).items():
            self._overlay(child(seen_at, path), child(repository, path), data)
