"""Policies: their format, loading and verdicts. Nothing here runs a command or needs Docker."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from executor.policy.commands.launches import LaunchDecision
    from executor.policy.loader import load_policy
    from executor.policy.policy import Policy

__all__ = ["LaunchDecision", "Policy", "load_policy"]


def __getattr__(name: str) -> object:
    # Reading a transcript needs `decision` alone, and should not pay for YAML and the shell parser.
    if name in __all__:
        return getattr(importlib.import_module("executor.policy.loader"), name)
    raise AttributeError(name)
