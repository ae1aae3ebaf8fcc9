"""Puts each change down to whoever could act at the time: a call, a background job or the user."""

import time
from collections import defaultdict
from collections.abc import Callable

from executor.text import path_text
from executor.workspace import exposure
from executor.workspace.enforce import Origin, settle, split
from executor.workspace.entry import Change
from executor.workspace.guard import Guard
from executor.workspace.inotify import Hints
from executor.workspace.presence import Presence
from executor.workspace.report import CallChanges, file_events
from executor.workspace.tracker import Tracker

# File times come from a clock that lags by up to a tick.
_CLOCK_SLACK_NS = 10_000_000
USER = Origin(0, "user", {})


class Ledger:
    def __init__(
        self, tracker: Tracker, hints: Hints, guard: Guard, presence: Presence, mask: Callable[[str], str]
    ) -> None:
        self._tracker, self._hints, self._guard = tracker, hints, guard
        self._presence, self._mask = presence, mask
        self.origin = USER
        """Whose the changes are since the last turn."""
        self.changes: list[Change] = []
        """All that were not the user's."""
        self._torn = False
        self._since = 0
        self._windows: list[tuple[int, int, Origin]] = []
        self._unreported = CallChanges()

    def turn(self, ending: Origin, starting: Origin) -> None:
        """Record the changes so far as those of `ending`."""
        torn, ending = self._torn, self.origin if self._torn else ending
        self.origin, self._torn = ending, True
        hints, now = self._hints.take(), time.time_ns()
        if torn:  # Ctrl-C or a full disk cut the last turn short, so it is done again.
            self._tracker.replay()
            hints = None
        self._settle(self._tracker.look(hints) if hints is None or hints else [], ending)
        self._presence.announce(starting.call, starting.author)
        if ending.author != "user":
            self._windows.append((self._since - _CLOCK_SLACK_NS, now, ending))
        self.origin, self._torn, self._since = starting, False, now

    def compare_all(self) -> None:
        """Find the changes that no event told of. Each belongs to the call that ran at its time, if any."""
        if not self._windows or not self._hints.working:
            return
        found: dict[int, list[Change]] = defaultdict(list)
        for change in self._tracker.look(None):
            at = self._tracker.index.changed_at(change)
            during = (number for number, (start, end, _) in enumerate(self._windows) if start <= at <= end)
            found[next(during, -1)].append(change)
        for number, changes in sorted(found.items()):
            self._settle(changes, self._windows[number][2] if number >= 0 else USER)

    def report(self) -> CallChanges:
        """What has not been reported yet."""
        report, self._unreported = self._unreported, CallChanges()
        return report

    def _settle(self, changes: list[Change], origin: Origin) -> None:
        tracker, report, uncovered = self._tracker, self._unreported, self._guard.take_uncovered()
        if origin.author == "user" or not (changes or uncovered):
            tracker.record(changes, origin.call, "user")
            return
        exposed = exposure.readable(tracker.index, uncovered)
        copies = exposure.possible_copies(tracker.index, exposed, split(changes, origin.covers)[1])
        settled = settle(tracker, changes, origin, hide=copies)
        leaked = [each.path for each in exposed] + settled.secrets
        report.exposed += map(path_text, leaked)
        report.blocked += settled.blocked + exposure.notices(origin.call, uncovered, copies)
        report.files += file_events(tracker.store, settled.changes, origin.call, self._mask, not leaked)
        self.changes += settled.changes
