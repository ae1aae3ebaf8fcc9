"""The sandbox's own `.venv` and `node_modules`, mounted over the host's.

Each run gets a fresh copy, outside the workspace, so nothing that it writes there reaches another run.
"""

from __future__ import annotations

import fcntl
import os
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from executor.errors import WorkspaceError
from executor.locks import exclusive
from executor.sandbox.types import WORKSPACE, Mount
from executor.tools.environment.folders import copy_folder, give_to_owner, remove_folder
from executor.workspace.tree import Tree, open_folder, status

if TYPE_CHECKING:
    from executor.sandbox.image import Image
    from executor.tools.run import Run

# Marks a mount point as ours, for whichever run is the last to use it. Any use on the host changes it.
_STUB_TIME = 1


class Shadows:
    def __init__(self, run: Run, filled: Mapping[str, Path]) -> None:
        """`filled` has the set-up step's result. Any other folder is shadowed only if the host has it."""
        self._run = run
        self._tree = Tree(str(run.root))
        self._copies = run.state_dir / "shadows" / run.id
        self.folders = [
            folder
            for folder in run.policy.environment.shadow
            if run.policy.files.access(folder) != "hidden"
            and (folder in filled or is_folder(self._tree, folder))
        ]
        if self.folders:
            self._claim_copies()
        for number, folder in enumerate(self.folders):
            copy = self._copies / str(number)
            if folder in filled:
                copy_folder(filled[folder], copy)
            else:
                copy.mkdir()
                give_to_owner(run.root, copy)
            run.cleanup.callback(self._remove_stub, folder)
            self._hold_mount_point(folder)

    def mounts(self) -> list[Mount]:
        mounts = []
        for number, folder in enumerate(self.folders):
            self._hold_mount_point(folder)
            writable = self._run.policy.files.access(folder) == "write"
            source = str(self._copies / str(number))
            mounts.append(Mount(f"{WORKSPACE}/{folder}", source, "write" if writable else "read_only"))
        return mounts

    def _claim_copies(self) -> None:
        """Make this run's folder, and remove those that killed runs left."""
        with exclusive(self._copies.with_name(".lock")):
            for other in self._copies.parent.glob("[!.]*"):
                with suppress(OSError), open_folder((None, str(other))) as descriptor:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove_folder(other)
            self._copies.mkdir(mode=0o700)
            fcntl.flock(
                self._run.cleanup.enter_context(open_folder((None, str(self._copies)))), fcntl.LOCK_EX
            )
        self._run.cleanup.callback(remove_folder, self._copies)

    def _hold_mount_point(self, folder: str) -> None:
        """Make it if it is missing, or the engine would, as root. Keep other runs from removing it."""
        try:
            with exclusive(self._copies.with_name(".lock")), self._tree.locate(folder) as place:
                missing = not is_folder(self._tree, folder)
                if missing:
                    os.mkdir(place[1], dir_fd=place[0])
                descriptor = self._run.cleanup.enter_context(open_folder(place, bits=0))
                if missing:
                    give_to_owner(self._run.root, descriptor)
                    os.utime(descriptor, (_STUB_TIME, _STUB_TIME))
                fcntl.flock(descriptor, fcntl.LOCK_SH)
        except OSError as error:
            raise WorkspaceError(
                f"Cannot mount the sandbox's own {folder} in the workspace: {error.strerror}. It has to be a "
                "real folder or absent, not a link or a file, and the folder above it has to exist."
            ) from error

    def _remove_stub(self, folder: str) -> None:
        with (
            suppress(OSError),
            exclusive(self._copies.with_name(".lock")),
            self._tree.locate(folder) as place,
            open_folder(place) as descriptor,
        ):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if status(place).st_mtime == _STUB_TIME:
                os.rmdir(place[1], dir_fd=place[0])


def is_folder(tree: Tree, path: str) -> bool:
    """A real one, reached through no link."""
    with suppress(OSError), tree.locate(path) as place:
        return stat.S_ISDIR(status(place).st_mode)
    return False


def search_path(variables: Mapping[str, str], image: Image, folders: Iterable[str]) -> dict[str, str]:
    """The variables, with the folders' programs first on PATH."""
    programs = [
        f"{WORKSPACE}/{name}/{'.bin' if name.endswith('node_modules') else 'bin'}" for name in folders
    ]
    return {**variables, "PATH": ":".join([*programs, variables.get("PATH", image.search_path)])}
