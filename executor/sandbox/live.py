"""A command's output as it comes: in whole lines, masked."""

import codecs
from collections.abc import Callable

from executor.secrets import Masker

_AROUND = 8192  # A secret of many lines, such as a private key, is known only as a whole.
_LONGEST_LINE = 1 << 20


class LiveOutput:
    def __init__(self, masker: Masker, show: Callable[[str], None], limit: int = 4 << 20) -> None:
        """Past `limit` bytes nothing more comes, so that a flood does not slow its command."""
        self.limit, self._masker, self._show = limit, masker, show
        self._decode = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode
        self._shown = self._waiting = ""

    def write(self, data: bytes) -> None:
        """No data means a pause. More may follow a large piece at once, so its end is held back."""
        self._waiting += self._decode(data)
        end = self._waiting.rfind("\n", 0, max(len(self._waiting) - _AROUND * (len(data) > 4000), 0)) + 1
        if not end and len(self._waiting) > _LONGEST_LINE:
            cut = len(self._waiting) - _AROUND
            cut = next(
                (start for start, stop, _ in self._masker.masks(self._waiting) if start < cut < stop), cut
            )
            self._show(self._masker.mask(self._waiting[:cut]))
            self._shown, self._waiting = "", self._waiting[cut:]
        elif end:
            self._pass_on(end)

    def close(self) -> None:
        self._waiting += self._decode(b"", True)
        if self._waiting:
            self._pass_on(len(self._waiting))

    def _pass_on(self, end: int) -> None:
        masked = self._masker.mask(self._shown + self._waiting).split("\n", self._shown.count("\n"))[-1]
        if end < len(self._waiting):
            masked = masked.rsplit("\n", self._waiting.count("\n", end) + 1)[0] + "\n"
        self._show(masked)
        shown = (self._shown + self._waiting[:end])[-_AROUND:]
        self._shown, self._waiting = shown, self._waiting[end:]
