"""Where executor keeps its settings, its state and its cache."""

import os
import re
from hashlib import sha256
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


def project_policy(root: Path) -> Path:
    """Where `executor init` keeps a folder's policy. It is outside the folder, so no agent can write it."""
    name = re.sub(r"[^\w.-]", "_", root.name, flags=re.ASCII)[:60]
    return config_file().parent / "projects" / f"{name}-{sha256(os.fsencode(root)).hexdigest()[:12]}.yaml"


def default_policy(root: Path, basics: Basics) -> str:
    """EXECUTOR_POLICY, then the folder's own, then the config file's."""
    own = project_policy(root)
    return str(own) if not os.environ.get("EXECUTOR_POLICY") and own.exists() else basics.policy


def default_state_dir() -> Path:
    return _user_folder("XDG_STATE_HOME", ".local/state")


def default_cache_dir() -> Path:
    return _user_folder("XDG_CACHE_HOME", ".cache")


def full_path(path: str | os.PathLike[str]) -> Path:
    return Path(path).expanduser().resolve()
