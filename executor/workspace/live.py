"""The workspace during a run: its mounts, and what each call changed."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import msgpack

from executor.errors import WorkspaceError
from executor.policy.files import is_state
from executor.sandbox.types import Mount
from executor.text import path_text
from executor.workspace import exposure, git
from executor.workspace.enforce import Origin, settle, split
from executor.workspace.entry import Change, ChangeKind, net, within
from executor.workspace.guard import Guard
from executor.workspace.inotify import Hints
from executor.workspace.lookout import Lookout
from executor.workspace.presence import Presence
from executor.workspace.prune import prune_if_due
from executor.workspace.recovery import recover, release
from executor.workspace.report import CallChanges, file_events, worth_naming
from executor.workspace.rules import OwnState
from executor.workspace.store import Store, storage_errors, store_folder
from executor.workspace.tracker import Setup, Tracker
from executor.workspace.tree import Tree

if TYPE_CHECKING:
    from executor.policy import Policy

# File times come from a clock that lags by up to a tick.
_CLOCK_SLACK_NS = 10_000_000


class Workspace:
    """`trusted` selects Terraform's container, where the state that `own_state` accepts is writable."""

    def __init__(
        self,
        root: str | Path,
        state_dir: Path,
        run_id: str,
        policy: "Policy",
        read_only: Iterable[str | Path] = (),
        mask: Callable[[str], str] = str,
    ) -> None:
        self.root = os.path.realpath(root)
        state_dir = state_dir.resolve()
        if not os.path.isdir(self.root):
            raise WorkspaceError(f"The workspace {root} is not a folder. Name one with --workspace.")
        if self.root == "/" or within(str(state_dir), self.root):
            raise WorkspaceError(
                f"The workspace {self.root} holds the state folder {state_dir}, with the transcripts and "
                "keys. Work in a project's own folder, or set EXECUTOR_STATE_DIR to a folder outside it."
            )
        self.warnings: list[str] = []
        self._folder = store_folder(state_dir, self.root)
        self._run_id, self._files, self._mask = run_id, policy.files, mask
        self._named = _named_paths(self.root, read_only, policy)
        self._cleanup = ExitStack()
        self._started = False
        self._guard = Guard()
        self._jobs_since: int | None = None
        self._call = self._call_started = 0
        self._windows: list[tuple[int, int, Origin]] = []
        self._unreported = CallChanges()
        self._changes: list[Change] = []

    def start(self, shadowed: Iterable[str] = ()) -> None:
        """Make the first checkpoint. The `shadowed` folders have mounts of their own, so are left out."""
        setup = Setup(os.fsencode(self.root), self._files.sections, self._named, list(shadowed))
        with storage_errors(self._folder), ExitStack() as cleanup:
            self._store = Store(self._folder)
            cleanup.callback(self._store.close)
            self.warnings += [
                f"A killed run broke a file rule. {each.reason}" for each in recover(self._store)
            ]
            self._presence = Presence(self._store.run_folder(self._run_id))
            cleanup.callback(self._presence.close)
            self._hints = Hints(self._guard.displace)
            cleanup.callback(self._hints.close)
            self._store.open_run(self._run_id, msgpack.encode(setup))
            self._tracker = Tracker(self._store, self._run_id, setup, self._files, self._hints.watch)
            self._tracker.first_checkpoint()
            self.warnings += [
                f"{path_text(path)} cannot be checkpointed, so it is {access.replace('_', '-')}: "
                "it is too large or unreadable, or there is no room for it."
                for path, access in self._tracker.covers(None).items()
                if self._tracker.planner.is_unsaved(path)
            ]
            cleanup.callback(Lookout(self._hints, self._on_round).close)
            self._cleanup, self._started = cleanup.pop_all(), True

    def watch(self, on_exposed: Callable[[str], None]) -> None:
        """Hear, on another thread, of each protected path that loses its mount."""
        self._guard.listener = on_exposed

    def mounts(self, trusted: bool = False, own_state: OwnState = is_state) -> list[Mount]:
        """The mounts for a new container, which are from now on taken to be in force."""
        with storage_errors(self._folder):
            run_folder = self._store.run_folder(self._run_id)
            return self._guard.mount(self._tracker, own_state if trusted else None, run_folder)

    def before_call(self, call: int, trusted: bool = False, own_state: OwnState = is_state) -> bool:
        """Take in the user's edits. True if the container needs new mounts before the call may run."""
        with storage_errors(self._folder):
            self._end_gap()
            self._guard.in_terraform = trusted
            self._call, self._call_started = call, time.time_ns()
            self._presence.announce(call, "terraform" if trusted else "agent")
        return self._guard.stale(self._tracker, own_state if trusted else None)

    def after_call(
        self, call: int, trusted: bool = False, jobs: bool = False, own_state: OwnState = is_state
    ) -> CallChanges:
        """Record what the call changed. `jobs` says that background jobs outlive it."""
        covers = self._guard.covers(trusted)
        origin = Origin(call, "terraform", covers, own_state) if trusted else Origin(call, "agent", covers)
        with storage_errors(self._folder):
            self._settle(self._look(), origin)
            self._presence.announce(call, "unsure" if jobs else "user")
        self._windows.append((self._call_started - _CLOCK_SLACK_NS, time.time_ns(), origin))
        self._guard.in_terraform, self._jobs_since = False, call if jobs else None
        return self._report()

    def summary(self) -> list[tuple[ChangeKind, str]]:
        """The run's net changes so far."""
        return [(change.kind, path_text(change.path or ".")) for change in worth_naming(net(self._changes))]

    def close(self) -> CallChanges:
        """Compare the whole workspace, for what no event told of. Call it once the containers are gone."""
        if not self._started:
            return CallChanges()
        self._started = False
        with storage_errors(self._folder), self._cleanup:
            self._end_gap()
            if self._windows and self._hints.working:
                self._compare_all()
            self._presence.announce(0, "user")
            release(self._store, self._run_id)
            prune_if_due(self._store)
        return self._report()

    def _look(self) -> list[Change]:
        hints = self._hints.take()
        return self._tracker.look(hints) if hints is None or hints else []

    def _end_gap(self) -> None:
        changes = self._look()
        if self._jobs_since is not None:
            self._settle(changes, Origin(self._jobs_since, "unsure", self._guard.covers(trusted=False)))
            self._jobs_since = None
        else:
            self._guard.take_uncovered()
            self._tracker.record(changes, self._call, "user")

    def _settle(self, changes: list[Change], origin: Origin) -> None:
        index, report = self._tracker.index, self._unreported
        uncovered = self._guard.take_uncovered()
        if not changes and not uncovered:
            self._tracker.record([], origin.call, origin.author)
            return
        exposed = exposure.readable(index, uncovered)
        copies = exposure.possible_copies(index, exposed, split(changes, origin.covers)[1])
        settled = settle(self._tracker, changes, origin, hide=copies)
        leaked = [each.path for each in exposed] + settled.secrets
        report.exposed += map(path_text, leaked)
        report.blocked += settled.blocked + exposure.notices(origin.call, uncovered, copies)
        report.files += file_events(
            self._store, settled.changes, origin.call, self._mask, with_diffs=not leaked
        )
        self._changes += settled.changes

    def _compare_all(self) -> None:
        """A change that no event told of belongs to the call that ran at its time, if any did."""
        by_window: dict[int, list[Change]] = defaultdict(list)
        for change in self._tracker.look(None):
            at = self._tracker.index.changed_at(change)
            by_window[
                next((n for n, (start, end, _) in enumerate(self._windows) if start <= at <= end), -1)
            ].append(change)
        self._tracker.record(by_window.pop(-1, []), self._call, "user")
        for number, changes in sorted(by_window.items()):
            self._settle(changes, self._windows[number][2])

    def _report(self) -> CallChanges:
        report, self._unreported = self._unreported, CallChanges()
        return report

    def _on_round(self) -> None:
        self._presence.beat()
        self._guard.tell()


def _named_paths(root: str, host_paths: Iterable[str | Path], policy: "Policy") -> list[bytes]:
    """Where files named on the host lie in the workspace: as named, and with their links resolved."""
    paths = set()
    for path in map(Path, map(os.path.abspath, host_paths)):
        paths.add(os.path.realpath(path))
        # The workspace may itself have been named through a link.
        paths.update(f"{root}/{path.relative_to(up)}" for up in path.parents if os.path.realpath(up) == root)
    if (repository := git.pointer(Tree(root))) and policy.files.access(".git/config") != "write":
        paths.add(os.path.realpath(os.path.join(root, repository)))
    return sorted(os.fsencode(path[len(root) + 1 :]) for path in paths if path.startswith(root + "/"))
