"""What a call changed, as events for the transcript."""

import os
from collections.abc import Callable

from executor.checkpoints.diff import file_patch
from executor.checkpoints.entry import Change, Entry
from executor.checkpoints.store import Store
from executor.paths import parent, repository_of
from executor.text import path_text
from executor.transcript.events import FileChanged

# The transcript is for reading. `executor diff` has the whole of every change.
_MAX_COMPARED_BYTES = 1 << 20
_MAX_COMPARED_PER_CALL = 4 << 20
_MAX_DIFF_CHARS = 16_000
_MAX_DIFF_CHARS_PER_CALL = 128_000
_LEFT_OUT = "(The rest is left out: see `executor diff`.)\n"


def worth_naming(changes: list[Change]) -> list[Change]:
    """Leave out a folder that came or went only along with what is in it."""
    holders = {parent(change.path) for change in changes if change.path}
    return [
        change
        for change in changes
        if change.path not in holders or change.kind == "modified" or not change.entries[0].is_folder
    ]


def file_events(
    store: Store, changes: list[Change], call: int, mask: Callable[[str], str], with_diffs: bool
) -> list[FileChanged]:
    differ = _Differ(store, mask)
    events = []
    for change in worth_naming(changes):
        event = FileChanged(call=call, path=mask(path_text(change.path or ".")), change=change.kind)
        if with_diffs and not change.secret and not repository_of(change.path):
            event.diff = differ.diff(change)
            if change.after and change.after.is_link:
                event.link_target = mask(path_text(os.fsdecode(change.after.content or b"")))
        events.append(event)
    return events


class _Differ:
    def __init__(self, store: Store, mask: Callable[[str], str]) -> None:
        self._store, self._mask = store, mask
        self._bytes_left, self._chars_left = _MAX_COMPARED_PER_CALL, _MAX_DIFF_CHARS_PER_CALL

    def diff(self, change: Change) -> str:
        files = [entry for entry in change.entries if not entry.is_folder]
        size = sum(entry.size for entry in files)
        too_large = size > min(_MAX_COMPARED_BYTES, self._bytes_left)
        if too_large or self._chars_left <= 0 or any(entry.content is None for entry in files):
            return _LEFT_OUT if files else ""
        self._bytes_left -= size
        text = self._mask(b"".join(file_patch(change, self._read)).decode(errors="backslashreplace"))
        if len(text) > _MAX_DIFF_CHARS:
            text = text[: text.rfind("\n", 0, _MAX_DIFF_CHARS) + 1] + _LEFT_OUT
        self._chars_left -= len(text)
        return text

    def _read(self, entry: Entry) -> list[bytes]:
        """Masked first, since a diff splits a secret of several lines."""
        content = b"".join(self._store.chunks(entry)).decode(errors="surrogateescape")
        return [self._mask(content).encode(errors="surrogateescape")]
