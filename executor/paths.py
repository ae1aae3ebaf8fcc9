"""Paths in the workspace. They are relative to it, and "" is the workspace itself."""

from collections.abc import Iterator

WORKSPACE = "/workspace"
HOME = "/tmp/home"
"""Where containers have it."""


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def child(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def upwards(path: str) -> Iterator[str]:
    """The path, then each folder around it, ending with the workspace."""
    while path:
        yield path
        path = parent(path)
    yield ""


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def is_dot_git(path: str) -> bool:
    return path.rpartition("/")[2].lower() == ".git"


def repository_of(path: str) -> str | None:
    """The outermost `.git` that the path is or lies in."""
    return next(filter(is_dot_git, reversed(list(upwards(path)))), None) if ".git" in path.lower() else None
