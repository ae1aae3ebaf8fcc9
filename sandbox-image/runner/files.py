"""File operations for the file tools.

None follows a link: where a path holds one, the reply is the real path, for the host to judge and ask again.
That also keeps a command from steering the runner into its own /proc entries.
"""

from __future__ import annotations

import errno
import io
import os
import stat
from collections.abc import Callable

from runner.channel import Fields, HostChannel, Reply, text

_CHUNK = 1 << 20  # As in the checkpoints, so that a version is also the key of the content there.
_MAX_FILE_BYTES = 1 << 30  # Reading holds up the loop, at about a second for this much.
_NO_FOLLOW = os.O_NOFOLLOW | os.O_NONBLOCK
_Operation = Callable[[int, str, Fields, bytes], Reply]


class _LinkInPath(Exception):
    """The path that holds a link."""


def install(channel: HostChannel) -> None:
    for name, operation in {"read": _read, "write": _write, "list": _list, "rename": _rename}.items():
        channel.answer(name, _in_parent(operation))
    channel.answer("make_folder", _in_parent(_make_folder))
    channel.answer("installed", _is_installed)


def _is_installed(fields: Fields, body: bytes) -> Reply:
    folders = (fields["PATH"] or os.environ["PATH"]).split(":")
    return {"found": any(os.path.isfile(f"{folder}/{fields['name']}") for folder in folders)}, b""


def _in_parent(operation: _Operation) -> Callable[[Fields, bytes], Reply]:
    def serve(fields: Fields, body: bytes) -> Reply:
        folder = None
        try:
            folder, name = _open_parent(fields["path"], create=operation is _write)
            if operation is not _rename and _is_link(folder, name):
                raise _LinkInPath(fields["path"])
            return operation(folder, name, fields, body)
        except _LinkInPath as link:
            parent, name = os.path.split(link.args[0])
            moves_link = operation is _rename
            real = (
                os.path.join(os.path.realpath(parent), name) if moves_link else os.path.realpath(link.args[0])
            )
            return {"link": link.args[0], "real": text(os.fsencode(real))}, b""
        finally:
            if folder is not None:
                os.close(folder)

    return serve


def _open_parent(path: str, create: bool) -> tuple[int, str]:
    *parents, name = path.split("/")[1:]
    if (parents or [name])[0] in ("proc", "sys", "dev"):
        raise OSError(errno.EPERM, "Not an ordinary file")
    folder = os.open("/", os.O_PATH)
    for parent in parents:
        try:
            if _is_link(folder, parent):
                raise _LinkInPath(path)
            if create and not _status(folder, parent):
                os.mkdir(parent, dir_fd=folder)
            inner = os.open(parent, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
        finally:
            os.close(folder)
        folder = inner
    return folder, name or "."


def _status(folder: int, name: str) -> os.stat_result | None:
    try:
        return os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return None


def _is_link(folder: int, name: str) -> bool:
    status = _status(folder, name)
    return status is not None and stat.S_ISLNK(status.st_mode)


def _open_file(folder: int, name: str) -> io.FileIO:
    fd = os.open(name, os.O_RDONLY | _NO_FOLLOW, dir_fd=folder)
    status = os.fstat(fd)
    if stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_FILE_BYTES:
        return io.FileIO(fd)
    os.close(fd)
    if stat.S_ISDIR(status.st_mode):
        raise OSError(errno.EISDIR, "Is a folder")
    if stat.S_ISREG(status.st_mode):
        raise OSError(errno.EFBIG, "Larger than 1 GiB; use bash on it")
    raise OSError(errno.EPERM, "Not an ordinary file")


def _version(data: bytes) -> str:
    from hashlib import sha256

    return "".join(sha256(data[at : at + _CHUNK]).hexdigest() for at in range(0, len(data), _CHUNK))


def _read(folder: int, name: str, fields: Fields, body: bytes) -> Reply:
    """Up to `max_bytes` from after `skip_lines`, led by up to `before` bytes, and facts on the whole file."""
    skip, lines, size, version, start, last = fields.get("skip_lines", 0), 0, 0, "", 0, b"\n"
    with _open_file(folder, name) as file:
        while size <= _MAX_FILE_BYTES and (chunk := file.read(_CHUNK)):
            breaks = chunk.count(b"\n")
            if lines < skip <= lines + breaks:
                start = size + len(chunk) - len(chunk.split(b"\n", skip - lines)[-1])
            lines += breaks
            size += len(chunk)
            version, last = version + _version(chunk), chunk[-1:]
        before = min(start, fields.get("before", 0))
        data = os.pread(file.fileno(), before + min(size, fields.get("max_bytes", 0)), start - before)
    lines += last != b"\n"
    return {"size": size, "lines": lines, "before": before, "version": version}, data


def _write(folder: int, name: str, fields: Fields, body: bytes) -> Reply:
    """Write the file, unless it differs from the version `seen` or the version `loaded`."""
    before = _status(folder, name)
    if before:
        if {fields["seen"], fields["loaded"]} - {None, _read(folder, name, {}, b"")[0]["version"]}:
            raise OSError(errno.ESTALE, "Changed")
        # In place, since a rename would part it from its other names. The room is made sure of first.
        with open(os.open(name, os.O_WRONLY | _NO_FOLLOW, dir_fd=folder), "wb") as file:
            try:
                os.posix_fallocate(file.fileno(), 0, max(len(body), 1))
            except OSError:
                file.truncate(before.st_size)
                raise
            file.truncate(file.write(body))
    else:
        _replace(folder, name, io.BytesIO(body), None)
    return {"version": _version(body)}, b""


def _replace(folder: int, name: str, source: io.BytesIO | io.FileIO, like: os.stat_result | None) -> None:
    draft = f".executor-{os.urandom(6).hex()}"
    fd = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
    try:
        with open(fd, "wb") as file:
            if like:
                os.fchmod(fd, stat.S_IMODE(like.st_mode))
            while chunk := source.read(_CHUNK):
                file.write(chunk)
        os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    except OSError:
        os.unlink(draft, dir_fd=folder)
        raise


def _rename(folder: int, name: str, fields: Fields, body: bytes) -> Reply:
    status = os.lstat(name, dir_fd=folder)
    new_folder, new_name = _open_parent(fields["new_path"], create=True)
    try:
        if _status(new_folder, new_name) and not fields["overwrite"]:
            raise OSError(errno.EEXIST, "Exists")
        try:
            os.rename(name, new_name, src_dir_fd=folder, dst_dir_fd=new_folder)
        except OSError as error:
            if error.errno != errno.EXDEV or not stat.S_ISREG(status.st_mode):
                raise
            with _open_file(folder, name) as file:
                _replace(new_folder, new_name, file, status)
            os.unlink(name, dir_fd=folder)
    finally:
        os.close(new_folder)
    return {}, b""


def _list(folder: int, name: str, fields: Fields, body: bytes) -> Reply:
    """Names to `depth` levels, nearest first. A folder's name ends in a slash."""
    names: list[str] = []
    ahead = [""]
    for prefix in ahead:
        if len(names) > fields["max_entries"]:
            break
        try:
            found = _entries(f"{fields['path'].rstrip('/')}/{prefix}.")
        except (OSError, _LinkInPath):
            if not prefix:
                raise
            continue
        names += [prefix + entry for entry in found]
        if prefix.count("/") + 1 < fields["depth"]:
            ahead += [prefix + entry for entry in found if entry[-1] == "/" and entry not in fields["skip"]]
    kept = [text(os.fsencode(name)) for name in names[: fields["max_entries"]]]
    return {"names": kept, "more": len(names) > len(kept)}, b""


def _entries(path: str) -> list[str]:
    folder, name = _open_parent(path, create=False)
    try:
        fd = os.open(name, os.O_RDONLY | os.O_DIRECTORY, dir_fd=folder)
    finally:
        os.close(folder)
    try:
        return sorted(entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in os.scandir(fd))
    finally:
        os.close(fd)


def _make_folder(folder: int, name: str, fields: Fields, body: bytes) -> Reply:
    os.mkdir(name, 0o700, dir_fd=folder)
    return {}, b""
