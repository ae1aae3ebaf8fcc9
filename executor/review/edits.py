"""A run's net changes to the workspace's files, whichever programs made them."""

import posixpath
import re
from collections import Counter
from functools import cached_property

from msgspec import Struct, field

from executor.paths import repository_of
from executor.transcript.events import FileChanged

_MAX_FILES = 50_000
_MAX_LINES = 300_000
_MAX_LINE = 500
_SCRATCH = re.compile(
    r"^/tmp(?:/|$)|(?:\.(?:py[co]|o|a|so|class|tmp|log|bak|orig|rej|swp|egg-info|DS_Store|coverage)|~)(?:/|$)"
    r"|(?:^|/)(?:node_modules|__pycache__|build|dist|target|out|obj|te?mp|coverage|htmlcov|\.?venv|\.tox|\.next"
    r"|\.terraform|\.?\w{0,16}cache|_?site|_build|site-packages)(?:/|$)"
)
_WORD = re.compile(r"\w")
_PROSE = re.compile(r"\.(?:md|rst|adoc)$|(?:^|/)docs?/")


def is_scratch(path: str) -> bool:
    """Whether a path is the kind that a build makes again."""
    return _SCRATCH.search(path) is not None


def is_prose(path: str) -> bool:
    return _PROSE.search(path) is not None


def stem(path: str) -> str:
    return posixpath.basename(path).lstrip(".").partition(".")[0]


class Edit(Struct):
    path: str
    is_new: bool
    seq: int = 0
    call: int = 0
    """Of its last change."""
    is_deleted: bool = False
    is_remade: bool = False
    has_diffs: bool = True
    kept: int = 0
    """Lines that its last diff shows unchanged."""
    lines: Counter[str] = field(default_factory=Counter)
    """Without indentation. An added line counts 1, and a removed one -1."""

    @property
    def added(self) -> list[str]:
        return list(self.lines.elements())

    @property
    def removed(self) -> list[str]:
        return list((-self.lines).elements())


class Edits:
    def __init__(self) -> None:
        self.files: dict[str, Edit] = {}
        self._room = _MAX_LINES

    def add(self, event: FileChanged) -> None:
        path = event.path[-1024:]
        if (
            is_scratch(path)
            or repository_of(path)
            or (path not in self.files and len(self.files) >= _MAX_FILES)
        ):
            return
        edit = self.files.setdefault(path, Edit(path, event.change == "created"))
        edit.seq, edit.call, edit.is_deleted, edit.kept = event.seq, event.call, event.change == "deleted", 0
        edit.is_remade |= event.change == "created" and not edit.is_new
        heading, _, hunks = event.diff.partition("\n@@")
        edit.has_diffs &= heading.startswith("diff ") and "\nBinary files" not in heading and self._room > 0
        for line in hunks.split("\n")[1 : max(self._room, 0)]:
            self._room -= 1
            edit.kept += line[:1] == " "
            if line[:1] in ("+", "-") and _WORD.search(text := line[1:_MAX_LINE].strip()):
                edit.lines[text] += 1 if line[0] == "+" else -1

    @cached_property
    def _balance(self) -> Counter[str]:
        balance: Counter[str] = Counter()
        for edit in self.files.values():
            balance.update(edit.lines)
        return balance

    @cached_property
    def _new_stems(self) -> set[str]:
        return {stem(path) for path, edit in self.files.items() if edit.is_new and not edit.is_deleted}

    @cached_property
    def rebuilt_folders(self) -> set[str]:
        """Their files were deleted and made again, so they hold a build's products."""
        return {posixpath.dirname(path) for path, edit in self.files.items() if edit.is_remade} - {""}

    def lost(self, edit: Edit) -> list[str]:
        """Its removed lines that turn up nowhere else. Like the next two, it is for the run's end."""
        return [line for line in edit.removed if self._balance[line] < 0]

    def gained(self, edit: Edit) -> list[str]:
        return [line for line in edit.added if self._balance[line] > 0]

    def has_moved(self, edit: Edit) -> bool:
        """Or was split, merged or converted."""
        return stem(edit.path) in self._new_stems or (
            edit.has_diffs and 2 * len(self.lost(edit)) <= len(edit.removed)
        )
