"""What a slow start is waiting for. A terminal shows one line that changes; a log gets each step."""

import shutil
import sys

from executor.text import one_line

_ERASE = "\r\x1b[K"
_showing = False


def step(message: str) -> None:
    if sys.stderr.isatty():
        detail(message)
    else:
        print(f"executor: {one_line(message)}", file=sys.stderr, flush=True)


def detail(message: str) -> None:
    """Too fleeting for a log."""
    global _showing
    if sys.stderr.isatty():
        text = one_line(message)[: shutil.get_terminal_size().columns - 1]
        print(f"{_ERASE}\x1b[2m{text}\x1b[0m\r", end="", file=sys.stderr, flush=True)
        _showing = True


def clear() -> None:
    global _showing
    if _showing:
        print(_ERASE, end="", file=sys.stderr, flush=True)
        _showing = False
