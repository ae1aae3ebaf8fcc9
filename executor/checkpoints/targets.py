"""What each path should become in an undo, worked out from a run's steps alone."""

import itertools
from collections import defaultdict

from msgspec import Struct

from executor.checkpoints.entry import Change, Entry, is_folder, same
from executor.checkpoints.store import Step
from executor.paths import parent, upwards


class UndoTarget(Struct):
    wanted: Entry | None
    replaceable: list[Entry | None]
    """The versions that the agent or an undo left. Any other is the user's work."""
    short: bool = False
    """The user edited the path between two of the agent's changes, and `wanted` is the user's version."""


def undo_targets(steps: list[Step], to: int, force: bool) -> dict[str, UndoTarget]:
    """Go back, or after an undo forward, to the end of call `to`."""
    kept: dict[str, Change] = {}
    later: dict[str, list[Change]] = defaultdict(list)
    targets: dict[str, UndoTarget] = {}
    for step in steps:
        for change in step.changes:
            if step.landed and step.call <= to and change.path not in later:
                kept[change.path] = change
            elif step.landed or (step.author == "unsure" and step.call >= to and force):
                later[change.path].append(change)
            elif step.author == "unsure" and step.call >= to:
                targets.setdefault(change.path, UndoTarget(change.before, []))
    placed = _placed(steps)
    targets |= {path: UndoTarget(kept[path].after, []) for path in kept.keys() & placed.keys()}
    for path, changes in later.items():
        edited = [
            new for old, new in itertools.pairwise(changes) if not force and not same(old.after, new.before)
        ]
        # An `apply` after an undo starts from the first version again.
        short = bool(edited) and not same(edited[-1].before, changes[0].before)
        targets[path] = UndoTarget((edited or changes[:1])[-1].before, [changes[-1].after], short)
    for path in targets.keys() & placed.keys():
        targets[path].replaceable.append(placed[path])
    # A folder that the agent made and then deleted comes back for what the user had put in it.
    holders = {up for path, target in targets.items() if target.wanted for up in upwards(parent(path))}
    for path in holders & later.keys():
        folders = (change.before for change in reversed(later[path]) if is_folder(change.before))
        targets[path].wanted = targets[path].wanted or next(folders, None)
    return targets


def redo_targets(steps: list[Step]) -> dict[str, UndoTarget]:
    """Take back the last undo."""
    placed, last = _placed(steps), [step for step in steps if step.author == "undo"][-1]
    return {change.path: UndoTarget(change.before, [placed[change.path]]) for change in last.changes}


def _placed(steps: list[Step]) -> dict[str, Entry | None]:
    """What an undo last put at each path."""
    return {c.path: c.after for step in steps if step.author in ("undo", "redo") for c in step.changes}
