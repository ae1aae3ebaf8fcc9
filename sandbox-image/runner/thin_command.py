"""`terraform` and `tofu` in the shell: they hand their command line to the controller."""

import json
import os
import signal
import socket
import sys

_FORWARDED = ("TF_VAR_", "TF_CLI_ARGS", "TF_WORKSPACE")
_STAND_IN = (
    "executor keeps the plan itself, until its run ends. This file is for scripts that look for one.\n"
)


def forward(program: str) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    env = {name: value for name, value in os.environ.items() if name.startswith(_FORWARDED)}
    try:
        request = {"program": program, "argv": sys.argv[1:], "cwd": os.getcwd(), "env": env}
        with socket.socket(socket.AF_UNIX) as door:
            door.connect("\0executor")
            door.sendall(json.dumps(request).encode())
            door.shutdown(socket.SHUT_WR)
            reply = json.loads(door.makefile("rb").read())
        if reply["exit_code"] in (0, 2) and (path := _plan_path(sys.argv[1:])):
            with open(path, "w") as file:
                file.write(_STAND_IN)
    except OSError as error:
        sys.exit(f"{program}: {error}")
    except ValueError:
        sys.exit(
            f"{program}: the request was not taken. It cannot be made from a background job, or by Terraform."
        )
    for stream, text in ((sys.stdout, reply["output"]), (sys.stderr, reply["errors"])):
        stream.buffer.write(text.encode())
        stream.flush()
    sys.exit(reply["exit_code"])


def _plan_path(argv: list[str]) -> str | None:
    folder, path = "", None
    for word, following in zip(argv, [*argv[1:], None], strict=False):
        flag, equals, value = word.replace("--", "-", word.startswith("--")).partition("=")
        if flag == "-chdir":
            folder = value
        elif flag == "-out":
            path = value if equals else following
    return os.path.join(folder, path) if path else None
