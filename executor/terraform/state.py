"""Where a configuration keeps its state, and the copies kept outside the workspace."""

import os
import posixpath
from pathlib import Path

from msgspec import Struct

from executor.errors import WorkspaceError
from executor.paths import WORKSPACE, is_within
from executor.policy.terraform.roots import USUAL_PLACES
from executor.policy.terraform.sources import Module
from executor.terraform.backend import Backend
from executor.terraform.container import TerraformContainer
from executor.terraform.refusals import refuse
from executor.tools.call import Call

ERRORED = "errored.tfstate"
_SUBJECT = "the local backend"


class StatePlace(Struct, frozen=True):
    """All paths are real. A remote backend has them too: `init` looks there for state to migrate."""

    folder: str
    default: str
    workspaces: str
    remote: bool
    settings: tuple[object, ...]
    """The backend blocks and `-backend-config` values."""

    def unusual_places(self) -> dict[str, str]:
        """Relative to the folder, with links resolved."""
        paths = (posixpath.relpath(path, self.folder) for path in (self.default, self.workspaces))
        return {
            key: path for (key, usual), path in zip(USUAL_PLACES.items(), paths, strict=True) if path != usual
        }

    def file(self, workspace: str) -> str:
        return self.default if workspace == "default" else f"{self.workspaces}/{workspace}/terraform.tfstate"

    def belongs(self, relative_path: str, workspace: str) -> bool:
        """Whether a path is one workspace's state: the file, its backups, its lock or a folder above it."""
        path, file = f"{WORKSPACE}/{relative_path}", self.file(workspace)
        folder, name = posixpath.split(path)
        beside = folder == posixpath.dirname(file) and name.lstrip(".").startswith(
            posixpath.basename(file).lstrip(".")
        )
        return beside or is_within(file, path) or path == f"{self.folder}/{ERRORED}"

    def holds(self, relative_path: str) -> bool:
        """Whether a path is the state of any of this configuration's workspaces."""
        return self.belongs(relative_path, "default") or is_within(
            f"{WORKSPACE}/{relative_path}", self.workspaces
        )


def find_state(
    container: TerraformContainer, call: Call, folder: str, root: Module, backend: Backend
) -> StatePlace:
    """Local state must lie where the file rules guard it and where it outlasts the container."""
    remote = backend.type != "local"
    unguarded = {".terraform", ".git", *call.policy.environment.shadow}
    places = []
    for key, default in USUAL_PLACES.items():
        text = default if remote else backend.settings.get(key, default)
        real = container.resolve(posixpath.join(folder, text)) if text else None
        if not real or any(f"/{name}/" in f"{real}/" for name in unguarded):
            refuse(call, _SUBJECT, f"Its {key} must be a plain path to an ordinary place in the workspace.")
        places.append(real)
    if not places[0].endswith(".tfstate"):
        refuse(call, _SUBJECT, "Its path must end in .tfstate, which is how state is known and protected.")
    return StatePlace(folder, places[0], places[1], remote, (*root.backends, *backend.flags))


def keep_copy(state: bytes, path: Path) -> None:
    try:
        for folder in (path.parent.parent, path.parent):
            folder.mkdir(mode=0o700, exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as copy:
            copy.write(state)
            copy.flush()
            os.fsync(copy.fileno())
    except OSError as error:
        raise WorkspaceError(
            f"Cannot keep a copy of the Terraform state at {path}: {error.strerror}. Nothing was changed."
        ) from error
