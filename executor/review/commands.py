"""A program that a run started or tried to start, with its arguments read as the policy reads them."""

import shlex
from collections.abc import Sequence

from msgspec import Struct

from executor.policy.commands.arguments import Arguments, parse_arguments, program_name
from executor.policy.commands.programs import SHELLS
from executor.policy.patterns import WORKSPACE, absolute
from executor.transcript.events import ProgramJudged

LANGUAGES = frozenset({"python", "node", "perl", "ruby", "php", "lua", "deno", "bun"})
_CODE_FLAGS = {"python": ("-c",), "node": ("-e", "-p"), "php": ("-r",)}
_MAX_WORDS = 2000


class Command(Struct):
    seq: int
    call: int
    path: str
    words: Sequence[str]
    name: str
    """The usual name: `sh` for `/usr/bin/dash`, `pip` for `python3 -m pip`."""
    arguments: Arguments
    ran: bool
    record: ProgramJudged | None
    """None when only the call's text tells of it."""

    @property
    def text(self) -> str:
        return shlex.join((self.path.rpartition("/")[2], *self.words))

    @property
    def interprets(self) -> bool:
        return self.name in SHELLS or self.name in LANGUAGES

    @property
    def code(self) -> str:
        """The program that an interpreter was given on its command line."""
        if self.name in SHELLS:
            return self.arguments.rest[0] if self.arguments.has("-c") and self.arguments.rest else ""
        flags = _CODE_FLAGS.get(self.name, ("-e",)) if self.name in LANGUAGES else ()
        return "\n".join(value for flag in flags for value in self.arguments.values(flag))

    @property
    def runs_its_input(self) -> bool:
        if not self.interprets or self.code or self.arguments.has("-V") or self.arguments.has("--version"):
            return False
        script = self.arguments.operands[0] if self.arguments.operands else "-"
        return script in ("-", "/dev/stdin") or (self.name in SHELLS and self.arguments.has("-s"))

    def locate(self, word: str) -> str:
        return locate(word, self.record.cwd if self.record else WORKSPACE)


def locate(word: str, folder: str = WORKSPACE) -> str:
    """A path relative to the workspace, or an absolute one if it lies outside."""
    path = absolute("/" + word if word.startswith("~") else word, folder)
    return "." if path == WORKSPACE else path.removeprefix(WORKSPACE + "/")


def read_command(
    seq: int, call: int, path: str, words: Sequence[str], ran: bool, record: ProgramJudged | None = None
) -> Command:
    words = words[:_MAX_WORDS]
    name = program_name(path.rpartition("/")[2])
    arguments = parse_arguments(name, words)
    if name == "python" and (modules := arguments.values("-m")):
        name = program_name(modules[0])
        arguments = parse_arguments(name, arguments.rest)
    return Command(seq, call, path, words, name, arguments, ran, record)


def commands_in(text: str) -> list[list[str]]:
    return []
