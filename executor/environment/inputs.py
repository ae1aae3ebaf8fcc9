"""The manifests that the set-up step depends on, and a digest of the dependencies that they declare."""

import hashlib
import json
import re
import tomllib
from contextlib import suppress
from typing import Any

from executor.policy.patterns import covering_regex, pattern_names
from executor.policy.schema import Setup
from executor.workspace.source import WorkTree

MANIFESTS = (
    *(
        "requirements*.txt",
        "requirements/*.txt",
        "constraints*.txt",
        "pyproject.toml",
        "setup.cfg",
        "setup.py",
    ),
    *(
        "package.json",
        "package-lock.json",
        "npm-shrinkwrap.json",
        "pnpm-lock.yaml",
        "*.lock",
        "Cargo.toml",
        "go.mod",
    ),
)
_PARSED_BYTES = 1 << 20
# By a file's name, the tables and keys that cannot change what is installed.
_IRRELEVANT = {
    "pyproject.toml": re.compile(
        r"project\.(version|description|readme|license.*|authors|maintainers|keywords|classifiers|urls)"
        r"|tool\.(?!(uv|poetry|pdm|setuptools.*|hatch|flit|maturin|scikit-build|meson-python)$)[^.]+"
    ),
    "package.json": re.compile(
        r"version|description|keywords|license|author|repository|homepage|bugs|files|jest|prettier|eslintConfig"
        r"|scripts\.(?!(pre|post)?(install|prepare)$).+"
    ),
    "Cargo.toml": re.compile(r"package\.(?!(name|build|edition)$).+|lints|badges|bin|test|bench|example"),
}


class Inputs:
    def __init__(self, setup: Setup, source: WorkTree) -> None:
        patterns = (covering_regex(pattern_names(pattern)) for pattern in setup.inputs or MANIFESTS)
        self._covers, self._source = re.compile("|".join(patterns), re.DOTALL).match, source

    def includes(self, path: str) -> bool:
        return self._covers(f"{path}/") is not None

    def digest(self) -> str:
        source, digest = self._source, hashlib.sha256()
        for path in sorted(filter(self.includes, source.paths())):
            with suppress(OSError):
                if (
                    (entry := source.current(path))
                    and entry.is_file
                    and source.access(path, entry) != "hidden"
                ):
                    irrelevant, declared = _IRRELEVANT.get(path.rpartition("/")[2]), None
                    if irrelevant and entry.size < _PARSED_BYTES:
                        declared = _declared(path, b"".join(source.read(path, entry)), irrelevant)
                    digest.update(ascii((path, declared or entry.content)).encode())
        return digest.hexdigest()


def _declared(path: str, content: bytes, irrelevant: re.Pattern[str]) -> list[tuple[str, Any]] | None:
    try:
        document = (json.loads if path.endswith(".json") else tomllib.loads)(content.decode("utf-8-sig"))
        settings = [
            (f"{key}.{inner}" if inner else key, each)
            for key, value in document.items()
            if not irrelevant.fullmatch(key)
            for inner, each in (value.items() if isinstance(value, dict) else [("", value)])
        ]
    except (ValueError, AttributeError, RecursionError):
        return None
    return [("", ""), *sorted(setting for setting in settings if not irrelevant.fullmatch(setting[0]))]
