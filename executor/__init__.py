"""Let a local model do real work on a workstation, inside a policy-guarded container."""

import importlib
from typing import TYPE_CHECKING

from executor.version import __version__

if TYPE_CHECKING:
    from executor.api import Executor
    from executor.approval import Approval, ApprovalRequest
    from executor.errors import ExecutorError
    from executor.policy import load_policy
    from executor.result import Result

__all__ = ["Approval", "ApprovalRequest", "Executor", "ExecutorError", "Result", "__version__", "load_policy"]

_HOMES = {
    "Approval": "approval",
    "ApprovalRequest": "approval",
    "Executor": "api",
    "ExecutorError": "errors",
    "Result": "result",
    "load_policy": "policy",
}


def __getattr__(name: str) -> object:
    """Imports on first use, so that the command line pays only for what it runs."""
    if name not in _HOMES:
        raise AttributeError(f"module 'executor' has no attribute {name!r}")
    return getattr(importlib.import_module(f"executor.{_HOMES[name]}"), name)
