"""What else one command line amounts to. That can meet an `ask` or a `deny`, never an `allow`."""

from collections.abc import Sequence

from executor.policy.commands.arguments import program_name, syntax_of
from executor.policy.commands.pattern import identify
from executor.policy.commands.programs import DISPATCHERS, INTERPRETERS, SHELLS
from executor.policy.commands.rules import Invocation
from executor.policy.patterns import absolute

# Modules that are a program's entry point under another name.
_MODULE_PROGRAMS = {"pip._internal": "pip", "pip._internal.cli.main": "pip"}


def named(program: str, words: Sequence[str]) -> Invocation:
    """The command under this name, with `git-push` read as `git push`."""
    folder, _, name = program.rpartition("/")
    dispatcher, _, subcommand = name.partition("-")
    if dispatcher in DISPATCHERS and folder in ("", DISPATCHERS[dispatcher]):
        return Invocation(dispatcher, [subcommand, *words] if subcommand else words)
    return Invocation(program, words)


def other_readings(invocation: Invocation, folder: str) -> list[Invocation]:
    """A file under its base name, a Python module as a program, and an interpreter's script."""
    program = invocation.program
    if "/" in program:
        by_name = named(program_name(program.rpartition("/")[2]), invocation.words)
        return [by_name, *other_readings(by_name, folder)]
    if (program not in INTERPRETERS and program not in SHELLS) or not syntax_of(program).ordered:
        return []
    arguments = invocation.arguments
    if program == "python" and (modules := arguments.values("-m")):
        module = modules[0].removesuffix(".__main__")
        return [Invocation(program_name(_MODULE_PROGRAMS.get(module, module)), arguments.rest)]
    if not arguments.rest or program == "awk" or (program in ("python", *SHELLS) and arguments.has("-c")):
        return []
    script, *words = arguments.rest
    path = absolute(script, folder)
    return [
        Invocation(identify(path, folder), words),
        Invocation(program_name(path.rpartition("/")[2]), words),
    ]
