"""A command's output: put into words, masked and bounded."""

from msgspec import Struct

from executor.sandbox.types import Finished
from executor.secrets import Masker
from executor.text import cut_mark, legible


class Outcome(Struct):
    """What a tool hands back to the door, which masks, bounds and records it."""

    output: str
    ok: bool = True
    exit_code: int | None = None
    timed_out: bool = False
    tail: str = ""
    skipped: int = 0
    """Bytes already dropped between `output` and `tail`."""
    errors: str = ""
    """Follows the output, except for a thin command, which writes it to stderr."""
    partial: bool = False
    """The tool itself left something out, and its note says what."""
    note: str = ""
    """Follows the output and is never cut."""


def outcome_of(finished: Finished, memory: int, seconds: float) -> Outcome:
    """A command's output, with a plain word on how it ended."""
    notes = {
        None: [],
        "timeout": [f"Timed out after {seconds:g} s; the command and all that it started were ended."],
        "interrupt": ["Interrupted by the user."],
        "disk": ["Stopped, because the disk was about to fill up. Delete what is not needed."],
    }[finished.stopped]
    if finished.out_of_memory:
        notes.append(
            f"Out of memory: a process was killed at the limit of {memory >> 20} MiB, which is "
            f"`limits.memory` in the policy."
        )
    if finished.left_processes:
        notes.append("Processes left running were ended. To keep one, call bash with background=true.")
    head, tail = (finished.head, finished.tail) if finished.skipped else (finished.head + finished.tail, b"")
    return Outcome(
        head.decode(errors="replace"),
        ok=finished.exit_code == 0 and not finished.stopped,
        exit_code=finished.exit_code,
        timed_out=finished.stopped == "timeout",
        tail=tail.decode(errors="replace"),
        skipped=finished.skipped,
        note=" ".join(notes),
    )


def present(outcome: Outcome, masker: Masker, limit: int) -> tuple[str, bool]:
    """The text for the caller, and whether any was cut. Masking comes first, as a cut would hide a secret."""
    if outcome.skipped:
        head, tail = (
            legible(part).encode() for part in masker.mask_cut(outcome.output, outcome.tail + outcome.errors)
        )
        total = len(head) + outcome.skipped + len(tail)
    else:
        head = tail = legible(masker.mask(outcome.output + outcome.tail + outcome.errors)).encode()
        total = len(head)
    truncated = bool(outcome.skipped) or total > limit
    if truncated:
        head, tail = head[: limit // 2], tail[-(limit // 2) :]
        cut = cut_mark(total - len(head) - len(tail))
        text = head.decode(errors="ignore") + cut + tail.decode(errors="ignore")
    else:
        text = head.decode()
    if outcome.note:
        text += "\n" * (text[-1:] not in "\n") + f"[{masker.mask(outcome.note)}]\n"
    return text, truncated
