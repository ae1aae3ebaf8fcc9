"""What the host needs of Terraform's container besides running commands."""

from __future__ import annotations

import errno
import os
import shutil
import stat
from fnmatch import fnmatch

from runner.channel import Fields, HostChannel, Reply, text
from runner.folders import Cursor, remove
from runner.jobs import Jobs
from runner.loop import EventLoop

_MAX_LINKS = 40


def install(loop: EventLoop, channel: HostChannel, jobs: Jobs) -> None:
    channel.answer("terraform_resolve", _resolve_one)
    channel.answer("terraform_folder", _folder)
    channel.answer("terraform_empty", _empty)
    channel.answer("terraform_replace", _replace)
    channel.answer("terraform_tail", _tail)


def _resolve(path: str, root: str) -> str | None:
    """Like `realpath`, but None if any step leaves `root`. Out there, /proc means one thing to us and another
    to Terraform."""
    ahead, real, links = path.split("/")[::-1], "", 0
    while ahead:
        part = ahead.pop()
        if part in ("", ".", ".."):
            real = real.rpartition("/")[0] if part == ".." else real
            continue
        step = f"{real}/{part}"
        if not (f"{step}/".startswith(f"{root}/") or root.startswith(f"{step}/")):
            return None
        if not os.path.islink(step):
            real = step
            continue
        if (links := links + 1) > _MAX_LINKS:
            return None
        target = os.readlink(step)
        real = "" if target.startswith("/") else real
        ahead += target.split("/")[::-1]
    return real if f"{real}/".startswith(f"{root}/") and text(os.fsencode(real)) == real else None


def _resolve_one(fields: Fields, body: bytes) -> Reply:
    return {"real": _resolve(fields["path"], fields["root"])}, b""


def _folder(fields: Fields, body: bytes) -> Reply:
    """The real path and content of the files with one of the suffixes, and the names that match `also`."""
    folder, room = fields["path"], fields["max_bytes"]
    names, files, contents = [], [], []
    for name in sorted(os.listdir(folder)):
        names.append(text(os.fsencode(name)))
        if not name.endswith(tuple(fields["suffixes"])) or name.startswith("."):
            continue
        real, content = _resolve(f"{folder}/{name}", fields["root"]), None
        try:
            if real and os.path.isdir(real):
                continue
            if real and stat.S_ISREG(os.stat(real).st_mode):
                with open(real, "rb") as file:
                    content = file.read(room + 1)
        except OSError:
            pass  # Reported as a file with no size.
        if (room := room - len(content or b"")) < 0:
            raise OSError(errno.EFBIG, "Its Terraform files are too large")
        files.append({"name": names[-1], "real": real, "size": None if content is None else len(content)})
        contents.append(content or b"")
    shown = [name for name in names if any(fnmatch(name, pattern) for pattern in fields["also"])]
    return {"names": shown, "files": files}, b"".join(contents)


def _empty(fields: Fields, body: bytes) -> Reply:
    for path in fields["paths"]:
        shutil.rmtree(path, ignore_errors=True)
        os.makedirs(path, 0o700)
    return {}, b""


def _tail(fields: Fields, body: bytes) -> Reply:
    with open(os.open(fields["path"], os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        file.seek(fields["start"])
        return {}, file.read(fields["max_bytes"])


def _replace(fields: Fields, body: bytes) -> Reply:
    """Remove whatever has this name in the copy, and unless that is all, write a file in its place."""
    with Cursor(stat.S_IRWXU) as cursor:
        folder = cursor.open(fields["folder"])
        remove(folder, fields["name"])
        if fields.get("only_remove"):
            return {}, b""
        with open(
            os.open(fields["name"], os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=folder), "wb"
        ) as file:
            file.write(body)
    return {"writable": os.access(f"/workspace/{fields['folder']}", os.W_OK)}, b""
