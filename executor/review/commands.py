"""A program that a run started or tried to start, with its arguments read as the policy reads them."""

import re
import shlex
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from executor.paths import HOME, WORKSPACE
from executor.policy.commands.arguments import Arguments, parse_arguments, program_name, syntax_of
from executor.policy.commands.programs import SHELLS, SYSTEM_FOLDERS
from executor.policy.patterns import absolute
from executor.policy.shell.analysis import analyse
from executor.policy.shell.effects import Run
from executor.policy.unknown import shown
from executor.transcript.events import ProgramJudged

LANGUAGES = frozenset({"python", "node", "perl", "ruby", "php", "lua", "deno", "bun"})
FETCHERS = frozenset({"curl", "wget"})
_CODE_FLAGS = {"python": ("-c",), "node": ("-e", "-p"), "php": ("-r",)}
_MAX_WORDS = 2000


class RecordedCommand(Struct):
    seq: int
    call: int
    path: str
    words: Sequence[str]
    name: str
    """The usual name: `sh` for `/usr/bin/dash`, `pip` for `python3 -m pip`."""
    arguments: Arguments
    folder: str
    ran: bool
    record: ProgramJudged | None
    """None when only the call's text tells of it."""

    @property
    def text(self) -> str:
        folder, _, name = self.path.rpartition("/")
        return shlex.join((name if folder in SYSTEM_FOLDERS else self.path, *self.words))

    @property
    def interprets(self) -> bool:
        return self.name in SHELLS or self.name in LANGUAGES

    @property
    def code(self) -> str:
        """The program that an interpreter was given on its command line."""
        if self.name in SHELLS:
            return self.arguments.rest[0] if self.has("-c") and self.arguments.rest else ""
        flags = _CODE_FLAGS.get(self.name, ("-e",)) if self.name in LANGUAGES else ()
        return "\n".join(value for flag in flags for value in self.arguments.values(flag))

    @property
    def runs_its_input(self) -> bool:
        if not self.interprets or self.code or self.has("-V", "--version"):
            return False
        script = self.arguments.operands[0] if self.arguments.operands else "-"
        return script in ("-", "/dev/stdin") or (self.name in SHELLS and self.has("-s"))

    def has(self, *flags: str) -> bool:
        """Whether the program itself was given one of these, in any spelling."""
        if syntax_of(self.arguments.key).options_lead:
            return self.arguments.has(*flags)
        return not self.arguments.flags.keys().isdisjoint(flags)

    def locate(self, word: str) -> str:
        return locate(word, self.folder)


@lru_cache(maxsize=1 << 14)
def locate(word: str, folder: str = WORKSPACE) -> str:
    """A path relative to the workspace, or an absolute one if it lies outside."""
    path = absolute(HOME + word[1:] if word.partition("/")[0] == "~" else word, folder)
    return "." if path == WORKSPACE else path.removeprefix(WORKSPACE + "/")


def denied_paths(output: str) -> list[str]:
    """The copy's mode bits stop most forbidden writes, which then leave only their error."""
    lines = [line[:1024] for line in output.split("\n") if "ermission denied" in line][:20]
    return [locate(word) for line in lines for word in re.findall(r"[\w./-]+", line)]


def recorded_command(event: ProgramJudged) -> RecordedCommand:
    words = event.argv[1:_MAX_WORDS]
    name, arguments = read_words(event.path, words)
    return RecordedCommand(
        event.seq, event.call, event.path, words, name, arguments, event.cwd, event.started, event
    )


def commands_in(text: str, seq: int, call: int, ran: bool) -> Iterator[RecordedCommand]:
    """The programs that a command line would start, for a call that has none on record."""
    for folder, (path, *words) in _programs_in(text):
        yield RecordedCommand(seq, call, path, words, *read_words(path, words), folder, ran, None)


@lru_cache(maxsize=256)
def _programs_in(text: str) -> list[tuple[str, list[str]]]:
    return [
        (shown(effect.folder), [shown(word) for word in effect.argv[:_MAX_WORDS]])
        for effect in analyse(text)
        if isinstance(effect, Run) and effect.kind == "program"
    ]


def read_words(path: str, words: Sequence[str]) -> tuple[str, Arguments]:
    name = program_name(path.rpartition("/")[2])
    arguments = parse_arguments(name, words)
    if name == "python" and (modules := arguments.values("-m")):
        name = program_name(modules[0])
        arguments = parse_arguments(name, arguments.rest)
    return name, arguments
