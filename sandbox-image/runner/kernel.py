"""The system calls that Python has no wrapper for, and the seccomp filter."""

from __future__ import annotations

import ctypes
import errno
import os
import resource
import struct

libc = ctypes.CDLL(None, use_errno=True)

# The runner is under its own filter, which lets a call through by these two addresses. No other process
# can learn them, since the runner is non-dumpable.
SHELL = os.fsencode("/bin/bash")
_limit_buffer = (ctypes.c_uint64 * 2)()

# Linux ignores this limit. Every child inherits it and the filter forbids changing it, so it marks a
# process as its job's through any number of forks, `setsid` calls and lost parents.
_RLIMIT_LOCKS = 10

_ON_ARM = {"x86_64": 0, "aarch64": 1}[os.uname().machine]
_AUDIT_ARCH = (0xC000003E, 0xC00000B7)[_ON_ARM]
_SYSCALLS = {
    "execve": (59, 221)[_ON_ARM],
    "execveat": (322, 281)[_ON_ARM],
    "prlimit": (302, 261)[_ON_ARM],
    "setrlimit": (160, 164)[_ON_ARM],
    "seccomp": (317, 277)[_ON_ARM],
    "mount": (165, 40)[_ON_ARM],
    "chroot": (161, 51)[_ON_ARM],
    "pivot_root": (155, 41)[_ON_ARM],
    "move_mount": 429,
}
EXECVEAT = _SYSCALLS["execveat"]
_X32_CALLS = 0x40000000

_PR_SET_DUMPABLE = 4
_SET_MODE_FILTER = 1
_NEW_LISTENER, _WAIT_KILLABLE_RECV = 8, 32
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _NOTIFY, _ERRNO = 0x7FFF0000, 0x7FC00000, 0x00050000
_NUMBER, _ARCH = 0, 4


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def hide_from_other_processes() -> None:
    checked(libc.prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0))


def mark(pid: int, job: int) -> None:
    _limit_buffer[0] = _limit_buffer[1] = job
    checked(libc.prlimit(pid, _RLIMIT_LOCKS, _limit_buffer, None))


def job_of(pid: int) -> int:
    """The job that `pid` is marked with, or -1."""
    try:
        return resource.prlimit(pid, _RLIMIT_LOCKS)[1]
    except OSError:
        return -1


def processes() -> list[int]:
    """Every process but the runner."""
    return [int(name) for name in os.listdir("/proc") if name[0].isdigit() and name != "1"]


def stat_fields(pid: int) -> list[bytes]:
    """`/proc/PID/stat` from the state onwards, past a name that may hold anything."""
    fd = os.open(f"/proc/{pid}/stat", os.O_RDONLY)
    try:
        return os.read(fd, 1024).rpartition(b")")[2].split(maxsplit=20)
    finally:
        os.close(fd)


def install_filter(hold_execs: bool) -> int | None:
    """Filter this process and all that it starts. Returns the descriptor on which execs are reported."""
    code = _filter(_NOTIFY if hold_execs else _ALLOW)
    instructions = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(instructions))

    def install(flags: int) -> int:
        result: int = libc.syscall(_SYSCALLS["seccomp"], _SET_MODE_FILTER, flags, program)
        return result

    if not hold_execs:
        checked(install(0))
        return None
    # Before Linux 5.19 a signal interrupts a held exec, and the caller sees EINTR.
    listener = install(_NEW_LISTENER | _WAIT_KILLABLE_RECV)
    return listener if listener >= 0 else checked(install(_NEW_LISTENER))


def _filter(on_exec: int) -> bytes:
    def step(operation: int, operand: int, if_true: int = 0, if_false: int = 0) -> bytes:
        return struct.pack("HBBI", operation, if_true, if_false, operand)

    def rule(action: int, *conditions: tuple[int, int]) -> bytes:
        """Return `action` if each 32-bit word of the call has the given value."""
        code = step(_RETURN, action)
        for offset, value in reversed(conditions):
            code = step(_LOAD, offset) + step(_IF_EQUAL, value, 0, len(code) // 8) + code
        return code

    def call(name: str) -> tuple[int, int]:
        return _NUMBER, _SYSCALLS[name]

    def integer(index: int, value: int) -> tuple[int, int]:
        return 16 + 8 * index, value

    def pointer(index: int, address: int) -> list[tuple[int, int]]:
        return [integer(index, address & 0xFFFFFFFF), (20 + 8 * index, address >> 32)]

    refuse, unknown = _ERRNO | errno.EPERM, step(_RETURN, _ERRNO | errno.ENOSYS)
    shell_address = ctypes.cast(ctypes.c_char_p(SHELL), ctypes.c_void_p).value or 0
    return b"".join(
        [
            # Another architecture's calls have other numbers, and would pass every rule below.
            step(_LOAD, _ARCH) + step(_IF_EQUAL, _AUDIT_ARCH, 1) + unknown,
            step(_LOAD, _NUMBER) + step(_IF_AT_LEAST, _X32_CALLS, 0, 1) + unknown,
            rule(_ALLOW, call("execve"), *pointer(0, shell_address)),
            rule(on_exec, call("execve")),
            rule(on_exec, call("execveat")),
            rule(_ALLOW, call("prlimit"), *pointer(2, 0)),
            rule(_ALLOW, call("prlimit"), *pointer(2, ctypes.addressof(_limit_buffer))),
            rule(refuse, call("prlimit"), integer(0, 1)),
            rule(refuse, call("prlimit"), integer(1, _RLIMIT_LOCKS)),
            rule(refuse, call("setrlimit"), integer(0, _RLIMIT_LOCKS)),
            # Podman permits user namespaces, where these would change what a path means to the gate.
            *(rule(refuse, call(name)) for name in ("mount", "move_mount", "chroot", "pivot_root")),
            rule(_ALLOW),
        ]
    )
