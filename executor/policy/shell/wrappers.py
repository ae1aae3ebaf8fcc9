"""Finds what a program starts because of its arguments, as with `env`, `xargs`, `find -exec` and `sh -c`."""

import re
import shlex
from abc import ABC
from collections.abc import Sequence

from msgspec import Struct

from executor.paths import is_within
from executor.policy import unknown
from executor.policy.commands.arguments import Arguments, parse_arguments, program_name, syntax_of
from executor.policy.commands.programs import GIT_COMMAND_SETTINGS, JOINING_WRAPPERS, SHELLS
from executor.policy.commands.syntax import OWN
from executor.policy.commands.syntaxes import SYNTAXES
from executor.policy.patterns import absolute
from executor.policy.shell.effects import Run, UnknownProgram
from executor.policy.shell.expansion import Expander
from executor.policy.shell.state import Shell

_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_STARTERS = frozenset(
    key.split()[0] for key, syntax in SYNTAXES.items() if syntax.runs or syntax.wraps is not None
)
_STARTERS = (_STARTERS | SHELLS | {"find"}) - {"builtin", "command", "exec"}
_FIND_TESTS = frozenset(re.findall(r"-\w+", SYNTAXES["find"].options))


class Input(Struct):
    """Where a command's standard input comes from, if that is a redirect."""

    text: str
    is_file: bool


Stdin = Input | None


class Unwrapper(Expander, ABC):
    def __init__(self, *, gate: bool) -> None:
        super().__init__(gate=gate)
        self.exports_functions = False

    def program(self, argv: Sequence[str], shell: Shell, stdin: Stdin) -> None:
        if not unknown.is_known(argv[0]):
            reason = (
                "The program's name is known only at run time. Write the name itself, or run `bash FILE`."
            )
            self.found(UnknownProgram(tuple(argv), reason))
            return
        self.depth += 1
        self.step(1 + len(argv) // 5)
        name = program_name(argv[0].rpartition("/")[2])
        for folder in shell.folders:
            run = Run(tuple(argv), folder, "program", shell.parent)
            self.found(run)
            if name in _STARTERS:
                inherited = dict(shell.functions) if self.exports_functions and self.gate else {}
                self._unwrap(name, argv[1:], Shell((folder,), parent=run, functions=inherited), stdin)
        self.depth -= 1

    def _unwrap(self, name: str, words: Sequence[str], child: Shell, stdin: Stdin) -> None:
        if name == "find":
            self._find(words, child)
            return
        parsed = parse_arguments(name, words)
        syntax = syntax_of(parsed.key)
        options = "".join(words[: len(words) - len(parsed.rest)])
        if (syntax.wraps is not None or name in SHELLS) and (
            unknown.WORDS in options or unknown.GLOB in options
        ):
            self.leave_to_gate(name, "What this starts depends on words known only at run time")
        if syntax.runs and parsed.open_ended:
            self.leave_to_gate(name, "A word known only at run time could be an option that runs a command")
        for folder in parsed.flags.get(OWN + syntax_of(name).folder, ()):
            child.folders = (absolute(unknown.as_one_word(folder), child.folders[0]),)
        for option in syntax.runs.split():
            for text in parsed.values(option):
                self.run_in_sh(text, child)
        if name in SHELLS:
            self._shell(name, parsed, child, stdin)
        elif name == "git":
            self._git_settings(parsed, child)
        elif name == "tar":
            for action in parsed.values("--checkpoint-action"):
                self.run_in_sh(action.partition("exec=")[2], child)
        if syntax.wraps is not None:
            self._wrapped(parsed, syntax.wraps, child, stdin)

    def _wrapped(self, parsed: Arguments, skipped: int, child: Shell, stdin: Stdin) -> None:
        key, command = parsed.key, list(parsed.rest[skipped:])
        if not all(unknown.known_start(word) or word == unknown.NUMBER for word in parsed.rest[:skipped]):
            self.leave_to_gate(key, "What this starts depends on words known only at run time")
        if key == "env" and (lines := parsed.values("-S")):
            if re.search(r"[\\$#]", lines[0]) or lines[1:] or parsed.has("-C"):
                self.refuse("env -S", "Its text cannot be read. Give env the words one by one.")
            else:
                self.program(["env", *_split(lines[0]), *command], child, stdin)
            return
        while (
            key in ("env", "sudo")
            and command
            and (command[0] == "-" or "=" in unknown.known_start(command[0]))
        ):
            variable, _, value = command.pop(0).partition("=")
            if unknown.WORDS in value:
                self.leave_to_gate(key, "An unquoted value could split into a command")
            self.assign(variable, value.replace(unknown.GLOB, ""), child)
        if key == "xargs":
            command, stdin = _xargs_command(parsed, command), None
        if key == "flock" and command[:1] in (["-c"], ["--command"]):
            self.program(["sh", "-c", *command[1:]], child, stdin)
        elif key in JOINING_WRAPPERS and not parsed.has("-x"):
            self.run_in_sh(" ".join(command), child)
        elif key == "uv run" and parsed.has("-m"):
            self.program(["python", "-m", *parsed.values("-m"), *command], child, stdin)
        elif key == "uv run" and "".join(command[:1]).endswith(".py"):
            self.program(["python", *command], child, stdin)
        elif command:
            self.program(command, child, stdin)

    def _find(self, words: Sequence[str], child: Shell) -> None:
        position = 0
        while position < len(words):
            word = words[position]
            position += 1
            if unknown.WORDS in word or not unknown.known_start(word or "."):
                self.leave_to_gate("find", "A word known only at run time could be -exec")
            if word in _FIND_ACTIONS:
                end = position
                while (
                    end < len(words)
                    and words[end] != ";"
                    and not (words[end] == "+" and "{}" in words[end - 1])
                ):
                    end += 1
                # A found path starts with a starting point, so it is never an option.
                found = "./" + unknown.GLOB + "*" if words[end : end + 1] == ["+"] else "./" + unknown.TEXT
                command = [each.replace("{}", found) for each in words[position:end]]
                if not all(map(unknown.known_start, filter(None, command))):
                    self.leave_to_gate("find", "A word known only at run time could end the -exec")
                inner = child.copy()
                if word.endswith("dir"):
                    inner.folders = (absolute(unknown.TEXT, child.folders[0]),)
                if command:
                    self.program(command, inner, None)
                position = end + 1
            elif word in _FIND_TESTS and unknown.WORDS not in "".join(words[position : position + 1]):
                position += 1

    def _shell(self, name: str, parsed: Arguments, child: Shell, stdin: Stdin) -> None:
        child.posix = name == "sh"
        child.functions = child.functions if name == "bash" else {}
        operands = parsed.rest[1:] if parsed.rest[:1] and parsed.rest[0] == "-" else parsed.rest
        if parsed.has("-i", "-l", "-k", "-H", "-O", "--rcfile") or name in ("zsh", "ksh"):
            self.leave_to_gate(name, "This shell reads start-up files or has a syntax of its own")
        if parsed.has("-c"):
            child.arguments = unknown.as_arguments(operands[2:])
            self.run_text("".join(operands[:1]).replace(unknown.GLOB, unknown.TEXT), child)
        elif not parsed.has("--version", "--help"):
            from_stdin = parsed.has("-s") or not operands
            self.script_file(["/dev/stdin", *operands] if from_stdin else operands, child, stdin)

    def script_file(self, argv: Sequence[str], shell: Shell, stdin: Stdin) -> None:
        """Follow a file that a shell reads. The gate judges what an ordinary file starts."""
        path = absolute(argv[0], shell.folders[0])
        if path in ("/dev/stdin", "/dev/fd/0") and stdin is not None:
            if stdin.is_file:
                self.script_file([stdin.text, *argv[1:]], shell, None)
            else:
                self.run_text(stdin.text, shell)
        elif is_within(path, "/dev") or is_within(path, "/proc"):
            reason = "A shell may not take its commands from a pipe. Save them, then run `bash FILE`."
            self.found(UnknownProgram(shell.parent.argv if shell.parent else ("source", *argv), reason))
        elif unknown.is_known(argv[0]):
            for folder in shell.folders:
                self.found(Run((absolute(argv[0], folder), *argv[1:]), folder, "script", shell.parent))
        else:
            self.leave_to_gate(argv[0], "The script's name is known only at run time")

    def _git_settings(self, parsed: Arguments, child: Shell) -> None:
        if parsed.has("--config-env", "--exec-path"):
            self.leave_to_gate("git", "This option can make git run other programs")
        for setting in parsed.flags.get(OWN + "-c", ()):
            name, _, value = setting.partition("=")
            name = name.lower()
            if not unknown.is_known(name):
                self.leave_to_gate("git -c", "The setting's name is known only at run time")
            elif value.startswith("!"):
                self.run_in_sh(value[1:], child)
            elif name.startswith("alias."):
                called = [name[6:]] == [word.lower() for word in parsed.operands[:1]]
                self.program(["git", *_split(value), *(parsed.rest[1:] if called else ())], child, None)
            elif re.fullmatch(GIT_COMMAND_SETTINGS, name) and value not in ("true", "false"):
                self.run_in_sh(value, child)


def _split(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return [unknown.WORDS]


def _xargs_command(parsed: Arguments, command: list[str]) -> list[str]:
    if parsed.has("--version", "--help"):
        return []
    command = command or ["echo"]
    if not parsed.has("-I", "-i"):
        return [*command, unknown.WORDS]
    for placeholder in parsed.values("-I") + (parsed.values("-i") or ["{}"] * parsed.has("-i")):
        if not unknown.is_known(placeholder):
            return [command[0], unknown.WORDS]
        command = [word.replace(placeholder or "\0", unknown.TEXT) for word in command]
    # A later -n or -L cancels the replacement, and the input is appended after all.
    return [*command, unknown.WORDS] if parsed.has("-n", "-L", "-l") else command
