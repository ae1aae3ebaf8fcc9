"""The errors that end a command. Each message gives the cause, then the remedy."""


class ExecutorError(Exception):
    """Something the user can put right; the command line prints it without a traceback."""


class PolicyError(ExecutorError):
    """A policy cannot be loaded."""


class SandboxError(ExecutorError):
    """The engine, the image or the container is not usable."""


class SetupError(SandboxError):
    """The set-up step failed, or was not allowed to run."""

    def __init__(self, message: str, command: str = "") -> None:
        super().__init__(message)
        self.command = command


class WorkspaceError(ExecutorError):
    """The workspace cannot be used, checkpointed or restored."""


class GitError(WorkspaceError):
    """Why a repository cannot be shown, or cannot take a commit."""


class TranscriptError(ExecutorError):
    """A transcript cannot be written, found or read."""


class ModelError(ExecutorError):
    """The model or its server is not usable."""


class CheckError(ExecutorError):
    """A task's check cannot run at all."""


class Terminated(SystemExit):
    """SIGTERM or SIGHUP: the running command is stopped as by Ctrl-C, and then the run ends."""
