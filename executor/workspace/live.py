"""The workspace during a run: its mounts, and what each call changed."""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import msgpack

from executor.errors import WorkspaceError
from executor.policy.files import is_state
from executor.sandbox.types import Mount
from executor.text import path_text
from executor.workspace import ballast, git
from executor.workspace.enforce import Origin
from executor.workspace.entry import ChangeKind, net, within
from executor.workspace.guard import Guard
from executor.workspace.inotify import Hints
from executor.workspace.ledger import USER, Ledger
from executor.workspace.lookout import Lookout
from executor.workspace.presence import Presence
from executor.workspace.prune import make_room, prune_daily
from executor.workspace.recovery import recover
from executor.workspace.report import CallChanges, worth_naming
from executor.workspace.rules import OwnState
from executor.workspace.store import Store, storage_errors, store_folder
from executor.workspace.tracker import Setup, Tracker
from executor.workspace.tree import Tree

if TYPE_CHECKING:
    from executor.policy import Policy

# Every value that is masked adds a search to every output.
_SETTINGS_FILES, _SETTINGS_BYTES = 50, 16_384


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
        self._state_dir, self._folder = state_dir, store_folder(state_dir, self.root)
        self._run_id, self._files, self._mask = run_id, policy.files, mask
        self._named = _named_paths(self.root, read_only, policy)
        self._cleanup = ExitStack()
        self._started = False
        self._guard = Guard()
        self._jobs_since: int | None = None

    def start(self, shadowed: Iterable[str] = ()) -> None:
        """Make the first checkpoint. The `shadowed` folders have mounts of their own, so are left out."""
        setup = Setup(os.fsencode(self.root), self._files.sections, self._named, list(shadowed))
        with storage_errors(self._folder), ExitStack() as cleanup:
            self._store = Store(self._folder)
            cleanup.callback(self._store.close)
            self.warnings += [blocked.reason for blocked in recover(self._store)]
            self._presence = Presence(self._store.run_folder(self._run_id))
            cleanup.callback(self._presence.close)
            self._hints = Hints(self._guard.displace)
            cleanup.callback(self._hints.close)
            cleanup.callback(ballast.drop, self._store.run_folder(self._run_id))
            self._store.open_run(self._run_id, msgpack.encode(setup))
            self._tracker = Tracker(self._store, self._run_id, setup, self._files, self._hints.watch)
            self._tracker.first_checkpoint()
            self.warnings += [
                f"{path_text(path)} cannot be checkpointed, so it is {access.replace('_', '-')}: "
                "it is too large or unreadable, or there is no room for it."
                for path, access in self._tracker.covers(None).items()
                if self._tracker.planner.is_unsaved(path)
            ]
            self._ledger = Ledger(self._tracker, self._hints, self._guard, self._presence, self._mask)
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

    def hidden_settings(self) -> list[str]:
        """The start of each hidden file. Its values may turn up by another way, such as git's history."""
        covers = self._guard.covers(trusted=False)
        paths = [path for path, access in covers.items() if access == "hidden" and not is_state(path)]
        return [
            self._tracker.tree.read(path, _SETTINGS_BYTES).decode(errors="replace")
            for path in paths[:_SETTINGS_FILES]
        ]

    def before_call(self, call: int, trusted: bool = False, own_state: OwnState = is_state) -> bool:
        """Take in the user's edits. True if the container needs new mounts before the call may run."""
        with storage_errors(self._folder):
            self._ledger.turn(self._gap(), self._origin(call, trusted, own_state))
        self._guard.in_terraform = trusted
        return self._guard.stale(self._tracker, own_state if trusted else None)

    def after_call(
        self, call: int, trusted: bool = False, jobs: bool = False, own_state: OwnState = is_state
    ) -> CallChanges:
        """Record what the call changed. `jobs` says that background jobs outlive it."""
        self._jobs_since = call if jobs else None
        with storage_errors(self._folder):
            self._ledger.turn(self._origin(call, trusted, own_state), self._gap())
        self._guard.in_terraform = False
        return self._ledger.report()

    def summary(self) -> list[tuple[ChangeKind, str]]:
        """The run's net changes so far."""
        changes = worth_naming(net(self._ledger.changes))
        return [(change.kind, path_text(change.path or ".")) for change in changes]

    def close(self) -> CallChanges:
        """Finish the record. Call it once the containers are gone."""
        if not self._started:
            return CallChanges()
        self._started = False
        with storage_errors(self._folder):
            with self._cleanup:
                self._ledger.turn(self._ledger.origin if self._jobs_since is None else self._gap(), USER)
                self._ledger.compare_all()
                self._store.release(self._run_id)
                make_room(self._store)
            prune_daily(self._state_dir)
        return self._ledger.report()

    def _gap(self) -> Origin:
        """Whose the changes between calls are."""
        if self._jobs_since is None:
            return USER
        return Origin(self._jobs_since, "unsure", self._guard.covers(trusted=False))

    def _origin(self, call: int, trusted: bool, own_state: OwnState) -> Origin:
        covers = self._guard.covers(trusted)
        return Origin(call, "terraform", covers, own_state) if trusted else Origin(call, "agent", covers)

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
