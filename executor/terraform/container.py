"""Terraform's container: reading its files, and running one confined step in it."""

import errno
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from executor.paths import WORKSPACE
from executor.sandbox.channel import MAX_BODY_BYTES, RunnerError
from executor.terraform.carrier import OWN, Entrusted
from executor.terraform.output import Output, Stopped, failure
from executor.terraform.progress import outcome, progress_lines
from executor.tools.call import Call
from executor.tools.supervisor import CheckLaunch, execute
from executor.transcript.events import ApplyEnded

PRIVATE = "/tmp/terraform"
STEP = f"{PRIVATE}/step"
"""Emptied for each step, so that no step finds what another left: a plan, or a `~/.gitconfig`."""
HOME = f"{STEP}/home"
PLAN_FILE = f"{STEP}/plan"

_STDOUT = f"{STEP}/stdout"
_LAUNCHER = ("/usr/bin/python3", "-I", "-S", "/opt/executor/runner/landlock.py")
_MAX_FILE_BYTES = MAX_BODY_BYTES - (1 << 20)
_MAX_SOURCE_BYTES = 16 << 20  # For one module; the largest public ones have about one megabyte.
_GRACE_SECONDS = 600  # After the interrupt, Terraform still waits for the changes that it has begun.
_ABSENT = (errno.ENOENT, errno.ENOTDIR)
_NOTES = {
    None: "",
    "timeout": "Timed out (limits.terraform_seconds). Terraform was given time to save its state.",
    "interrupt": "Interrupted by the user. Terraform was given time to save its state.",
    "disk": "Stopped, because the disk was about to fill up.",
}


class File(Struct, frozen=True):
    path: str
    real: str | None
    content: bytes | None
    """None unless it is a readable, ordinary file inside the boundary."""


class Folder(Struct, frozen=True):
    path: str
    files: list[File]
    names: list[str]
    """Other files of interest, which were not read."""


class TerraformContainer:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._loaded_in: object = None
        self._shown_bytes = 0

    def request(self, operation: str, body: bytes = b"", **arguments: Any) -> tuple[dict[str, Any], bytes]:
        container = self._call.container
        if container is not self._loaded_in:
            container.channel.request("load", module="terraform")
            self._loaded_in = container
        return container.channel.request(operation, body, **arguments)

    def resolve(self, path: str, boundary: str = WORKSPACE) -> str | None:
        """The real path, unless a step on the way leaves `boundary`."""
        real: str | None = self.request("terraform_resolve", path=path, root=boundary)[0]["real"]
        return real

    def folder(
        self, path: str, boundary: str, suffixes: Sequence[str], also: Sequence[str] = ()
    ) -> Folder | None:
        try:
            fields, body = self.request(
                "terraform_folder",
                path=path,
                root=boundary,
                suffixes=suffixes,
                also=also,
                max_bytes=_MAX_SOURCE_BYTES,
            )
        except RunnerError as error:
            if error.errno in _ABSENT:
                return None
            raise failure(f"Cannot read the folder {path}: {error.strerror}.") from error
        files, start = [], 0
        for file in fields["files"]:
            content = None if file["size"] is None else body[start : start + file["size"]]
            files.append(File(f"{path}/{file['name']}", file["real"], content))
            start += len(content or b"")
        return Folder(path, files, fields["names"])

    def names_below(self, path: str, skip: Sequence[str] = (), depth: int = 4) -> list[str]:
        """Nearest first. A folder's name ends in a slash."""
        names: list[str] = self.request("list", path=path, depth=depth, max_entries=5000, skip=skip)[0][
            "names"
        ]
        return names

    def read(self, path: str) -> bytes | None:
        """None if there is no such file. No link is followed."""
        try:
            fields, content = self.request("read", path=path, max_bytes=_MAX_FILE_BYTES)
        except RunnerError as error:
            if error.errno in _ABSENT:
                return None
            raise failure(f"Cannot read {path}: {error.strerror}.") from error
        if fields.get("size") != len(content):
            raise failure(f"Cannot read {path}: it is a link, or larger than {_MAX_FILE_BYTES >> 20} MiB.")
        return content

    def read_in_workspace(self, path: str) -> bytes:
        """Follows links that stay in the workspace. Empty if there is no such file."""
        real = self.resolve(path)
        return (real and self.read(real)) or b""

    def write(self, path: str, content: bytes) -> None:
        self.request("write", content, path=path, seen=None, loaded=None)

    def empty(self, *folders: str) -> None:
        self.request("terraform_empty", paths=folders)

    def replace(self, path: str, content: bytes) -> bool:
        """Write a file of the copy, whatever its mode. False if Terraform could not write beside it."""
        folder, _, name = path.removeprefix(WORKSPACE).rpartition("/")
        return bool(self.request("terraform_replace", content, folder=folder[1:], name=name)[0]["writable"])

    def remove(self, path: str) -> None:
        folder, _, name = path.removeprefix(WORKSPACE).rpartition("/")
        self.request("terraform_replace", folder=folder[1:], name=name, only_remove=True)

    def run(
        self,
        argv: Sequence[str],
        folder: str,
        env: Mapping[str, str],
        writable: Sequence[str],
        check: CheckLaunch,
        applying: list[str] | None = None,
    ) -> Output:
        """Output goes to files, which Terraform can go on writing when nobody is left to read.

        `applying` holds the addresses that an apply is to change.
        """
        call, channel = self._call, self._call.container.channel
        has_credentials = any("terraform" in secret.to for secret in call.policy.secrets) or any(
            root.secrets for layer in call.policy.layers for root in layer.terraform.roots
        )
        required = has_credentials and any(layer.terraform.landlock for layer in call.policy.layers)
        confined = [
            *_LAUNCHER,
            "required" if required else "optional",
            WORKSPACE,
            HOME,
            *writable,
            "--",
            *argv,
        ]
        self._shown_bytes = 0
        show_progress = self._show_progress if applying else lambda: None
        entrusted = Entrusted(call.number, _STDOUT, applying)
        channel.send(f"{OWN}entrust", 0, {}, msgspec.json.encode(entrusted))
        try:
            finished = execute(
                call,
                f"cd {shlex.quote(folder)} && exec {shlex.join(confined)} >{_STDOUT} 2>{STEP}/stderr",
                call.policy.limits.terraform_seconds,
                env=env,
                grace_seconds=_GRACE_SECONDS,
                check=check,
                on_tick=show_progress,
            )
        except BaseException:
            if not channel.lost:  # Such as a closed terminal, for which Terraform has stopped in good order.
                self._conclude(1, applying)
            raise
        stdout, stderr = (self.read(f"{STEP}/{name}") or b"" for name in ("stdout", "stderr"))
        output = Output(
            stdout=stdout.decode(errors="replace"),
            stderr=(finished.head + stderr).decode(errors="replace"),
            exit_code=finished.exit_code or int(bool(finished.stopped)),
            timed_out=finished.stopped == "timeout",
            note=_NOTES[finished.stopped]
            + " Out of memory: raise limits.terraform_memory." * finished.out_of_memory,
        )
        self._conclude(output.exit_code, applying)
        show_progress()
        if finished.stopped:
            raise Stopped(output)
        return output

    def _conclude(self, exit_code: int, applying: list[str] | None) -> None:
        if applying is not None:
            stdout = (self.read(_STDOUT) or b"").decode(errors="replace")
            self._call.record(ApplyEnded(self._call.number, exit_code, *outcome(stdout, applying)))
        self._call.container.channel.send(f"{OWN}entrust", 0, {}, b"null")

    def _show_progress(self) -> None:
        if show := self._call.progress:
            with suppress(RunnerError):  # The step has not begun.
                _, new = self.request(
                    "terraform_tail", path=_STDOUT, start=self._shown_bytes, max_bytes=1 << 22
                )
                self._shown_bytes += (end := new.rfind(b"\n") + 1)
                if lines := progress_lines(new[:end].decode(errors="replace")):
                    show(self._call.mask(lines))
