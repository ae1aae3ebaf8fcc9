"""What the exec gate reports about a held `execve`. The sandbox produces it and the policy judges it."""

from msgspec import Struct


class Program(Struct, frozen=True, omit_defaults=True):
    path: str
    """The real file, with links resolved."""
    argv: tuple[str, ...]
    """As the program will see it. The caller chooses `argv[0]`, so it proves nothing."""
    names: tuple[str, ...] = ()
    """Every name on the image's PATH for this file, such as `dash` and `sh`. Empty for any other file."""
    installed: bool = False
    """The file is part of the read-only image."""
    copy_of: tuple[str, ...] = ()
    """For a file that is not installed: the names of an installed program with the same bytes."""
    script: bool = False
    """The file starts with `#!`; the next program of the launch is its interpreter."""
    loader: bool = False
    """The file is the dynamic loader; the next program of the launch is what it loads."""


class Launch(Struct, frozen=True):
    id: int
    parent: int | None
    """The launch that the calling process descends from; None under the call's own shell."""
    cwd: str
    programs: tuple[Program, ...]
    """The file asked for, then whatever runs because of it. Empty if the request could not be read."""
