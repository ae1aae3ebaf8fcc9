"""A project's files, for reading manifests. They are untrusted: no link is followed, and sizes are
bounded."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from executor.checkpoints.tree import Tree
from executor.errors import WorkspaceError
from executor.paths import child, parent, upwards
from executor.policy.files import FileRules

_MAX_DEPTH = 4
_MAX_BYTES = 8 << 20
_NOT_THE_PROJECT = re.compile(r"\..*|node_modules|venv|vendor|third[_-]?party|target|build|dist|__pycache__")
_SAMPLES = re.compile(
    r"(?:^|/)(?:examples?|samples?|tests?|testdata|fixtures|docs?|benchmarks?|fuzz\w*)(?:/|$)"
)
_PLAIN_NAME = re.compile(r"[\w@+][\w@+. -]*")


class ProjectFiles:
    def __init__(self, root: Path, rules: FileRules) -> None:
        self._tree = Tree(str(root))
        self.names: dict[str, list[str]] = {}
        """The ordinary files of each folder, nearest first."""
        for folder in (ahead := [""]):
            try:
                entries = sorted(os.scandir(root / folder), key=lambda entry: entry.name)
            except OSError:
                continue
            entries = [each for each in entries if rules.access(child(folder, each.name)) != "hidden"]
            self.names[folder] = [each.name for each in entries if each.is_file(follow_symlinks=False)]
            ahead += [
                child(folder, each.name)
                for each in entries
                if each.is_dir(follow_symlinks=False) and folder.count("/") + 1 < _MAX_DEPTH
                if _PLAIN_NAME.fullmatch(each.name) and not _NOT_THE_PROJECT.fullmatch(each.name)
            ]

    def has(self, path: str) -> bool:
        return path.rpartition("/")[2] in self.names.get(parent(path), ())

    def matching(self, *patterns: str, below: str = "") -> list[str]:
        paths = (
            child(folder, name)
            for folder, names in self.names.items()
            if below in upwards(folder)
            for name in names
        )
        return [
            path for path in paths if any(fnmatchcase(path.rpartition("/")[2], each) for each in patterns)
        ]

    def folders_with(self, *patterns: str, nested: bool = False) -> list[str]:
        """Unless `nested`, only those with no such folder above them. Samples and tests do not count."""
        found = dict.fromkeys(
            folder for folder in map(parent, self.matching(*patterns)) if not _SAMPLES.search(folder)
        )
        return [
            each for each in found if nested or not each or found.keys().isdisjoint(upwards(parent(each)))
        ]

    def content(self, path: str) -> bytes:
        """Empty if there is no such file."""
        if not self.has(path) or not (info := self._tree.status(path)):
            return b""
        if info.st_size > _MAX_BYTES:
            raise WorkspaceError(
                f"{path} is over {_MAX_BYTES >> 20} MiB, which is too large for a manifest. Check it."
            )
        with self.reading(path):
            return b"".join(self._tree.read(path))

    def text(self, path: str) -> str:
        return self.content(path).decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def data(self, path: str) -> dict[str, Any]:
        parse: Callable[[str], Any] = json.loads if path.endswith(".json") else tomllib.loads
        with self.reading(path):
            return dict(parse(text)) if (text := self.text(path)).strip() else {}

    @contextmanager
    def reading(self, path: str) -> Iterator[None]:
        """Whatever goes wrong within is that file's fault."""
        try:
            yield
        except (OSError, ValueError, TypeError, AttributeError, LookupError, RecursionError) as error:
            raise WorkspaceError(f"Cannot understand {path}: {error}. Correct it, and try again.") from error
