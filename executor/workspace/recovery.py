"""Finishes the record of a run whose controller was killed."""

import os
from contextlib import closing, suppress

from msgspec import msgpack, structs

from executor.policy.files import FileRules, is_state
from executor.transcript.events import Blocked
from executor.workspace.enforce import Origin, settle, split
from executor.workspace.entry import Change, upwards
from executor.workspace.presence import Presence
from executor.workspace.store import Store
from executor.workspace.tracker import Setup, Tracker

# A container outlives its controller's last heartbeat by about this long. Later changes are the user's.
_LINGER_NS = 500_000_000
# A write that breaks a rule is suspect for longer: it is only moved, and if left the host may run it.
_SUSPECT_NS = 10_000_000_000


def recover(store: Store) -> list[Blocked]:
    """Settle each killed run of this workspace. Returns the writes that were taken back."""
    blocked: list[Blocked] = []
    for run_id in store.unsettled_runs():
        with suppress(BlockingIOError), closing(Presence(store.run_folder(run_id))) as presence:
            if run_id in store.unsettled_runs():
                blocked += _settle_last_call(store, run_id, presence)
                store.release(run_id)
    return blocked


def _settle_last_call(store: Store, run_id: str, presence: Presence) -> list[Blocked]:
    call, author, last_beat = presence.last_words()
    if author == "user":
        return []
    setup = msgpack.decode(store.setup(run_id) or b"", type=Setup)
    tracker = Tracker(store, run_id, setup, FileRules(setup.files))
    if not os.path.isdir(tracker.tree.root):
        return []
    tracker.replay()
    own_state = is_state if author == "terraform" else None
    origin = Origin(call, author, tracker.covers(own_state), own_state)
    _, changes = split(tracker.look(None), origin.covers)
    in_time = _made_in_time(tracker, changes, origin, last_beat)
    late = [
        change for change in changes if change.path not in in_time and not _suspect(tracker, change, origin)
    ]
    blocked = settle(tracker, [change for change in changes if change.path in in_time], origin).blocked
    tracker.record(late, call, "unsure")
    return [
        structs.replace(each, reason=f"Run {run_id} was killed mid-call. {each.reason}") for each in blocked
    ]


def _suspect(tracker: Tracker, change: Change, origin: Origin) -> bool:
    return any(tracker.rules.forbids(change.path, entry, origin.own_state) for entry in change.entries)


def _made_in_time(tracker: Tracker, changes: list[Change], origin: Origin, last_beat: int) -> set[str]:
    """The paths that changed while the container may have lived."""
    in_time: set[str] = set()
    moved_in_later: set[str] = set()
    for change in changes:
        deadline = last_beat + (_SUSPECT_NS if _suspect(tracker, change, origin) else _LINGER_NS)
        new = change.after
        if new is None:  # A deletion has no time of its own, and to restore a file loses nothing.
            in_time.add(change.path)
        elif new.changed_at <= deadline and moved_in_later.isdisjoint(upwards(change.path)):
            in_time.update(upwards(change.path))
        elif new.is_folder and new.changed_at > new.mtime and not change.before:
            # Moving a folder sets its own change time, and not that of the files in it.
            moved_in_later.add(change.path)
    return in_time
