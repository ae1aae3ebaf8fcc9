"""What a Terraform command leaves for whoever asked."""

from msgspec import Struct


class Output(Struct, kw_only=True):
    stdout: str = ""
    stderr: str = ""
    exit_code: int = 0
    timed_out: bool = False
    note: str = ""
    summary: str | None = None
    """The short form, which the model gets in place of `stdout`."""


class Stopped(Exception):
    """A step failed, so the later ones do not run."""

    def __init__(self, output: Output) -> None:
        self.output = output


def failure(message: str) -> Stopped:
    return Stopped(Output(stderr=f"Error: {message}\n", exit_code=1))
