"""What the container's cgroup really enforces, under cgroup v2 or v1."""

from __future__ import annotations

import os

from runner.channel import Fields

_V2 = os.path.exists("/sys/fs/cgroup/cgroup.controllers")
_UNLIMITED = 1 << 60


def _open(v2_name: str, v1_name: str) -> int | None:
    try:
        return os.open(f"/sys/fs/cgroup/{v2_name if _V2 else v1_name}", os.O_RDONLY)
    except OSError:
        return None


def _words(fd: int | None) -> list[bytes]:
    return [] if fd is None else os.pread(fd, 4096, 0).split()


def _limit(v2_name: str, v1_name: str) -> int | None:
    fd = _open(v2_name, v1_name)
    words = _words(fd)
    if fd is not None:
        os.close(fd)
    return int(words[0]) if words and words[0].isdigit() and int(words[0]) < _UNLIMITED else None


_memory_events = _open("memory.events", "memory/memory.oom_control")


def oom_kills() -> int:
    words = _words(_memory_events)
    return int(words[words.index(b"oom_kill") + 1]) if b"oom_kill" in words else 0


def in_force() -> Fields:
    """None stands for a limit that is not enforced."""
    quota = _limit("cpu.max", "cpu/cpu.cfs_quota_us")
    return {
        "memory": _limit("memory.max", "memory/memory.limit_in_bytes"),
        "processes": _limit("pids.max", "pids/pids.max"),
        "cpus": quota and quota / 100_000,
    }
