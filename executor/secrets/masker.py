"""Replacing secrets with masks, and keeping those masks out of files."""

import os
import re
import threading
from collections.abc import Iterator
from hashlib import blake2s

from executor.errors import ExecutorError
from executor.secrets.shapes import LABELS, Span, find_shapes
from executor.secrets.values import KnownValues

MASK = re.compile(r"\[secret:([\w.-]{1,128}):[0-9a-f]{6}\]")
"""A label, then a tag that tells values apart. It is keyed anew in each run, so it gives nothing away."""

# Also as a model miscopies a mask, or escapes it for sed.
_MASK_AS_WRITTEN = re.compile(r"\[secret:([\w.-]{1,128})(?::(\w{0,12}))?\\?\]")
# Later lines of a value are masked without their indentation or a diff's sign.
_VALUE_LINE = re.compile(r"\A[^\r\n]+|[^\s+-][^\r\n]*")
_CREDENTIAL_SETTING = (
    r"""(?i)(?:secret|token|passw|pwd|key|auth)\w{0,40}["']?[ \t]{0,8}[=: ][ \t]{0,8}["']?"""
    r"""(?![$/.<]|\w{1,10}://)([^\s"',]{8,500})"""
)


class MaskedValueError(ExecutorError):
    """A call would use a mask as if it were the value."""


class Masker:
    def __init__(self) -> None:
        self._known = KnownValues()
        self._labels = set(LABELS)
        self._key = os.urandom(16)
        self._adding = threading.Lock()

    def add(self, value: str, label: str = "sensitive") -> None:
        """Mask this value from now on, unless it is too short to tell from ordinary text."""
        with self._adding:
            self._labels.add(label)
            self._known.add(value.encode(errors="replace").decode(), label)

    def add_settings(self, text: str) -> None:
        """Mask the credentials in a settings file. A plain word, such as a default password, is left."""
        for value in re.findall(_CREDENTIAL_SETTING, text):
            if len(value) >= 20 or (re.search("[0-9]", value) and re.search("[A-Za-z]", value)):
                self.add(value, "hidden")

    def mask(self, text: str) -> str:
        """The text without its secrets. Line breaks stay, so line numbers hold."""
        parts: list[str] = []
        position = 0
        for start, end, mask in self.masks(text):
            parts += text[position:start], mask
            position = end
        return "".join(parts) + text[position:] if parts else text

    def masks(self, text: str) -> list[Span]:
        """Where each secret is, in order, and what stands for it."""
        spans = self._find(text)
        return spans and [
            (start, end, self._mask_for(text[start:end], label))
            for start, end, label in _lines_of(spans, text)
        ]

    def mask_cut(self, head: str, tail: str) -> tuple[str, str]:
        """Mask both sides of a cut. The word that was cut goes too: half a secret is not recognised."""
        head, tail = self.mask(head), self.mask(tail)
        return head[: len(head) - _cut_word(head[::-1])], tail[_cut_word(tail) :]

    def restore(self, text: str, current: str) -> str:
        """Put the real values back into text meant for a file that now holds `current`.

        Only that file's own values come back, so a mask never carries a secret to a new place.
        """
        if "[secret:" not in text:
            return text
        values = {mask: current[start:end] for start, end, mask in self.masks(current)}
        literal = {match[0] for match in _MASK_AS_WRITTEN.finditer(current)}

        def value_of(match: re.Match[str]) -> str:
            if match[0] in values:
                # It may land where its shape no longer gives it away.
                self.add(values[match[0]], match[1])
                return values[match[0]]
            if match[0] in literal or not self._is_mask(match):
                return match[0]
            raise MaskedValueError(
                f"{match[0]} only stands in for a secret, and this file does not hold that secret. Read the "
                "file again and copy its masks exactly, or edit around them. To copy a file, use cp."
            )

        return _MASK_AS_WRITTEN.sub(value_of, text)

    def refuse_masks(self, text: str) -> None:
        """For a command or any other argument that could end up in a file."""
        for match in _MASK_AS_WRITTEN.finditer(text):
            if self._is_mask(match):
                raise MaskedValueError(
                    f"{match[0]} only stands in for a secret, so using it would lose the real value. Refer "
                    "to the variable or file that holds the secret, or change that file with edit_file."
                )

    def _is_mask(self, match: re.Match[str]) -> bool:
        return match[1] in self._labels or MASK.fullmatch(match[0].replace("\\", "")) is not None

    def _find(self, text: str) -> list[Span]:
        spans = self._known.find(text) + find_shapes(text)
        if spans and "[secret:" in text:
            # Text is masked more than once on its way, and a value may resemble a mask's label.
            blanked = MASK.sub(lambda mask: "\0" * len(mask[0]) if mask[1] in self._labels else mask[0], text)
            return [span for span in spans if blanked[span[0] : span[1]].strip("\0")]
        return spans

    def _mask_for(self, value: str, label: str) -> str:
        tag = blake2s(value.encode(errors="surrogatepass"), digest_size=3, key=self._key).hexdigest()
        return f"[secret:{label}:{tag}]"


def _lines_of(spans: list[Span], text: str) -> Iterator[Span]:
    """The spans in order, joined where they overlap and split at line breaks."""
    joined: list[Span] = []
    for start, end, label in sorted(spans, key=lambda span: (span[0], -span[1])):
        if joined and start < joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]), joined[-1][2])
        else:
            joined.append((start, end, label))
    for start, end, label in joined:
        for line in _VALUE_LINE.finditer(text[start:end]):
            yield start + line.start(), start + line.end(), label


def _cut_word(text: str) -> int:
    """The length of the first word. The bound spares output that has no spaces, such as compact JSON."""
    word = re.match(r"\S{1,256}", text)
    return word.end() if word else 0
