"""Works out which real files an exec would run."""

from __future__ import annotations

import errno
import marshal
import os
import re
import stat

from runner.channel import Fields, text

_INDEX = "/opt/executor/programs.index"
_MAX_LINKS = 40
_MAX_INTERPRETERS = 5
_SHEBANG = re.compile(rb"#![ \t]*([^ \t\n\0]+)[ \t]*([^\n\0]*)")
_LOADER = re.compile(r"ld(-[^/]*|64)\.so[.0-9]*")
_LOADER_OPTIONS_WITH_VALUE = {
    *(b"--argv0", b"--audit", b"--glibc-hwcaps-mask", b"--glibc-hwcaps-prepend"),
    *(b"--inhibit-rpath", b"--library-path", b"--preload"),
}


class UnidentifiedProgram(Exception):
    """What would run cannot be told, so it does not run."""


def write_index() -> None:
    """Record the names and sizes of the programs on the image's PATH. Runs when the image is built."""
    by_file: dict[int, set[str]] = {}
    names: dict[str, set[str]] = {}
    by_size: dict[int, set[str]] = {}
    for folder in filter(os.path.isdir, os.environ["PATH"].split(":")):
        for entry in os.scandir(folder):
            if entry.is_file():
                path, status = os.path.realpath(entry), entry.stat()
                names[path] = by_file.setdefault(status.st_ino, set())
                names[path].add(entry.name)
                by_size.setdefault(status.st_size, set()).add(path)
    with open(_INDEX, "wb") as index:
        marshal.dump(({path: sorted(known) for path, known in names.items()}, by_size), index)


class Programs:
    def __init__(self) -> None:
        with open(_INDEX, "rb") as index:
            self._names, self._by_size = marshal.loads(index.read())
        with open("/proc/self/mounts") as mounts:
            points = {line.split()[1].split("\\")[0] for line in mounts} - {"/"}
        self._mounted = tuple(points)
        # The image is read-only, so what is learnt about it stays true.
        self._paths: dict[str, str] = {}
        self._files: dict[str, tuple[Fields, bytes]] = {}

    def describe(self, pid: int, path: bytes, argv: list[bytes], folder: str) -> list[Fields]:
        """The file at `path`, then its interpreters or what it loads. An OSError is the kernel's answer."""
        programs: list[Fields] = []
        loaded = False
        while len(programs) <= _MAX_INTERPRETERS:
            real = self._resolve(pid, os.fsdecode(path), folder)
            folder = f"/proc/{pid}/cwd"
            identity, start = self._files.get(real) or self._identify(real, loaded)
            programs.append({**identity, "argv": [text(word) for word in argv]})
            if shebang := _SHEBANG.match(start):
                argv = [shebang[1], *filter(None, [shebang[2].rstrip(b" \t")]), path, *argv[1:]]
            elif identity["loader"]:
                argv, loaded = _loader_command(argv), True
            else:
                argv = []
            if not argv:
                return programs
            path = argv[0]
        raise OSError(errno.ELOOP, "")

    def which(self, name: str, search_path: str | None) -> Fields:
        """The binary of the image that bash would find, if it would find one, and whether that can change."""
        lasting = True
        for folder in (search_path or os.environ["PATH"]).split(":"):
            path = f"{folder or '.'}/{name}"
            lasting = (
                lasting and path.startswith("/") and not os.path.realpath(folder).startswith(self._mounted)
            )
            try:
                [program] = self.describe(1, path.encode(), [name.encode()], "/workspace")
            except FileNotFoundError:
                continue
            except (OSError, UnidentifiedProgram, ValueError):
                break
            if path in self._paths and not program["loader"]:
                return {"path": path, "program": program, "lasting": lasting}
            break
        return {}

    def _resolve(self, pid: int, path: str, folder: str) -> str:
        """Like `realpath`, as the calling process would see it."""
        if known := self._paths.get(path):
            return known
        ahead = (path if path.startswith("/") else f"{folder}/{path}").split("/")[::-1]
        real, links, in_image = "", 0, True
        while ahead:
            part = ahead.pop()
            if part in ("", ".", ".."):
                real = real.rpartition("/")[0] if part == ".." else real
                continue
            if real == "/proc" and part in ("self", "thread-self"):
                part = str(pid)
            step = f"{real}/{part}"
            in_image = in_image and not step.startswith(self._mounted)
            if not stat.S_ISLNK(os.lstat(step).st_mode):
                real = step
                continue
            target = os.readlink(step)
            # A link in /proc leads to an open file whatever its text says: a deleted file, or a memfd.
            if step.startswith("/proc/") and not (os.path.exists(target) and os.path.samefile(step, target)):
                raise UnidentifiedProgram
            if (links := links + 1) > _MAX_LINKS:
                raise OSError(errno.ELOOP, "")
            real = "" if target.startswith("/") else real
            ahead += target.split("/")[::-1]
        if in_image and len(self._paths) < 4096:
            self._paths[path] = real
        return real or "/"

    def _identify(self, path: str, loaded: bool) -> tuple[Fields, bytes]:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or not (loaded or os.access(path, os.X_OK)):
            raise OSError(errno.EACCES, "")
        start = _read(path, 256)
        script = bool(_SHEBANG.match(start))
        if not script and not start.startswith(b"\x7fELF"):
            # The shell then reads it as a script, and no binfmt_misc handler gets to run it.
            raise OSError(errno.ENOEXEC, "")
        installed = not path.startswith(self._mounted)
        names = self._names.get(path) or self._names_of_twin(path, status.st_size)
        identity = {
            "path": text(os.fsencode(path)),
            "installed": installed,
            "names" if installed else "copy_of": names,
            "script": script,
            "loader": installed and bool(_LOADER.fullmatch(os.path.basename(path))),
        }
        if installed and not loaded:
            self._files[path] = identity, start
        return identity, start

    def _names_of_twin(self, path: str, size: int) -> list[str]:
        twins = (twin for twin in self._by_size.get(size, ()) if _read(twin, size) == _read(path, size))
        return [name for twin in twins for name in self._names[twin]]


def _read(path: str, size: int) -> bytes:
    try:
        fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except PermissionError as error:
        raise UnidentifiedProgram from error
    try:
        return os.read(fd, size)
    finally:
        os.close(fd)


def _loader_command(argv: list[bytes]) -> list[bytes]:
    position = 1
    while position < len(argv) and argv[position].startswith(b"--"):
        position += 2 if argv[position] in _LOADER_OPTIONS_WITH_VALUE else 1
    command = argv[position:]
    if command and b"/" not in command[0]:
        raise UnidentifiedProgram  # The loader would search its library path for it.
    return command
