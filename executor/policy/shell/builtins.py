"""What bash's builtins do to the shell, and the code that some of them run."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise

from executor.paths import HOME
from executor.policy import unknown
from executor.policy.commands.arguments import parse_arguments
from executor.policy.commands.programs import BUILTINS, POSIX_BUILTINS
from executor.policy.patterns import absolute
from executor.policy.shell.commands import DECLARATIONS
from executor.policy.shell.effects import Run
from executor.policy.shell.state import Shell
from executor.policy.shell.wrappers import Stdin, Unwrapper

_NAME_AND_VALUE = re.compile(r"(.*?)(\+?)=(.*)", re.DOTALL)
_ALWAYS_INTEGERS = ("HISTCMD", "OPTIND", "RANDOM", "SECONDS", "SRANDOM")


class Builtins(Unwrapper, ABC):
    def __init__(self, *, gate: bool) -> None:
        super().__init__(gate=gate)
        self._integers = set(_ALWAYS_INTEGERS)

    @abstractmethod
    def later(self, text: str, shell: Shell) -> None:
        """Follow code that the shell runs at some later time."""

    def builtin_or_program(self, argv: Sequence[str], shell: Shell, stdin: Stdin) -> None:
        name, words = argv[0], argv[1:]
        if name not in (POSIX_BUILTINS if shell.posix else BUILTINS):
            self.program(argv, shell, stdin)
            return
        self.found(Run(tuple(argv), shell.folders[0], "builtin"))
        self.depth += 1
        self.step(1 + len(words) // 5)
        match name:
            case "cd" | "pushd" | "popd":
                _change_folder(name, words, shell)
            case "command" | "builtin" | "exec":
                parsed = parse_arguments(name, words)
                if parsed.rest and not parsed.has("-v", "-V"):
                    (self.program if name == "exec" else self.builtin_or_program)(parsed.rest, shell, stdin)
                    self._called_as(parsed.values("-a"), parsed.rest, shell)
            case "eval":
                self.run_text(" ".join(_operands(words)).replace(unknown.GLOB, unknown.TEXT), shell)
            case "source" | "." if _operands(words):
                self.script_file(_operands(words), shell, stdin)
                shell.variables.clear()
            case "trap" if _operands(words)[1:] or unknown.WORDS in "".join(words):
                if (action := _operands(words)[0]) not in ("-", "-p", "-l"):
                    self.later(action, shell)
            case "alias":
                for word in (word for word in words if "=" in word or not unknown.is_known(word)):
                    self.leave_to_gate("alias", "An alias changes what later commands mean")
                    self.run_text(word.partition("=")[2], shell.copy())
            case "exit":
                shell.exited = self.gate
            case "set" | "shift" if words or name == "shift":
                self._set(name, words, shell)
            case "enable" | "fc" | "hash" | "jobs":
                self._indirect(name, words)
            case _:
                self._variables(name, words, shell)
        self.depth -= 1

    def _called_as(self, names: list[str], argv: Sequence[str], shell: Shell) -> None:
        """`exec -a git-push git` is `git push`."""
        for name in names:
            if not unknown.is_known(name):
                self.leave_to_gate("exec -a", "The name that the program is given is known only at run time")
            elif (base := name.rpartition("/")[2]).startswith(argv[0].rpartition("/")[2] + "-"):
                self.program([base, *argv[1:]], shell, None)

    def _set(self, name: str, words: Sequence[str], shell: Shell) -> None:
        if any(re.fullmatch(r"-[a-zA-Z]*?[kH].*|keyword|histexpand", word) for word in words):
            self.leave_to_gate("set", "This option changes how later commands are read")
        elif not all(map(unknown.is_known, words[:1])):
            self.leave_to_gate("set", "These options are known only at run time")
        if name == "shift":
            shell.arguments = shell.arguments[1:] if shell.arguments and not words else None
        elif "--" in words[:1] or not words[0].startswith(("-", "+")):
            shell.arguments = unknown.as_arguments(_operands(words))
        elif "--" in words:
            shell.arguments = None

    def _indirect(self, name: str, words: Sequence[str]) -> None:
        flags = "".join(word for word in words if word.startswith("-") or not unknown.is_known(word))
        dangerous = {"hash": "p", "jobs": "x"}.get(name)
        if (words or name == "fc") and (not dangerous or dangerous in flags or not unknown.is_known(flags)):
            self.refuse(name, f"`{name}` changes which code a command runs. Call the program directly.")

    def _variables(self, name: str, words: Sequence[str], shell: Shell) -> None:
        """The builtins that take variables' names. Bash evaluates a subscript in any of them."""
        if name in DECLARATIONS:
            self._declare(name, words, shell)
        elif name == "let":
            for word in words:
                self.evaluate(word.replace(unknown.GLOB, ""), shell)
        elif name == "unset":
            for word in (word for word in words if not word.startswith("-")):
                shell.functions.pop(word, None)
                shell.functions = shell.functions if unknown.is_known(word) else {}
                self.assign(word, None, shell)
        elif name in ("test", "["):
            for flag, word in pairwise(words):
                if unknown.WORDS in flag + word or not any(map(unknown.is_known, (flag, word))):
                    self.leave_to_gate(name, "An unquoted or unknown operand could become `-v NAME[...]`")
                if flag == "-v" and ("[" in word or not unknown.is_known(word)):
                    self.evaluate(word, shell)
        elif name in ("read", "mapfile", "readarray", "printf", "wait", "getopts", "compgen"):
            parsed = parse_arguments(name, words)
            if parsed.values("-C") or parsed.values("-W"):
                self.refuse(name, f"`{name}` would run a callback. Use a loop instead.")
            if not all(map(unknown.known_start, filter(None, words[:1]))):
                self.leave_to_gate(name, "Its first word could be an option that sets a variable")
            targets = {
                "printf": parsed.values("-v"),
                "wait": parsed.values("-p"),
                "getopts": [*words[1:2], "OPTARG"],
                "compgen": [],
            }
            for target in targets.get(name, [*parsed.values("-a"), *parsed.operands, "REPLY"]):
                self.set_variable(target, unknown.TEXT, shell)

    def _declare(self, name: str, words: Sequence[str], shell: Shell) -> None:
        flags = "".join(word for word in words if word.startswith("-")) if name != "export" else ""
        if "n" in flags:
            self.refuse(f"{name} -n", "A reference hides which variable is set. Use the variable itself.")
        if "i" in flags:
            self.leave_to_gate(f"{name} -i", "Arithmetic on text can run commands")
        for word in (word for word in words if word[:1] not in "-+"):
            match = _NAME_AND_VALUE.fullmatch(word)
            if match:
                self.declared(match[1], unknown.TEXT if match[2] else match[3], flags, shell)
            elif not set(flags) & set("fFp") and (name != "export" or not unknown.is_known(word)):
                self.declared(word, None, flags, shell)

    def declared(self, target: str, value: str | None, flags: str, shell: Shell) -> None:
        if "i" in flags:
            self._integers.add(target)
        if value and value[0] == "(":  # Quoted or not, this is read as an array and expanded.
            self.expand_again(value, shell)
        if value and "a" in flags.lower() and not unknown.is_known(value):
            self.leave_to_gate(target, "An array's text is expanded as code")
        self.set_variable(target, value, shell)
        if set(flags) & set("lucr"):  # Its case changes, or a later assignment fails.
            shell.variables.pop(target, None)

    def set_variable(self, target: str, value: str | None, shell: Shell) -> None:
        if value and target in self._integers:
            self.evaluate(value, shell)
        self.assign(target, value, shell)


def _operands(words: Sequence[str]) -> Sequence[str]:
    return words[1:] if words and words[0] == "--" else words


def _change_folder(name: str, words: Sequence[str], shell: Shell) -> None:
    """A `cd` is taken to succeed. Should it fail, the mounts still hold the file rules."""
    before = shell.folders
    target = next((word for word in words if not re.fullmatch(r"-[LPe@-]+", word)), None)
    if name == "popd" or (name == "pushd" and target is None):
        if shell.folder_stack:
            *rest, shell.folders = shell.folder_stack
            shell.folder_stack = tuple(rest)
    elif target == "-":
        shell.folders = shell.previous_folders
    else:
        path = HOME if target is None else unknown.as_one_word(target)
        shell.folders = tuple(dict.fromkeys(absolute(path, folder)[:4096] for folder in before))
    if name == "pushd":
        shell.folder_stack += (before,)
    shell.previous_folders = before
    shell.variables.pop("PWD", None)
