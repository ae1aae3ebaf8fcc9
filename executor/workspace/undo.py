"""Puts a workspace back as it was, without losing anything that the user did."""

import errno
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from executor.errors import WorkspaceError
from executor.locks import exclusive
from executor.policy.files import is_state
from executor.workspace.entry import Change, Entry, child, is_dot_git, parent, same, upwards, within
from executor.workspace.goals import Goal, interrupted, redo_goals, undo_goals
from executor.workspace.history import History
from executor.workspace.index import Index
from executor.workspace.presence import Presence
from executor.workspace.quarantine import free_place
from executor.workspace.store import Author
from executor.workspace.tree import STAGING, Tree

_EDITED = "it was edited since; --force replaces it and keeps a copy"
_UNSURE = "you or a process of the run changed it between calls; --force takes that back and keeps a copy"
_SHORT = "you edited it during the run, so it went back only to your version; --force goes further"
_REPOSITORY = "git has been used here since, so it is left whole; take the agent's commits back with git"
_STATE = "Terraform's state is never rewound"
_NOT_KEPT = "that version was too large to checkpoint"
_FAILURES = {
    errno.ENOTEMPTY: "it holds files that are staying",
    **dict.fromkeys((errno.ENOENT, errno.ENOTDIR, errno.ELOOP), "its folder is gone"),
}


class Undone(Struct):
    restored: list[Change] = []
    left: dict[str, str] = {}
    """The paths that are not as they were, each with why."""
    set_aside: dict[str, Path] = {}
    """Where the versions went that were not the agent's, or were too large to checkpoint."""


def undo(history: History, to: int = 0, force: bool = False, dry_run: bool = False) -> Undone:
    """Restore the workspace to the end of call `to`, or for 0 to the start of the run."""
    with _sole_use(history):
        return _Restorer(history, undo_goals(history.steps, to, force), force).run("undo", dry_run)


def redo(history: History, force: bool = False, dry_run: bool = False) -> Undone:
    """Take back the run's last undo."""
    with _sole_use(history):
        if not any(step.author == "undo" for step in history.steps):
            raise WorkspaceError(f"Run {history.run_id} has not been undone, so there is nothing to redo.")
        return _Restorer(history, redo_goals(history.steps), force).run("redo", dry_run)


@contextmanager
def _sole_use(history: History) -> Iterator[None]:
    store, run_id = history.store, history.run_id
    if not os.path.isdir(history.root) or os.path.realpath(history.root) != history.root:
        raise WorkspaceError(f"The workspace {history.root} is no longer there. Put it back and try again.")
    with exclusive(store.folder / "undo.lock"):
        try:
            presence = Presence(store.run_folder(run_id))
        except BlockingIOError:
            raise WorkspaceError(f"Run {run_id} is still going. Stop it, then try again.") from None
        with closing(presence):
            history.steps = store.steps(run_id)
            yield


class _Restorer:
    def __init__(self, history: History, goals: dict[str, Goal], force: bool) -> None:
        self._history, self._store, self._goals, self._force = history, history.store, goals, force
        self._tree = Tree(history.root)
        self._reader = Index(self._tree, self._store, keep=lambda path: True)
        self._undone = Undone()
        self._users: set[str] = set()
        self._relinked: dict[int, str] = {}

    def run(self, author: Author, dry_run: bool) -> Undone:
        plan = self._spare_repositories([c for path in sorted(self._goals) if (c := self._change(path))])
        unfinished = interrupted(self._history.steps)
        if dry_run or not (plan or unfinished):
            self._undone.restored = plan
            return self._undone
        # Written first, with the content it replaces: a killed undo can be run again, or taken back.
        step = self._store.add_step(self._history.run_id, 0, author, plan)
        self._store.commit()
        for folder in {parent(change.path) for each in unfinished for change in each.changes}:
            with suppress(OSError):
                self._tree.remove(child(folder, STAGING))
        for change in [*(c for c in reversed(plan) if not c.after), *(c for c in plan if c.after)]:
            try:
                self._apply(change)
            except OSError as error:
                self._undone.left[change.path] = _FAILURES.get(error.errno or 0, str(error.strerror).lower())
        self._store.finish_step(step)
        self._undone.restored.sort(key=lambda change: change.path)
        return self._undone

    def _change(self, path: str) -> Change | None:
        goal, current, left = self._goals[path], self._reader.peek(path), self._undone.left
        if goal.short:
            left[path] = _SHORT
        if same(current, goal.wanted):
            return None
        ours = any(same(current, version) for version in goal.replaceable)
        if is_state(path):
            left[path] = _STATE
        elif goal.wanted and goal.wanted.content is None:
            left[path] = _NOT_KEPT
        elif not ours and not self._force:
            left[path] = _UNSURE if goal.unsure else _EDITED
        else:
            if not ours:
                self._users.add(path)
            return Change(path, current, goal.wanted)
        return None

    def _spare_repositories(self, plan: list[Change]) -> list[Change]:
        """Git's files depend on each other: a user's commit needs the objects of the agent's before it."""
        repositories: dict[str, list[str]] = defaultdict(list)
        for path in self._goals:
            if repository := next(filter(is_dot_git, upwards(path)), None):
                repositories[repository].append(path)
        for repository, paths in repositories.items():
            conflicts = [path for path in paths if path in self._undone.left or path in self._users]
            planned = any(within(change.path, repository) for change in plan)
            if conflicts or (planned and self._used_since(repository)):
                plan = [change for change in plan if not within(change.path, repository)]
                self._undone.left = {
                    path: why for path, why in self._undone.left.items() if path not in conflicts
                }
                self._undone.left[repository] = _REPOSITORY
        return plan

    def _used_since(self, repository: str) -> bool:
        steps = [s for s in self._history.steps if any(within(c.path, repository) for c in s.changes)]
        own = [step for step in steps if step.by_agent]
        if not own or any(step.author in ("user", "unsure") and step.id > own[0].id for step in steps):
            return True
        return any(
            path not in self._goals and not entry.is_folder and entry.changed_at > own[-1].time
            for path, entry in self._listing.below(repository)
        )

    @cached_property
    def _listing(self) -> Index:
        index = Index(self._tree, self._store, keep=lambda path: False)
        index.refresh()
        return index

    @cached_property
    def _by_inode(self) -> dict[int, str]:
        return {entry.inode: path for path, entry in self._listing.below("") if path not in self._goals}

    def _apply(self, change: Change) -> None:
        path, current, wanted = change.path, change.before, change.after
        if not self._reader.still_is(path, current):
            self._undone.left[path] = _EDITED
            return
        if current and not current.is_folder and (path in self._users or current.content is None):
            place = free_place(self._store, self._history.run_id, "undo", path)
            self._tree.move_out(path, place)
            self._undone.set_aside[path] = place
        elif wanted is None:
            self._tree.remove(path)
        if wanted:
            self._put(path, wanted)
        self._undone.restored.append(change)

    def _put(self, path: str, wanted: Entry) -> None:
        if wanted.is_file and wanted.links > 1:
            twin = self._relinked.get(wanted.inode) or self._by_inode.get(wanted.inode)
            self._relinked[wanted.inode] = path
            if twin and same(self._reader.peek(twin), wanted):
                with suppress(OSError):  # A copy will do where the system refuses a link.
                    self._tree.link(path, twin)
                    return
        self._tree.put(path, wanted, self._store.chunks(wanted))
