"""The workspace on the host: file rules as mounts, change tracking, checkpoints, diff and undo."""

from executor.workspace.live import Workspace
from executor.workspace.report import CallChanges

__all__ = ["CallChanges", "Workspace"]
