"""Where files go that may not stay in the workspace. Nothing here is ever deleted for the user."""

import itertools
import os
from pathlib import Path

from executor.workspace.store import Store, private_folder


def quarantine_folder(state_dir: Path) -> Path:
    return state_dir / "quarantine"


def free_place(store: Store, run_id: str, label: str, path: str) -> Path:
    """An unused place for a workspace path: `<run>/<label>/<path>`, or under `<label>.2` and so on."""
    run = private_folder(quarantine_folder(store.folder.parent.parent) / run_id)
    folders = (run / (label if number == 1 else f"{label}.{number}") for number in itertools.count(1))
    return next(folder / _short(path) for folder in folders if _is_free(folder, _short(path)))


def _short(path: str) -> str:
    """A path in the workspace can be longer than the system lets us name in one go."""
    return path if len(os.fsencode(path)) < 500 else path.rpartition("/")[2]


def _is_free(folder: Path, path: str) -> bool:
    """What was moved here earlier may be a link, which must not be followed."""
    above = [folder / name for name in Path(path).parents]
    blocked = any(os.path.islink(each) or (os.path.lexists(each) and not each.is_dir()) for each in above)
    return not blocked and not os.path.lexists(folder / path)
