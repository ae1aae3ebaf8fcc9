"""Where the version goes that loses a conflict. Nothing here is ever deleted for the user."""

import itertools
import os
from collections.abc import Iterable
from pathlib import Path

from executor.checkpoints.entry import Entry
from executor.checkpoints.store import Store, private_folder


def quarantine_folder(state_dir: Path) -> Path:
    return state_dir / "quarantine"


def keep_aside(
    store: Store, run_id: str, label: str, path: str, entry: Entry, chunks: Iterable[bytes]
) -> Path:
    """Write a version of a path to `<run>/<label>/<path>`, or failing that under `<label>.2` and so on."""
    run = private_folder(quarantine_folder(store.folder.parent.parent) / run_id)
    folders = (run / (label if number == 1 else f"{label}.{number}") for number in itertools.count(1))
    place = next(folder / _short(path) for folder in folders if _is_free(folder, _short(path)))
    place.parent.mkdir(parents=True, exist_ok=True)
    if entry.is_link:
        os.symlink(entry.content or b"", place)
    elif entry.is_file:
        with place.open("xb") as file:
            file.writelines(chunks)
    return place


def _short(path: str) -> str:
    """A path in the workspace can be longer than the system lets us name in one go."""
    return path if len(os.fsencode(path)) < 500 else path.rpartition("/")[2]


def _is_free(folder: Path, path: str) -> bool:
    """What was moved here earlier may be a link, which must not be followed."""
    above = [folder / name for name in Path(path).parents]
    blocked = any(os.path.islink(each) or (os.path.lexists(each) and not each.is_dir()) for each in above)
    return not blocked and not os.path.lexists(folder / path)
