"""The set-up step's results. The host never unpacks one, and each container gets a fresh copy."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from executor import progress
from executor.locks import exclusive


class SetupResult(Struct):
    paths: list[str]
    """What the step made in the workspace. Each has an archive, named by its position."""
    agents_files: dict[str, str]
    """Files that an agent had written when the step ran, each with the key of the version that it
    replaced."""
    folder: str = ""

    def archives(self) -> dict[str, Path]:
        return {path: Path(self.folder, f"{number}.tar") for number, path in enumerate(self.paths)}


class SetupCache:
    def __init__(self, state_dir: Path, recipe: object) -> None:
        """`recipe` is all that shapes a result, apart from the workspace's files."""
        self._folder = state_dir / "environments"
        self._recipe = hashlib.sha256(ascii(recipe).encode()).hexdigest()[:24]

    def get(
        self, inputs: str, is_sound: Callable[[SetupResult], bool], make: Callable[[Path], SetupResult | None]
    ) -> SetupResult | None:
        """The result for this digest. `make` fills an empty folder, unless it is not allowed to."""
        entry = self._folder / f"{self._recipe}-{inputs[:24]}"
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with exclusive(entry / "lock", lambda: progress.step("Waiting for another run's set-up step")):
            os.utime(entry)
            if (result := _read(entry)) and is_sound(result):
                return result
            self._remove_unused()
            # A new folder each time, since a run that is going may still read the last one.
            (scratch := entry / os.urandom(6).hex()).mkdir()
            try:
                if made := make(scratch):
                    made.folder = scratch.name
                    (entry / "new").write_text(json.dumps(msgspec.to_builtins(made)))
                    (entry / "new").replace(entry / "result")
            finally:
                if not (result := _read(entry)) or result.folder != str(scratch):
                    shutil.rmtree(scratch, ignore_errors=True)
            return result if made else None

    def latest(self, is_sound: Callable[[SetupResult], bool]) -> SetupResult | None:
        """The last result of this recipe, whatever the dependencies were."""
        entries = sorted(self._folder.glob(f"{self._recipe}-*"), key=os.path.getmtime, reverse=True)
        return next(filter(is_sound, filter(None, map(_read, entries))), None)

    def _remove_unused(self) -> None:
        from executor.sandbox.image.build import KEEP_SECONDS, superseded

        last_used = {entry.name: int(entry.stat().st_mtime) for entry in self._folder.iterdir()}
        for name in superseded(last_used, time.time() - KEEP_SECONDS):
            shutil.rmtree(self._folder / name, ignore_errors=True)


def _read(entry: Path) -> SetupResult | None:
    with suppress(OSError, ValueError, msgspec.ValidationError):
        result = msgspec.convert(json.loads((entry / "result").read_text()), SetupResult)
        result.folder = str(entry / result.folder)
        return result if os.path.isdir(result.folder) else None
    return None
