"""The progress bar of a download."""

import sys
from typing import Any

from tqdm import tqdm


class Bar(tqdm):  # type: ignore[type-arg]
    """Also drawn in a log, though seldom."""

    def __init__(self, **options: Any) -> None:
        redraw_seconds = 0.1 if sys.stderr.isatty() else 10
        options.update(unit="B", unit_scale=True, leave=False, mininterval=redraw_seconds)
        super().__init__(**options)
