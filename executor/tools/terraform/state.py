"""Where a configuration keeps its state, and the copies kept outside the workspace."""

import os
import posixpath
from pathlib import Path

from msgspec import Struct

from executor.errors import WorkspaceError
from executor.policy import Policy
from executor.policy.terraform.sources import Module
from executor.policy.terraform.syntax import Body, SourceError, literal, parse
from executor.sandbox.types import WORKSPACE
from executor.tools.terraform.container import Container

ERRORED = "errored.tfstate"
_WORKSPACES = "terraform.tfstate.d"


class StatePlaceError(ValueError):
    """Local state would lie where it is not safe."""


class StatePlace(Struct, frozen=True):
    """All paths are real. A remote backend has these too: `init` looks there for state to migrate."""

    folder: str
    default: str
    workspaces: str
    remote: bool

    def file(self, workspace: str) -> str:
        return self.default if workspace == "default" else f"{self.workspaces}/{workspace}/terraform.tfstate"

    def owns(self, relative_path: str) -> bool:
        """Whether a state file is this configuration's, as its backups and its lock are."""
        path = f"{WORKSPACE}/{relative_path}"
        folder, name = posixpath.split(path)
        beside_default = f"{folder}/{name.removeprefix('.')}".startswith(self.default)
        return (
            beside_default
            or path == f"{self.folder}/{ERRORED}"
            or f"{path}/".startswith(f"{self.workspaces}/")
        )


def find_state(
    container: Container, policy: Policy, folder: str, root: Module, backend_config: list[str]
) -> StatePlace:
    """Local state must lie where the file rules guard it and where it outlasts the container."""
    bodies = [body for name, body in root.backends if name == "local"]
    if len(root.backends) > 1 and bodies:
        raise StatePlaceError("There are several backend blocks, so it is unclear where the state is.")
    if bodies:
        bodies += [_setting(container, folder, text) for text in backend_config]
    places = []
    for key, default in (("path", "terraform.tfstate"), ("workspace_dir", _WORKSPACES)):
        text = literal([default, *(value for body in bodies for value in body.values(key))][-1])
        real = container.resolve(posixpath.join(folder, text)) if text else None
        unguarded = {".terraform", ".git", *policy.environment.shadow}
        if not real or any(f"/{name}/" in real for name in unguarded):
            raise StatePlaceError(f"Its {key} must be a plain path to an ordinary place in the workspace.")
        places.append(real)
    if not places[0].endswith(".tfstate"):
        raise StatePlaceError("Its path must end in .tfstate, which is how state is known and protected.")
    return StatePlace(folder, places[0], places[1], remote=bool(root.backends) and not bodies)


def _setting(container: Container, folder: str, text: str) -> Body:
    """One `-backend-config`, which is `key=value` or a file."""
    key, equals, value = text.partition("=")
    if equals or not text:
        return Body(((key.strip(), value),))
    try:
        return parse(text, container.read_in_workspace(posixpath.join(folder, text)))
    except SourceError as error:
        raise StatePlaceError(f"{text} cannot be checked: {error}.") from error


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
