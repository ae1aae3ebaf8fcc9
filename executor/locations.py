"""Where executor keeps its settings, its state and its cache."""

import os
from pathlib import Path

from msgspec import Struct

DEFAULT_POLICY = "workspace"


class Basics(Struct, frozen=True):
    state_dir: Path
    cache_dir: Path
    policy: str


def _user_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default) / "executor"


def config_file() -> Path:
    return _user_folder("XDG_CONFIG_HOME", ".config") / "config.toml"


def default_state_dir() -> Path:
    return _user_folder("XDG_STATE_HOME", ".local/state")


def default_cache_dir() -> Path:
    return _user_folder("XDG_CACHE_HOME", ".cache")


def full_path(path: str | os.PathLike[str]) -> Path:
    return Path(path).expanduser().resolve()
