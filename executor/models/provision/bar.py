"""The progress bar of a download."""

import sys
from typing import Any

from tqdm import tqdm

from executor import progress


class Bar(tqdm):  # type: ignore[type-arg]
    """Also drawn in a log, though seldom."""

    def __init__(self, **options: Any) -> None:
        redraw_seconds = 0.1 if sys.stderr.isatty() else 10
        options.update(unit="B", unit_scale=True, leave=False, mininterval=redraw_seconds)
        progress.clear()
        super().__init__(**options)

    def part(self) -> type[tqdm]:  # type: ignore[type-arg]
        """The class of a bar that is not drawn, and moves this one."""
        whole = self

        class Part(tqdm):  # type: ignore[type-arg]
            def __init__(self, **options: Any) -> None:
                super().__init__(disable=True)
                whole.update(options.get("initial") or 0)

            def update(self, n: float | None = 1) -> None:
                whole.update(n or 0)

        return Part
