"""Finds the repository that a folder belongs to. Git's files are read as untrusted text."""

import os
from pathlib import Path

from msgspec import Struct

from executor.checkpoints.tree import Tree
from executor.errors import GitError
from executor.paths import is_within


class Repository(Struct, frozen=True):
    work_tree: str
    own: str
    """The folder with this work tree's index and HEAD."""
    common: str
    """The folder with the objects, the references and the settings."""
    prefix: str = ""
    """The part of the work tree that is the workspace, with a slash after it. Empty for all of it."""


def repository_at(work_tree: str, prefix: str = "") -> Repository:
    pointer = _line(work_tree, ".git").removeprefix("gitdir: ")
    own = os.path.realpath(os.path.join(work_tree, pointer or ".git"))
    common = os.path.realpath(os.path.join(own, _line(own, "commondir")))
    if not os.path.isdir(f"{common}/objects") or not _line(own, "HEAD"):
        raise GitError("it is not a repository")
    # A `.git` could name any repository on the host, so one that belongs to another work tree does not count.
    if own != common:
        named = os.path.dirname(os.path.realpath(os.path.join(own, _line(own, "gitdir"))))
        if named != work_tree or not is_within(own, f"{common}/worktrees"):
            raise GitError("its repository does not list it; run `git worktree repair`")
    elif os.path.basename(own) == ".git" and own != f"{work_tree}/.git":
        raise GitError("it names the repository of another folder")
    return Repository(work_tree, own, common, prefix)


def enclosing_repository(root: str) -> Repository | None:
    for above in Path(root).parents:
        if os.path.lexists(above / ".git") and os.lstat(above / ".git").st_uid == os.stat(root).st_uid:
            return repository_at(str(above), f"{os.path.relpath(root, above)}/")
    return None


def _line(folder: str, name: str) -> str:
    return os.fsdecode(Tree(folder).start_of(name)[:4096].partition(b"\0")[0]).rstrip("\r\n")
