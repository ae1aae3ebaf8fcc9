"""A bash that is started ahead of time and waits for its script."""

from __future__ import annotations

import _socket
import os
import signal

from runner.kernel import SHELL

# `read -N` reads in blocks until the socket closes. The variable is the one that `bash -c` sets.
_AWAIT_SCRIPT = (
    'read -rN 999999999 BASH_EXECUTION_STRING <&3; exec 3<&-; SECONDS=0; eval -- "$BASH_EXECUTION_STRING"'
)
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


class Shell:
    def __init__(self, env: dict[str, str]) -> None:
        self.env = env
        # Unlike a pipe, a socket cannot be reopened through /proc by a command that is already running.
        self.script, script_end = (end.detach() for end in _socket.socketpair())
        self.output, output_end = os.pipe()
        try:
            self.pid = os.posix_spawn(
                SHELL,
                ["bash", "-c", _AWAIT_SCRIPT],
                env,
                file_actions=[
                    (os.POSIX_SPAWN_OPEN, 0, "/dev/null", os.O_RDONLY, 0),
                    (os.POSIX_SPAWN_DUP2, output_end, 1),
                    (os.POSIX_SPAWN_DUP2, output_end, 2),
                    (os.POSIX_SPAWN_DUP2, script_end, 3),
                ],
                setsid=True,
                setsigdef=_IGNORED_BY_PYTHON,
            )
        except OSError:
            self.close()
            raise
        finally:
            os.close(script_end)
            os.close(output_end)
        os.set_blocking(self.output, False)
        _prefer_for_oom_kill(self.pid)

    def close(self) -> None:
        """Give up a shell that never got a script. It reads an empty one and exits."""
        os.close(self.script)
        os.close(self.output)


def _prefer_for_oom_kill(pid: int) -> None:
    try:
        with open(f"/proc/{pid}/oom_score_adj", "wb", buffering=0) as score:
            score.write(b"1000")
    except OSError:
        pass  # The shell has been killed already, or the kernel is gVisor.
