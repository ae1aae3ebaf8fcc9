"""How the file tools reach a path: judged as named, and again wherever a link leads."""

import errno
import posixpath
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Literal

from executor.checkpoints.entry import Change
from executor.paths import WORKSPACE
from executor.policy import Policy
from executor.policy.decision import Decision
from executor.sandbox.channel import Fields, RunnerError
from executor.tools.base import ToolError
from executor.tools.call import Call

Use = Literal["read", "write"]

# Listed, but not entered, unless asked for by name.
BULKY_FOLDERS = [".git/", ".hg/", ".venv/", "venv/", "node_modules/", "__pycache__/", ".terraform/"]
_MAX_PATH = 4096
_MAX_LINKS = 4
_SEARCHED_ENTRIES = 2000
STALE = "has changed since you read it. Read it again, then make your change."
_CAUSES: dict[int | None, str] = {
    errno.ENOENT: "does not exist.",
    errno.EISDIR: "is a folder. Use list_files to see what is in it.",
    errno.ENOTDIR: "is not a folder, or leads through something that is not one.",
    errno.ESTALE: STALE,
    errno.EXDEV: "is on another mount than its new place. Use mv in bash.",
}


class SeenFiles:
    def __init__(self) -> None:
        self.versions: dict[str, str] = {}
        """By container path, the key of each file's content as the agent last saw it."""
        self.warned: set[str] = set()
        """Files that a write was refused for, with word of what it would have lost."""

    def follow(self, changes: Iterable[Change]) -> None:
        """A change that the agent made to the version it saw is no reason to refuse its next write."""
        for change in changes:
            path = f"{WORKSPACE}/{change.path}"
            if change.before and self.versions.get(path) == (change.before.content or b"").hex():
                del self.versions[path]
                if change.after:
                    self.versions[path] = (change.after.content or b"").hex()


def absolute(path: str) -> str:
    if not path.strip() or "\0" in path or len(path) > _MAX_PATH:
        raise ToolError(f"A path has 1 to {_MAX_PATH} characters and no NUL. Give one such as notes.txt.")
    if path.partition("/")[0] in ("~", "$HOME", "$PWD"):
        raise ToolError("Only the shell expands ~ and variables. Give a path relative to the workspace.")
    return "/" + posixpath.normpath(posixpath.join(WORKSPACE, path)).lstrip("/")


def shown(path: str) -> str:
    """Relative where it lies in the workspace."""
    return "." if path == WORKSPACE else path.removeprefix(f"{WORKSPACE}/")


def judge(policy: Policy, path: str, use: Use) -> Decision:
    return policy.check_path(absolute(path), use)


def operate(
    call: Call, op: str, use: Use, path: str, body: bytes = b"", seen: SeenFiles | None = None, **fields: Any
) -> tuple[Fields, bytes]:
    """Have the runner do `op`. The reply's `path` is the real path that it was done on."""
    fields["path"] = absolute(path)
    for _ in range(_MAX_LINKS):
        try:
            version = seen.versions.get(fields["path"]) if seen else None
            reply, data = call.container.channel.request(op, body, seen=version, **fields)
        except RunnerError as error:
            raise FileError(call, fields["path"], error) from None
        if "link" not in reply:
            return reply | {"path": fields["path"]}, data
        call.require(judge(call.policy, reply["real"], use))
        fields["path" if reply["link"] == fields["path"] else "new_path"] = absolute(reply["real"])
    raise ToolError(f"{path} leads through a loop of links.")


class FileError(ToolError):
    def __init__(self, call: Call, path: str, error: RunnerError) -> None:
        self.errno = error.errno
        self._call = call
        self._path = path
        self._cause = _CAUSES.get(error.errno) or f"cannot be used: {error.strerror}."

    def __str__(self) -> str:
        message = f"{shown(self._path)} {self._cause}"
        if self.errno == errno.ENOENT and (nearest := self._nearest()):
            message += f" Did you mean {' or '.join(nearest)}?"
        return message

    def _nearest(self) -> list[str]:
        import difflib

        names: list[str] = []
        with suppress(RunnerError):
            bounds = {"depth": 8, "max_entries": _SEARCHED_ENTRIES, "skip": BULKY_FOLDERS}
            listing, _ = self._call.container.channel.request("list", b"", path=WORKSPACE, **bounds)
            names = [name.rstrip("/") for name in listing["names"]]
        names = [name for name in names if self._call.policy.files.access(name) != "hidden"]
        base = posixpath.basename(self._path).lower()
        namesakes = [name for name in names if posixpath.basename(name).lower() == base]
        return namesakes[:3] or difflib.get_close_matches(shown(self._path), names, n=1, cutoff=0.7)
