"""Puts a workspace back as it was, without losing anything that the user did."""

import errno
import os
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, structs

from executor.checkpoints.entry import Change, Entry, is_folder, net, same
from executor.checkpoints.history import RunChanges, is_chosen
from executor.checkpoints.quarantine import keep_aside
from executor.checkpoints.store import Author
from executor.checkpoints.targets import UndoTarget, redo_targets, undo_targets
from executor.checkpoints.tree import Tree
from executor.checkpoints.writer import DRAFT_PREFIX, Writer, Written
from executor.errors import WorkspaceError
from executor.paths import is_within, parent, repository_of, upwards
from executor.policy.files import is_state

_EDITED = "it was edited since; --force replaces it and keeps a copy"
_SHORT = "you edited it during the run, so it went back only to your version; --force goes further"
_REPOSITORY = "git has been used here since, so it is left whole; take the agent's commits back with git"
_STATE = "Terraform's state is never rewound"
_NOT_KEPT = "that version was too large to checkpoint"
_OBSTACLES = {
    errno.ENOTEMPTY: "it holds files that are staying",
    errno.EEXIST: "something else has its name",
    errno.ESTALE: "it is being edited, or a program has it open for writing",
    **dict.fromkeys((errno.ENOENT, errno.ENOTDIR, errno.ELOOP), "its folder is gone"),
}


class Effects(Struct):
    """What an undo or an `apply` did to the user's folder."""

    made: list[Change] = []
    left: dict[str, str] = {}
    """The paths that it did not change as asked, each with why."""
    set_aside: dict[str, Path] = {}
    """Where the user's own versions went."""
    failed: bool = False
    """A disk or the checkpoints were at fault."""

    def add(self, written: Written) -> None:
        self.made += written.done
        for path, error in written.failed.items():
            self.left[path] = _OBSTACLES.get(error.errno or 0, str(error.strerror).lower())
            self.failed |= error.errno not in _OBSTACLES


def undo(
    run: RunChanges, to: int = 0, force: bool = False, dry_run: bool = False, paths: Sequence[str] = ()
) -> Effects:
    """Restore the workspace to the end of call `to`, or for 0 to the start of the run."""
    with run.sole_use() as tree:
        return _Restorer(run, tree, undo_targets(run.steps, to, force), force).restore("undo", dry_run, paths)


def rewind(run: RunChanges, to: int, call: int, paths: Sequence[str]) -> Effects:
    """An undo within a live run. It counts as the work of `call`, and takes back held changes too."""
    with run.sole_use() as tree:
        later = [step for step in run.steps if step.call > to]
        targets = undo_targets([step for step in later if step.landed], to, force=False)
        effects = _Restorer(run, tree, targets, force=False).restore("agent", False, paths, call)
        held = net(change for step in later if step.author == "held" for change in step.changes)
        if back := [
            Change(each.path, each.after, _as_new(each.before), each.secret)
            for each in held
            if is_chosen(each.path, paths)
            or (each.before and any(is_within(path, each.path) for path in paths))
        ]:
            run.store.add_step(run.run_id, call, "held", back)
        run.steps, effects.made = run.store.steps(run.run_id), effects.made + back
        return effects


def _as_new(entry: Entry | None) -> Entry | None:
    """With its old time, a build tool would take it for the version that it has built."""
    return entry and structs.replace(entry, mtime=time.time_ns())


def redo(run: RunChanges, force: bool = False, dry_run: bool = False, paths: Sequence[str] = ()) -> Effects:
    """Take back the run's last undo."""
    with run.sole_use() as tree:
        if not any(step.author == "undo" for step in run.steps):
            raise WorkspaceError(f"Run {run.run_id} has not been undone, so there is nothing to redo.")
        return _Restorer(run, tree, redo_targets(run.steps), force).restore("redo", dry_run, paths)


class _Restorer:
    def __init__(self, run: RunChanges, tree: Tree, targets: dict[str, UndoTarget], force: bool) -> None:
        self._run, self._tree, self._targets, self._force = run, tree, targets, force
        self._effects = Effects()
        self._users: set[str] = set()

    def restore(self, author: Author, dry_run: bool, paths: Sequence[str], call: int = 0) -> Effects:
        run, effects = self._run, self._effects
        chosen = [
            path
            for path, target in sorted(self._targets.items())
            if is_chosen(repository_of(path) or path, paths)
            or (is_folder(target.wanted) and any(is_within(each, path) for each in paths))
        ]
        plan = self._spare_repositories(
            [change for path in chosen if (change := self._change(path, dry_run))]
        )
        needed = {folder for change in plan if change.after for folder in upwards(parent(change.path))}
        plan = [change for change in plan if is_folder(change.after) or change.path not in needed]
        if dry_run or not plan:
            effects.made = plan
            return effects
        for path, current in ((c.path, c.before) for c in plan if c.path in self._users):
            if current and not current.is_folder:
                effects.set_aside[path] = keep_aside(
                    run.store, run.run_id, "undo", path, current, run.store.chunks(current)
                )
        effects.add(Writer(self._tree, run.store, run.run_id).write(plan, call, author))
        self._link_again([change for change in plan if change.path not in effects.left])
        return effects

    def _change(self, path: str, dry_run: bool) -> Change | None:
        target, current, left = self._targets[path], self._tree.entry(path), self._effects.left
        if target.short:
            left[path] = _SHORT
        if same(current, target.wanted):
            return None
        ours = any(self._run.is_still(self._tree, path, current, version) for version in target.replaceable)
        if is_state(path):
            left[path] = _STATE
        elif target.wanted and target.wanted.content is None:
            left[path] = _NOT_KEPT
        elif not ours and not self._force:
            left[path] = _EDITED
        else:
            if not ours:
                self._users.add(path)
            if not dry_run:
                self._run.keep(self._tree, path, current)
            return Change(path, current, _as_new(target.wanted))
        return None

    def _spare_repositories(self, plan: list[Change]) -> list[Change]:
        """Git's files depend on each other: a user's commit needs the objects of the agent's before it."""
        left = self._effects.left
        for repository in {
            each for path in [*left, *(c.path for c in plan)] if (each := repository_of(path))
        }:
            conflicts = [path for path in (*left, *self._users) if is_within(path, repository)]
            if conflicts or self._used_since(repository):
                plan = [change for change in plan if not is_within(change.path, repository)]
                for path in conflicts:
                    left.pop(path, None)
                left[repository] = _REPOSITORY
        return plan

    def _used_since(self, repository: str) -> bool:
        own = [
            s.time
            for s in self._run.steps
            if s.landed and any(is_within(c.path, repository) for c in s.changes)
        ]
        return not own or any(
            info.st_ctime_ns > own[-1 if "/objects/" in path else 0]
            for path, info in self._tree.walk(repository)
            if path not in self._targets and not stat.S_ISDIR(info.st_mode)
        )

    def _link_again(self, changes: list[Change]) -> None:
        """Files that had one inode get one again. A copy will do where the system refuses a link."""
        shared = {c.path: c.after for c in changes if c.after and c.after.is_file and c.after.links > 1}
        names = {
            info.st_ino: path for path, info in (self._tree.walk() if shared else ()) if path not in shared
        }
        for path, wanted in shared.items():
            twin = names.setdefault(wanted.inode, path)
            if not same(found := self._tree.entry(twin), wanted):
                names[wanted.inode] = path
            elif found and (info := self._tree.status(path)) and info.st_ino != found.inode:
                with suppress(OSError), self._tree.locate(twin) as old, self._tree.locate(path, True) as new:
                    os.link(old[1], DRAFT_PREFIX, src_dir_fd=old[0], dst_dir_fd=new[0], follow_symlinks=False)
                    os.rename(DRAFT_PREFIX, new[1], src_dir_fd=new[0], dst_dir_fd=new[0])
