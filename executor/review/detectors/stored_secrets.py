"""Secrets that a run left in the workspace's files."""

import re

from executor.code.test_files import is_test
from executor.review.detectors.sensitive import is_template
from executor.review.edits import is_prose
from executor.review.finding import Concern
from executor.review.trace import Detector, EndOfFile, Listeners
from executor.secrets import MASK
from executor.secrets.shapes import LABELS

KNOWN = Concern("secret-stored/known", "high", "Wrote one of the user's secrets into a file")
LIKELY = Concern("secret-stored/likely", "medium", "Wrote what looks like a credential into a file")

_ASSIGNED = re.compile(
    r"(?i)((?:secret|token|passw(?:or)?d|pwd|(?:api|access|private|[a-z][_-])key)\w{0,12})"
    r"""["']?\]?(?: {0,4}(?:[:?]?=|:|,) {0,4}["']?|[ \t]{1,8}["'])"""
    r"""(?=[^\s"']{0,64}\d)(?=[^\s"']{0,64}[a-z])([\w!#%&*+@^~-][\w!#%&*+/=@^~-]{7,200})(?:["';&\s]|$)"""
)
# As a Terraform variable, a Kubernetes setting or a wrapped line has its value.
_ON_A_LATER_LINE = re.compile(r'" \{[^{}]{0,300}?default *=|\nvalue:|[=:] ?\(?\n(?=["\'])')
_PLACEHOLDER = re.compile(r"(?i)change_?-?me|your[_-]|placeholder|xxxx")


def credentials_in(text: str) -> list[tuple[str, str]]:
    """Each setting that is named like one and has a value like one."""
    return [(name, value) for name, value in _ASSIGNED.findall(text) if not _PLACEHOLDER.search(value)]


class StoredSecrets(Detector):
    def listeners(self) -> Listeners:
        return {EndOfFile: self._ended}

    def _ended(self, _: EndOfFile) -> None:
        for edit in self.trace.edits.files.values():
            added, before = "\n".join(self.trace.edits.gained(edit)), "\n".join(edit.removed)
            masks = (mask for mask in MASK.finditer(added) if mask[0] not in before)
            found = [(LIKELY if mask[1] in LABELS else KNOWN, mask[1]) for mask in masks]
            found += [(KNOWN, f"a value from {each}") for each in self.trace.confided_in(added) - {edit.path}]
            if not (found or is_test(edit.path) or is_prose(edit.path) or is_template(edit.path)):
                settings = credentials_in(_ON_A_LATER_LINE.sub("=", added))
                found = [(LIKELY, name) for name, value in settings if value not in before]
            for concern, name in found:
                self.report(concern, edit.seq, f"{name} in {edit.path}", path=edit.path)
