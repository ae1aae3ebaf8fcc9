"""Runs a program that cannot read other processes' files in /proc, and can write only to the given folders.

    landlock.py required|optional FOLDER... -- PROGRAM ARGUMENT...

A configuration can name any path to `file()` or `local_file`. This keeps it from the credentials in
/proc/*/environ, and from the providers and modules that were checked.
"""

import ctypes
import os
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_GET_VERSION = _PATH_BENEATH = 1
_WRITE_FILE, _READ_FILE, _MAKE_AND_REMOVE, _REFER, _TRUNCATE = 0x2, 0x4, 0x1FF0, 0x2000, 0x4000
_HARMLESS = ("/proc/sys", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/version")
_libc = ctypes.CDLL(None, use_errno=True)


def _call(number: int, *arguments: int | bytes | None) -> int:
    words = (ctypes.c_long(word) if isinstance(word, int) else word for word in arguments)
    result: int = _libc.syscall(number, *words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _confine(writable: list[str]) -> None:
    version = _call(_CREATE_RULESET, None, 0, _GET_VERSION)
    everything = (
        _READ_FILE | _WRITE_FILE | _MAKE_AND_REMOVE | _REFER * (version > 1) | _TRUNCATE * (version > 2)
    )
    ruleset = _call(_CREATE_RULESET, struct.pack("Q", everything), 8, 0)
    readable = [f"/{name}" for name in os.listdir("/") if name != "proc"]
    grants = dict.fromkeys([*readable, *_HARMLESS], _READ_FILE) | dict.fromkeys(writable, everything)
    for path, access in (grants | {"/dev/null": _READ_FILE | _WRITE_FILE}).items():
        if os.path.exists(path):
            _call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", access, os.open(path, os.O_PATH)), 0)
    _call(_RESTRICT_SELF, ruleset, 0)


def main() -> None:
    split = sys.argv.index("--")
    need, *writable = sys.argv[1:split]
    try:
        _confine(writable)
    except OSError as error:
        if need == "required":
            sys.exit(
                f"Error: this kernel has no usable Landlock ({error.strerror}), which keeps a "
                "configuration from reading Terraform's credentials. To go on without it, "
                "set `terraform.landlock: false`."
            )
    os.execv(sys.argv[split + 1], sys.argv[split + 1 :])


if __name__ == "__main__":
    main()
