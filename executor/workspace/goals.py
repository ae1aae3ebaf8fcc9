"""What each path should become in an undo, worked out from a run's steps alone."""

import itertools
from collections import defaultdict

from msgspec import Struct

from executor.workspace.entry import Change, Entry, net, same
from executor.workspace.store import Step


class Goal(Struct):
    wanted: Entry | None
    replaceable: list[Entry | None]
    """The versions that the agent or an undo left. Any other is the user's work."""
    short: bool = False
    """The user edited the path between two of the agent's changes, and `wanted` is the user's version."""
    unsure: bool = False
    """It changed at a time when either the user or the agent could have done it."""


def interrupted(steps: list[Step]) -> list[Step]:
    """The unfinished undos at the end of these steps."""
    return list(itertools.takewhile(lambda step: not step.finished, reversed(steps)))[::-1]


def undo_goals(steps: list[Step], to: int, force: bool) -> dict[str, Goal]:
    """Go back, or after an undo forward, to the end of call `to`."""
    kept: dict[str, Change] = {}
    later: dict[str, list[Change]] = defaultdict(list)
    doubtful: dict[str, Change] = {}
    for step in steps:
        for change in step.changes:
            if step.by_agent and step.call <= to and change.path not in later:
                kept[change.path] = change
            elif step.author == "unsure" and step.call >= to and not force:
                doubtful.setdefault(change.path, change)
            elif step.by_agent or (step.author == "unsure" and step.call >= to):
                later[change.path].append(change)
    placed = _placed(steps)
    goals = {path: Goal(change.before, []) for path, change in doubtful.items()}
    goals |= {path: Goal(kept[path].after, []) for path in kept.keys() & placed.keys()}
    for path, changes in later.items():
        edited = [
            new for old, new in itertools.pairwise(changes) if not force and not same(old.after, new.before)
        ]
        goals[path] = Goal((edited or changes[:1])[-1].before, [changes[-1].after], short=bool(edited))
    for path, goal in goals.items():
        goal.replaceable += placed.get(path, [])
        goal.unsure = path in doubtful
    return goals


def redo_goals(steps: list[Step]) -> dict[str, Goal]:
    """Take back the last undo, along with any interrupted tries at it."""
    undos = [step for step in steps if step.author == "undo"]
    tries = [*interrupted(undos[:-1]), *undos[-1:]]
    placed = _placed(steps)
    return {
        change.path: Goal(change.before, placed[change.path])
        for change in net(change for step in tries for change in step.changes)
    }


def _placed(steps: list[Step]) -> dict[str, list[Entry | None]]:
    """What undos have put at each path. One that was interrupted may have left nothing there."""
    placed: dict[str, list[Entry | None]] = defaultdict(list)
    for step in steps:
        for change in step.changes if step.author in ("undo", "redo") else ():
            placed[change.path] = [change.after] if step.finished else [*placed[change.path], change.after]
    for step in interrupted(steps):
        for change in step.changes:
            placed[change.path].append(None)
    return placed
