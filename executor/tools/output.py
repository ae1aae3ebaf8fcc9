"""Masks and bounds what a tool returns."""

from executor.secrets import Masker
from executor.tools.base import Outcome


def present(outcome: Outcome, masker: Masker, limit: int) -> tuple[str, bool]:
    """The text for the caller, and whether any was cut. Masking comes first, as a cut would hide a secret."""
    if outcome.skipped:
        head, tail = (
            part.encode() for part in masker.mask_cut(outcome.output, outcome.tail + outcome.errors)
        )
        total = len(head) + outcome.skipped + len(tail)
    else:
        head = tail = masker.mask(outcome.output + outcome.tail + outcome.errors).encode()
        total = len(head)
    truncated = bool(outcome.skipped) or total > limit
    if truncated:
        head, tail = head[: limit // 2], tail[-(limit // 2) :]
        cut = f"\n[... {total - len(head) - len(tail):,} bytes cut ...]\n"
        text = head.decode(errors="ignore") + cut + tail.decode(errors="ignore")
    else:
        text = head.decode()
    if outcome.note:
        text += "\n" * (text[-1:] not in "\n") + f"[{masker.mask(outcome.note)}]\n"
    return text, truncated
