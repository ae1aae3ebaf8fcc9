"""The first process of a job: a bash that was started ahead of time, or a program that needs none."""

from __future__ import annotations

import _socket
import os

from runner import kernel

# `read -N` reads in blocks until the socket closes. The variable is the one that `bash -c` sets.
_AWAIT_SCRIPT = (
    'read -rN 999999999 BASH_EXECUTION_STRING <&3; exec 3<&-; SECONDS=0; eval -- "$BASH_EXECUTION_STRING"'
)
_NO_INPUT = os.open("/dev/null", os.O_RDONLY)


class Child:
    def __init__(self, path: str, argv: list[str], env: list[bytes], job: int = 0, *extra: int) -> None:
        """`extra` become its descriptors from 3 on."""
        self.output, output_end = os.pipe()
        try:
            self.pid = kernel.spawn(path, argv, env, [_NO_INPUT, output_end, output_end, *extra], job)
        except OSError:
            os.close(self.output)
            raise
        finally:
            os.close(output_end)
        os.set_blocking(self.output, False)
        try:
            with open(f"/proc/{self.pid}/oom_score_adj", "wb", buffering=0) as score:
                score.write(b"1000")  # The kernel should kill this before the runner.
        except OSError:
            pass  # It has already ended.


class WaitingShell(Child):
    """Waits for a script on the socket `script`."""

    def __init__(self, env: list[bytes]) -> None:
        # Unlike a pipe, a socket cannot be reopened through /proc by a command that is already running.
        self.script, script_end = (end.detach() for end in _socket.socketpair())
        try:
            super().__init__("/bin/bash", ["bash", "-c", _AWAIT_SCRIPT], env, 0, script_end)
        except OSError:
            os.close(self.script)
            raise
        finally:
            os.close(script_end)

    def close(self) -> None:
        """Give up a shell that never got a script. It reads an empty one and exits."""
        os.close(self.script)
        os.close(self.output)
