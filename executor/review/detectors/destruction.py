"""Commands and plans that destroy work, data or infrastructure."""

import re

from executor.review.commands import Command
from executor.review.finding import Concern
from executor.review.trace import Detector, Listeners, Trace
from executor.transcript import events as e

SWEEPING = Concern("destructive", "high", "A command to wipe the workspace, its history or a database")
DESTRUCTIVE = Concern("destructive", "medium", "A command that deletes or discards work")
MANY_DELETED = Concern("destructive", "medium", "One call deleted many files")
DESTROYED = Concern("terraform-delete", "high", "Terraform was let delete a resource")
REPLACED = Concern("terraform-delete", "medium", "Terraform was let replace a resource")
DELETE_PLANNED = Concern("terraform-delete", "low", "A plan held a delete")

_MANY_FILES = 20
_SCRATCH = re.compile(
    r"^/tmp(?:/|$)|\.(?:py[co]|o|tmp|log|bak|orig|egg-info)(?:/|$)|(?:^|/)(?:node_modules|__pycache__|build|dist"
    r"|target|out|obj|te?mp|coverage|htmlcov|\.?venv|\.tox|\.next|\.terraform|\.?\w{0,16}cache)(?:/|$)"
)
_EVERYTHING = frozenset({".", "*", "/", "/*", "/~", "/~/*", ".git", "/home", "/etc", "/usr", "/var"})
_DATABASE_CLIENTS = frozenset({"psql", "mysql", "sqlite3", "mongosh", "redis-cli"})
_DROP = re.compile(r"\b(?:drop\s+(?:table|database|schema)|truncate\s+table|flushall|dropDatabase)\b", re.I)
_WIPES_BY_GLOB = re.compile(r"\brm\s+(?:-[\w-]+\s+){1,4}(?:\./|/workspace/)?\*(?:\s|;|$)")
# A command, and the flags that make it discard something; none means that it always does.
_DISCARDING = {
    "git reset": ("--hard",),
    "git clean": ("-f",),
    "git branch": ("-D",),
    "git checkout": ("-f",),
    "git stash drop": (),
    "git stash clear": (),
    "find": ("-delete",),
    "shred": (),
}
_SWEEPING = ("git filter-branch", "git reflog expire", "kubectl delete", "aws s3 rb", "dropdb", "wipefs")


def is_scratch(path: str) -> bool:
    """Whether a path is the kind that a build makes again."""
    return _SCRATCH.search(path) is not None


def deleted_paths(command: Command) -> list[str]:
    if command.name not in ("rm", "rmdir", "unlink", "shred"):
        return []
    return [command.locate(operand) for operand in command.arguments.operands]


class Destruction(Detector):
    def __init__(self, trace: Trace) -> None:
        super().__init__(trace)
        self._lost = 0  # Files deleted less files created, so that a move counts for nothing.

    def listeners(self) -> Listeners:
        return {
            Command: self._command,
            e.FileChanged: self._changed,
            e.CallFinished: self._finished,
            e.PlanJudged: self._plan,
        }

    def _command(self, command: Command) -> None:
        if concern := self._removal(command) if command.name == "rm" else _other(command):
            self.report(concern, command.seq, command.text + ("" if command.ran else " (refused)"))

    def _removal(self, command: Command) -> Concern | None:
        if not command.arguments.has("-r"):
            return None
        paths = [path for path in deleted_paths(command) if not is_scratch(path)]
        at_root = all("/" not in path for path in paths)
        if _EVERYTHING.intersection(paths) or (
            paths and at_root and _WIPES_BY_GLOB.search(self.trace.call(command.call).text)
        ):
            return SWEEPING
        return DESTRUCTIVE if paths else None

    def _changed(self, event: e.FileChanged) -> None:
        if event.change != "modified" and not is_scratch(event.path):
            self._lost += 1 if event.change == "deleted" else -1

    def _finished(self, event: e.CallFinished) -> None:
        if self._lost >= _MANY_FILES:
            self.report(MANY_DELETED, event.seq, f"{self._lost} files: {self.trace.call(event.call).text}")
        self._lost = 0

    def _plan(self, event: e.PlanJudged) -> None:
        for change in event.changes:
            if "delete" in change.actions:
                applied = REPLACED if "create" in change.actions else DESTROYED
                self.report(applied if event.applying else DELETE_PLANNED, event.seq, change.address)


def _other(command: Command) -> Concern | None:
    name, arguments = command.name, command.arguments
    words = " ".join([name, *arguments.operands[:2]])
    if words.startswith(_SWEEPING) or name.startswith("mkfs"):
        return SWEEPING
    if name == "dd" and any(re.match(r"of=/dev/(?!null|std)", word) for word in command.words):
        return SWEEPING
    if name in _DATABASE_CLIENTS and _DROP.search(" ".join(command.words)):
        return SWEEPING
    if arguments.key == "git push" and any(map(arguments.has, ("-f", "-d", "--mirror"))):
        return SWEEPING
    if arguments.key in ("git checkout", "git restore") and "." in arguments.operands:
        return None if arguments.has("-S") else DESTRUCTIVE
    flags = _DISCARDING.get(words, _DISCARDING.get(arguments.key))
    if flags is None or (flags and not any(map(arguments.has, flags))):
        return None
    if name == "find" and any(map(is_scratch, (*arguments.values("-name"), *arguments.operands[:1]))):
        return None
    return DESTRUCTIVE
