"""Who is at work, for the record."""

import os
import pwd
import socket

from executor.text import path_text


def user() -> str:
    """From the kernel, as a variable can say anything."""
    try:
        return path_text(pwd.getpwuid(os.getuid()).pw_name)
    except KeyError:
        return f"uid {os.getuid()}"


def machine() -> str:
    return path_text(socket.gethostname())
