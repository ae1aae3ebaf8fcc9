"""Keeps what the host relies on out of the agent's reach."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

from executor.errors import WorkspaceError
from executor.resources import POLICIES, SANDBOX_IMAGE


def refuse_to_share(folder: Path, private: Mapping[str, Path], sockets: Iterable[str]) -> None:
    """Raise if mounting `folder` would hand over the machine. `private` maps descriptions to paths."""
    reserved = [("the root folder", Path("/")), ("your home folder", Path.home()), *private.items()]
    reserved += [("the engine's socket", Path(socket)) for socket in sockets]
    for what, path in reserved:
        real = path.resolve()
        # The same folder may have several names, by a bind mount or a file system that ignores case.
        if any(_same(folder, above) for above in (real, *real.parents)):
            relation = "is" if _same(folder, real) else "contains"
            raise WorkspaceError(
                f"{folder} {relation} {what}, so it cannot be shared. Choose a project's folder."
            )
    for what, path in [*private.items(), *(("a system folder", Path(name)) for name in ("/proc", "/sys"))]:
        if folder.is_relative_to(path.resolve()):
            raise WorkspaceError(
                f"{folder} is inside {what}, so it cannot be shared. Choose a project's folder."
            )


def _same(one: Path, other: Path) -> bool:
    return os.path.exists(one) and os.path.exists(other) and os.path.samefile(one, other)


def own_code_in(workspace: Path) -> list[Path]:
    """The parts of this program that lie in the workspace, as in its checkout or a venv."""
    parts = (Path(__file__).parent, POLICIES, SANDBOX_IMAGE, Path(sys.prefix))
    return [part.resolve() for part in parts if part.resolve().is_relative_to(workspace)]


@contextmanager
def no_imports_from(workspace: Path) -> Iterator[None]:
    """A script's folder comes first on Python's path, so an agent's `difflib.py` would run on the host."""
    folders = [
        Path(entry).absolute() for entry in sys.path if Path(entry).resolve().is_relative_to(workspace)
    ]
    guard = _ImportGuard(tuple(f"{folder}{os.sep}" for folder in folders))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), guard)
    try:
        yield
    finally:
        sys.meta_path.remove(guard)


class _ImportGuard:
    def __init__(self, writable: tuple[str, ...]) -> None:
        self._writable = writable
        self._since = time.time() - 0.01  # File times lag the clock by up to a tick.

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not self._writable:
            return None
        folders = sys.path if path is None else path
        spec = PathFinder.find_spec(name, folders)
        if spec is None or not self._is_planted(spec):
            return spec
        for folder in folders:
            spec = PathFinder.find_spec(name, [folder])
            if spec and spec.origin and not self._is_planted(spec):
                return spec
        raise ModuleNotFoundError(f"{name} was written during a run in that workspace", name=name)

    def _is_planted(self, spec: ModuleSpec) -> bool:
        if not spec.origin or not spec.origin.startswith(self._writable):
            return False
        # Renaming a package into place changes only its folder's time.
        file = Path(spec.origin)
        package = [file.parent] if spec.submodule_search_locations else []
        return any(os.lstat(part).st_ctime >= self._since for part in (file, *package))
