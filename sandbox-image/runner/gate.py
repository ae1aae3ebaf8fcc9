"""The exec gate: the kernel holds each `execve` until the host has judged what it would run."""

from __future__ import annotations

import errno
import fcntl
import os
import select
import struct

from runner import kernel
from runner.channel import Fields, HostChannel, text
from runner.jobs import Jobs, RunningJob
from runner.loop import EventLoop
from runner.programs import Programs, UnidentifiedProgram

_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_WAKE_ON_THIS_CPU = 1
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_RESPONSE = struct.Struct("QqiI")
_CONTINUE = 1
_AT_FDCWD = -100
_PAGE = 4096
_MAX_ARGUMENT_BYTES = 2 << 20  # The kernel's own limit under the usual stack size.


class _ProcessMemory:
    """Reads a held process's strings a page at a time, since the next page may not be mapped."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._pages: dict[int, bytes] = {}
        self._budget = _MAX_ARGUMENT_BYTES

    def _rest_of_page(self, address: int) -> bytes:
        start = address - address % _PAGE
        if start not in self._pages:
            self._pages[start] = os.pread(self._fd, _PAGE, start)
        if not self._pages[start]:
            raise UnidentifiedProgram
        return self._pages[start][address - start :]

    def string(self, address: int) -> bytes:
        whole, end = b"", b""
        while not end:
            piece, end, _ = self._rest_of_page(address + len(whole)).partition(b"\0")
            whole += piece
            self._budget -= len(piece) + 8
            if self._budget < 0:
                raise UnidentifiedProgram
        return whole

    def strings(self, address: int) -> list[bytes]:
        if address % 8:
            raise UnidentifiedProgram
        strings: list[bytes] = []
        while address and (pointer := int.from_bytes(self._rest_of_page(address)[:8], "little")):
            strings.append(self.string(pointer))
            address += 8
        return strings


def _read_request(pid: int, number: int, arguments: list[int]) -> tuple[bytes, list[bytes], str]:
    """The path, the arguments, and the folder that a relative path starts from."""
    folder = f"/proc/{pid}/cwd"
    if number == kernel.EXECVEAT:
        fd = struct.unpack("i", struct.pack("I", arguments.pop(0) & 0xFFFFFFFF))[0]
        folder = folder if fd == _AT_FDCWD else f"/proc/{pid}/fd/{fd}"
    try:
        memory = _ProcessMemory(fd := os.open(f"/proc/{pid}/mem", os.O_RDONLY))
        try:
            return memory.string(arguments[0]), memory.strings(arguments[1]) or [b""], folder
        finally:
            os.close(fd)
    except (OSError, OverflowError) as error:
        raise UnidentifiedProgram from error


def _lineage(job: RunningJob, pid: int) -> tuple[tuple[int, bytes], int | None]:
    """The process's identity, and the launch of the nearest of it and its ancestors that has one."""
    fields = kernel.stat_fields(pid)
    identity = pid, fields[19]
    try:
        while job.launches and pid > 1:
            launch, file = job.launches.get((pid, fields[19]), (None, ""))
            # An exec can fail after it was allowed; the process then gains nothing from it.
            if launch and os.readlink(f"/proc/{pid}/exe") == file:
                return identity, launch
            if pid == job.pid:
                break
            pid = int(fields[1])
            fields = kernel.stat_fields(pid)
    except (OSError, IndexError):
        pass  # An ancestor has just exited.
    return identity, None


class Gate:
    def __init__(self, loop: EventLoop, channel: HostChannel, jobs: Jobs, listener: int) -> None:
        self._channel = channel
        self._jobs = jobs
        self._listener = listener
        self._pending = select.poll()
        self._pending.register(listener, select.POLLIN)
        self._programs = Programs()
        self._launches = 0
        self._held: dict[int, tuple[int, RunningJob, tuple[int, bytes], str]] = {}
        kernel.libc.ioctl(listener, _SET_FLAGS, _WAKE_ON_THIS_CPU)  # Only a speed-up, from Linux 6.6.
        loop.watch(listener, self._hold)
        channel.on("verdict", self._release)
        channel.answer(
            "which", lambda fields, body: (self._programs.which(fields["name"], fields["PATH"]), b"")
        )
        channel.when_closed.append(self._refuse_all)

    def _hold(self) -> None:
        # Receiving blocks if the caller was killed since the loop saw its request.
        if not self._pending.poll(0):
            return
        notification = bytearray(_NOTIFICATION.size)
        try:
            fcntl.ioctl(self._listener, _RECEIVE, notification)
        except OSError:
            return
        cookie, pid, _, number, _, _, *arguments = _NOTIFICATION.unpack(notification)
        try:
            self._report(cookie, pid, number, arguments)
        except OSError as error:
            self._answer(cookie, error.errno or errno.EPERM)
        except IndexError:
            self._answer(cookie, errno.ESRCH)

    def _report(self, cookie: int, pid: int, number: int, arguments: list[int]) -> None:
        job = self._jobs.owner(pid)
        if job is None or job.sweeps or self._channel.closed:
            raise OSError(errno.EPERM, "")
        try:
            programs = self._programs.describe(pid, *_read_request(pid, number, arguments))
            cwd = text(os.readlink(b"/proc/%d/cwd" % pid))
        except UnidentifiedProgram:
            programs, cwd = [], ""
        identity, parent = _lineage(job, pid)
        self._launches += 2  # The host's own launches have odd ids.
        file = next((program["path"] for program in programs if not program["script"]), "")
        self._held[self._launches] = cookie, job, identity, file
        launch = {"id": self._launches, "parent": parent, "cwd": cwd, "programs": programs}
        self._channel.send("launch", job.id, launch)

    def _release(self, launch: int, fields: Fields, body: bytes) -> None:
        cookie, job, identity, file = self._held.pop(launch)
        self._answer(cookie, 0 if fields["allow"] else errno.EPERM)
        if fields["allow"]:
            job.launches[identity] = launch, file

    def _refuse_all(self) -> None:
        while self._held:
            self._answer(self._held.popitem()[1][0], errno.EPERM)

    def _answer(self, cookie: int, error: int) -> None:
        try:  # noqa: SIM105  (contextlib is slow to import)
            fcntl.ioctl(self._listener, _SEND, _RESPONSE.pack(cookie, 0, -error, 0 if error else _CONTINUE))
        except OSError:
            pass  # The caller has been killed.
