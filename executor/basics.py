"""The few settings that every command needs. Importing the rest takes as long as most commands do."""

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


def load_basics(state_dir: str | os.PathLike[str] | None = None) -> Basics:
    # A config file is validated whole: a misspelt `policy` in it must not pass for none.
    if config_file().exists():
        from executor.settings import load_settings

        return load_settings(state_dir=state_dir).basics()
    return Basics(
        full_path(state_dir or os.environ.get("EXECUTOR_STATE_DIR") or default_state_dir()),
        full_path(os.environ.get("EXECUTOR_CACHE_DIR") or default_cache_dir()),
        os.environ.get("EXECUTOR_POLICY") or DEFAULT_POLICY,
    )
