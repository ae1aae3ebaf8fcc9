"""Reaches the copy's folders whatever their modes, and through no link that a command has put there."""

from __future__ import annotations

import os
import stat

_OPEN = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_REMOVAL_DEPTH = 50


class Cursor:
    """Holds one chain of folders open, each with the permission `bits` lent to it meanwhile."""

    def __init__(self, bits: int) -> None:
        self._bits = bits
        self._chain: list[tuple[str, int, int | None]] = []

    def __enter__(self) -> Cursor:
        return self

    def __exit__(self, *failure: object) -> None:
        while self._chain:
            self._leave()

    def open(self, path: str) -> int:
        chain = self._chain
        while len(chain) > 1 and not f"{path}/".startswith(f"{chain[-1][0]}/"):
            self._leave()
        if chain and chain[-1][0] == path:
            return chain[-1][1]
        folder, _, name = path.rpartition("/")
        above, name = (self.open(folder), name) if path else (None, "/workspace")
        mode = os.lstat(name, dir_fd=above).st_mode
        locked = stat.S_ISDIR(mode) and mode & self._bits != self._bits
        if locked:
            os.chmod(name, mode | self._bits, dir_fd=above)
        chain.append((path, os.open(name, _OPEN, dir_fd=above), mode if locked else None))
        return chain[-1][1]

    def _leave(self) -> None:
        _, fd, mode = self._chain.pop()
        if mode is not None:
            os.fchmod(fd, mode)
        os.close(fd)


def remove(folder: int, name: str, top: int | None = None, depth: int = 0) -> None:
    """Remove anything, if it is there. What is nested deeply is moved up first, so no stack overflows."""
    try:
        os.unlink(name, dir_fd=folder)
    except FileNotFoundError:
        pass
    except IsADirectoryError:
        os.chmod(name, 0o700, dir_fd=folder)
        if depth > _REMOVAL_DEPTH:
            os.rename(name, os.urandom(8).hex(), src_dir_fd=folder, dst_dir_fd=top)
            return
        inner = os.open(name, _OPEN, dir_fd=folder)
        try:
            while names := os.listdir(inner):
                for each in names:
                    remove(inner, each, top or inner, depth + 1)
        finally:
            os.close(inner)
        os.rmdir(name, dir_fd=folder)
