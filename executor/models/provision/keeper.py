"""A script that runs `ollama serve` until no run holds the users' lock, however those runs end.

Usage: keeper.py LOCK PROGRAM
"""

import fcntl
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

_GRACE_SECONDS = 10


def keep(lock: str, program: str) -> None:
    server = subprocess.Popen([program, "serve"], start_new_session=True)
    signal.signal(signal.SIGTERM, lambda *_: server.terminate())
    # Never closed: a new run must wait until this process, and so the server, has gone.
    users = os.open(lock, os.O_RDONLY)

    def stop_when_unused() -> None:
        fcntl.flock(users, fcntl.LOCK_EX)
        server.terminate()
        threading.Event().wait(_GRACE_SECONDS)
        server.kill()

    threading.Thread(target=stop_when_unused, daemon=True).start()
    server.wait()
    with suppress(ProcessLookupError):
        os.killpg(server.pid, signal.SIGKILL)  # the processes that held its models


if __name__ == "__main__" and os.fork() == 0:  # forked, so that no run has to reap it
    keep(*sys.argv[1:])
