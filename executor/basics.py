"""The few settings that every command needs. Importing the rest takes as long as most commands do."""

import os

from executor.locations import (
    DEFAULT_POLICY,
    Basics,
    config_file,
    default_cache_dir,
    default_policy,
    default_state_dir,
    full_path,
)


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


def policy_here() -> str:
    """The policy that a run in the current folder would get."""
    return default_policy(full_path("."), load_basics())
