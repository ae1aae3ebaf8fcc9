"""The system calls that Python has no wrapper for, and the seccomp filter."""

from __future__ import annotations

import ctypes
import errno
import os
import resource
import signal
import struct

libc = ctypes.CDLL(None, use_errno=True)

# The runner is under its own filter, which lets a call through by these two addresses. No other process
# can learn them, since the runner is non-dumpable.
_path_buffer = ctypes.create_string_buffer(4097)
_limit_buffer = (ctypes.c_uint64 * 2)()

# Linux ignores this limit. Every child inherits it and the filter forbids changing it, so it marks a
# process as its job's through any number of forks, `setsid` calls and lost parents.
_RLIMIT_LOCKS = 10
_FIRST_MARK = 1 << 62  # A limit can only be lowered, so later jobs get lower marks. Odd ones mean no job.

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

_OPAQUE_BYTES = 512  # More than any of posix_spawn's structures takes.
_SPAWN_SETSIGDEF, _SPAWN_SETSID = 0x04, 0x80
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


def _set_mark(pid: int, value: int) -> None:
    _limit_buffer[0] = _limit_buffer[1] = value
    checked(libc.prlimit(pid, _RLIMIT_LOCKS, _limit_buffer, None))


def mark(pid: int, job: int) -> None:
    _set_mark(pid, _FIRST_MARK - 2 * job)


def job_of(pid: int) -> int:
    """The job that `pid` is marked with, or -1."""
    try:
        job, odd = divmod(_FIRST_MARK - resource.prlimit(pid, _RLIMIT_LOCKS)[1], 2)
    except OSError:
        return -1
    return -1 if odd else job


def spawn(path: str, argv: list[str], env: list[bytes], descriptors: list[int], job: int) -> int:
    """Start a program in a session of its own, past the gate. With a `job`, it is born with that mark."""
    _path_buffer.value = path.encode()
    actions, pid = ctypes.create_string_buffer(_OPAQUE_BYTES), ctypes.c_int()
    libc.posix_spawn_file_actions_init(actions)
    for target, fd in enumerate(descriptors):
        libc.posix_spawn_file_actions_adddup2(actions, fd, target)
    words = _c_strings([word.encode() for word in argv])
    if job:
        mark(0, job)
    error = libc.posix_spawn(
        ctypes.byref(pid), _path_buffer, actions, _SPAWN_ATTRIBUTES, words, _c_strings(env)
    )
    if job:
        _set_mark(0, _FIRST_MARK - 2 * job - 1)
    libc.posix_spawn_file_actions_destroy(actions)
    if error:
        raise OSError(error, os.strerror(error))
    return pid.value


def _c_strings(strings: list[bytes]) -> ctypes.Array[ctypes.c_char_p]:
    return (ctypes.c_char_p * (len(strings) + 1))(*strings)


def _spawn_attributes() -> ctypes.Array[ctypes.c_char]:
    attributes, ignored_by_python = (ctypes.create_string_buffer(_OPAQUE_BYTES) for _ in range(2))
    libc.posix_spawnattr_init(attributes)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        libc.sigaddset(ignored_by_python, number)
    libc.posix_spawnattr_setsigdefault(attributes, ignored_by_python)
    libc.posix_spawnattr_setflags(attributes, _SPAWN_SETSID | _SPAWN_SETSIGDEF)
    return attributes


_SPAWN_ATTRIBUTES = _spawn_attributes()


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
    return b"".join(
        [
            # Another architecture's calls have other numbers, and would pass every rule below.
            step(_LOAD, _ARCH) + step(_IF_EQUAL, _AUDIT_ARCH, 1) + unknown,
            step(_LOAD, _NUMBER) + step(_IF_AT_LEAST, _X32_CALLS, 0, 1) + unknown,
            rule(_ALLOW, call("execve"), *pointer(0, ctypes.addressof(_path_buffer))),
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
