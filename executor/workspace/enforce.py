"""Takes back the writes that no mount could stop, because their path did not exist or was a link."""

from collections.abc import Iterable

from msgspec import Struct

from executor.policy.files import is_state
from executor.text import path_text
from executor.transcript.events import Blocked
from executor.workspace.covers import Covers, access_under
from executor.workspace.entry import Change, is_folder, net, parent, upwards
from executor.workspace.quarantine import free_place
from executor.workspace.rules import OwnState
from executor.workspace.store import Author
from executor.workspace.tracker import Tracker


class Origin(Struct, frozen=True):
    """A container that was running while changes were made."""

    call: int
    author: Author
    covers: Covers
    own_state: OwnState | None = None


class Settled(Struct):
    changes: list[Change] = []
    """Those that stand."""
    blocked: list[Blocked] = []
    secrets: list[str] = []
    """Hidden files that came into being with no mount over them."""


def settle(tracker: Tracker, changes: list[Change], origin: Origin, hide: Iterable[str] = ()) -> Settled:
    """Record what changed while a container ran, after taking back what it was not allowed.

    The paths in `hide` stay where they are, and are hidden from now on.
    """
    users, agents = split(changes, origin.covers)
    forbids = tracker.rules.forbids
    broken = [c for c in agents if any(forbids(c.path, entry, origin.own_state) for entry in c.entries)]
    settled = Settled(secrets=_in_the_open(tracker, changes, origin))
    if broken:
        reverter = _Reverter(tracker, agents, origin.call)
        settled.blocked = [blocked for change in broken if (blocked := reverter.revert(change))]
        agents = net([*agents, *tracker.look(reverter.touched)])
    tracker.planner.own.update(change.path for change in agents if change.after and change.after.is_special)
    tracker.hide(hide)
    settled.changes = tracker.record(agents, origin.call, origin.author)
    tracker.record(users, origin.call, "user")
    # A new name for a hidden file is known for one only now that the rules have caught up.
    settled.secrets += _in_the_open(tracker, settled.changes, origin)
    return settled


def _in_the_open(tracker: Tracker, changes: list[Change], origin: Origin) -> list[str]:
    """The hidden files among these that the container could read."""
    return [
        change.path
        for change in changes
        if change.after
        and change.after.is_file
        and change.after.size
        and tracker.rules.access(change.path) == "hidden"
        and access_under(origin.covers, change.path) != "hidden"
        and not is_state(change.path)
    ]


def split(changes: list[Change], covers: Covers) -> tuple[list[Change], list[Change]]:
    """The changes that the container cannot have made, which are the user's, and the rest."""
    covered = {change.path for change in changes if access_under(covers, change.path) != "write"}
    # Nor can it have renamed a mount point, as an editor does to make a backup.
    gone = covered & covers.keys()
    moved = {(c.before.inode, c.before.mtime) for c in changes if c.before and gone & set(upwards(c.path))}
    users: list[Change] = []
    agents: list[Change] = []
    for change in changes:
        renamed = change.after is not None and (change.after.inode, change.after.mtime) in moved
        (users if renamed or change.path in covered else agents).append(change)
    return users, agents


class _Reverter:
    def __init__(self, tracker: Tracker, changes: list[Change], call: int) -> None:
        self._tracker, self._call = tracker, call
        self._changes = {change.path: change for change in changes}
        self._moved: set[str] = set()
        self.touched: set[str] = set()

    def revert(self, change: Change) -> Blocked | None:
        """Returns the report, unless the path went with a folder that was moved out."""
        path, before, after = change.path, change.before, change.after
        reported = not self._moved.isdisjoint(upwards(path))
        done = []
        try:
            if after and not (after.is_folder and is_folder(before) and after.content is not None):
                done += self._move_out(path)
            if before and before.content is not None:
                for folder in reversed(list(upwards(parent(path)))):
                    done += self._restore_folder(folder)
                self._tracker.tree.put(path, before, self._tracker.store.chunks(before))
                done.append("The earlier version is back.")
        except OSError as error:
            done.append(f"It could not be taken back ({error.strerror}), so check it by hand.")
            reported = False
        self.touched.add(path)
        if reported:
            return None
        decision = self._tracker.rules.explain(path, change.entries[-1])
        reason = path_text(" ".join([decision.reason, *done]))
        return Blocked(
            call=self._call, kind="file", subject=path_text(path or "."), reason=reason, rule=decision.rule
        )

    def _move_out(self, path: str) -> list[str]:
        if not self._moved.isdisjoint(upwards(path)):
            return []
        place = free_place(self._tracker.store, self._tracker.run_id, str(self._call), path)
        try:
            self._tracker.tree.move_out(path, place)
        except FileNotFoundError:
            return []
        self._moved.add(path)
        return [f"What was written there is now in {place} on the host."]

    def _restore_folder(self, path: str) -> list[str]:
        change = self._changes.get(path)
        if not change or not change.before or not change.before.is_folder or is_folder(change.after):
            return []
        done = self._move_out(path) if change.after else []
        self._tracker.tree.put(path, change.before, ())
        self.touched.add(path)
        del self._changes[path]
        return done
