"""What follows when a save on the host takes the mount off a protected file while commands run."""

from executor.text import path_text
from executor.transcript.events import Blocked
from executor.workspace.entry import Change
from executor.workspace.guard import Uncovered
from executor.workspace.index import Index

# How late a lost mount is noticed: a heartbeat and some slack, where there is no inotify.
_NOTICE_NS = 200_000_000


def readable(index: Index, uncovered: list[Uncovered]) -> list[Uncovered]:
    """The hidden paths at which something can now be read. A deletion gives nothing away."""
    return [each for each in uncovered if each.access == "hidden" and index.get(each.path)]


def possible_copies(index: Index, exposed: list[Uncovered], changes: list[Change]) -> list[str]:
    """The files that were written once a hidden one could be read."""
    if not exposed:
        return []
    times = [each.noticed - _NOTICE_NS for each in exposed]
    since = min(times + [entry.changed_at for each in exposed if (entry := index.get(each.path))])
    return [
        c.path
        for c in changes
        if c.after and c.after.is_file and c.after.size and c.after.changed_at >= since
    ]


def notices(call: int, uncovered: list[Uncovered], copies: list[str]) -> list[Blocked]:
    def notice(path: str, text: str) -> Blocked:
        return Blocked(call=call, kind="file", subject=path_text(path), reason=f"{path_text(path)} {text}")

    lost = (
        "was replaced on the host while commands ran, and was unprotected for a moment. Run the call again."
    )
    copied = "was written while a hidden file could be read, so it is hidden for the rest of the run."
    return [notice(each.path, lost) for each in uncovered] + [notice(path, copied) for path in copies]
