"""Turns words into arguments, and follows the commands and assignments hidden in them."""

import re
from abc import ABC, abstractmethod

from executor.paths import HOME
from executor.policy import unknown
from executor.policy.commands.programs import COMMAND_VARIABLES, HIJACKING_VARIABLES, SEARCH_VARIABLES
from executor.policy.patterns import absolute
from executor.policy.shell.braces import expand_braces
from executor.policy.shell.effects import Effect, Refusal, SearchFolder
from executor.policy.shell.parser import Parser
from executor.policy.shell.state import Shell
from executor.policy.shell.tree import (
    Arithmetic,
    Compound,
    Computed,
    Node,
    Part,
    Simple,
    Substitution,
    Unreadable,
    Variable,
    Word,
)
from executor.policy.shell.words import LIVE, MAX_DEPTH

MAX_STEPS = 20_000  # Functions and loops could otherwise multiply the work without end.
_MAX_VALUE = 4096  # `a=$a$a` doubles.
_BREAK = "\ud805"  # Where a word splits.
# The search paths start out as folders of the image, and any one of those can stand for them.
_INHERITED = {"HOME": HOME, "TMPDIR": "/tmp", **dict.fromkeys(SEARCH_VARIABLES, "/usr/bin")}
_OUTPUTS = {"mktemp": f"/tmp/{unknown.TEXT}", "nproc": unknown.NUMBER}
_IDENTIFIER = re.compile(r"(?<![\w#])[A-Za-z_]\w*")
_SET_BY_ARITHMETIC = re.compile(
    r"\b([A-Za-z_]\w*+)\s*+(?:=(?!=)|[-+*/%&|^]=|<<=|>>=|\+\+|--)|(?:\+\+|--)\s*+(\w+)"
)
_OVERWRITTEN = re.compile(r"\b[A-Za-z_]\w*+\s*+=(?!=)")
_NUMBERS = frozenset({"#", "?", "$", "!", "RANDOM", "SECONDS", "LINENO", "UID", "EUID", "PPID", "BASHPID"})


class Expander(ABC):
    """With the gate on, variables are followed as far as is easy, since the gate corrects any slip.

    Without it nothing may rest on them, and what only the gate could judge is refused.
    """

    def __init__(self, *, gate: bool) -> None:
        self.gate = gate
        self.effects: dict[Effect, None] = {}
        self.depth = 0
        self._steps = 0
        self._ever_text: set[str] = set()

    @abstractmethod
    def walk(self, node: Node, shell: Shell) -> None: ...

    def found(self, effect: Effect) -> None:
        self.effects[effect] = None

    def refuse(self, subject: str, reason: str) -> None:
        shown = unknown.shown(subject[:200])
        self.found(Refusal(shown, f"`{shown}`: {reason}"))

    def leave_to_gate(self, subject: str, problem: str) -> None:
        if not self.gate:
            self.refuse(subject, f"{problem}, and the exec gate is off. Write it out in full.")

    def step(self, count: int = 1) -> None:
        self._steps += count
        if self._steps > MAX_STEPS:
            raise Unreadable(f"It unfolds into more than {MAX_STEPS} steps. Split it into simpler commands.")
        if self.depth > 2 * MAX_DEPTH:
            raise Unreadable(f"It nests more than {MAX_DEPTH} levels deep. Split it into simpler commands.")

    def parser(self, text: str, shell: Shell) -> Parser:
        self.step(1 + len(text) // 20)
        return Parser(text, self.depth // 2, posix=shell.posix)

    def run_text(self, text: str, shell: Shell) -> None:
        """Follow text that a shell will read as commands."""
        if not unknown.is_known(text):
            self.leave_to_gate(text, "Part of this shell code is known only at run time")
        self.walk(self.parser(text, shell).script(), shell)

    def run_in_sh(self, text: str, shell: Shell) -> None:
        self.run_text(text, Shell(shell.folders, parent=shell.parent, posix=True))

    def arguments(self, words: list[Word], shell: Shell) -> list[str]:
        found = []
        for word in words:
            if isinstance(word, str):
                found.append(word)
                continue
            text = self._joined(word.parts, shell, split=True)
            for each in expand_braces(text) if LIVE in text else (text,):
                fields = _with_home(each).split(_BREAK)
                stays = word.quoted and word.parts != [Variable("@", quoted=True)]
                found += fields if stays and len(fields) == 1 else filter(None, fields)
            self.step(1 + len(found) // 100)
        return found

    def text(self, word: Word, shell: Shell) -> str:
        """A word where nothing splits, as in an assignment or a here-document."""
        if isinstance(word, str):
            return word
        return _with_home(self._joined(word.parts, shell, split=False)).replace(unknown.GLOB, "")

    def _joined(self, parts: list[Part], shell: Shell, *, split: bool) -> str:
        self.depth += 1
        text = "".join([part if isinstance(part, str) else self._value(part, shell, split) for part in parts])
        self.depth -= 1
        return text

    def _value(self, part: Variable | Substitution | Computed | Arithmetic, shell: Shell, split: bool) -> str:
        self.step()
        if isinstance(part, Arithmetic):
            self.evaluate(self.text(Compound(part.inner), shell), shell)
            return unknown.NUMBER
        splits = split and not part.quoted
        if isinstance(part, Substitution):
            self.walk(part.script, shell.copy())
            value = "/dev/fd/63" if part.is_file else self._output(part.script, shell)
        elif isinstance(part, Computed):
            value = self._computed(part, shell)
            splits |= split and (part.name == "@" or part.subscript == ["@"])
        elif part.name == "@" and split and part.quoted:
            known = self.gate and shell.arguments is not None
            return _BREAK.join(shell.arguments or ()) if known else unknown.WORDS
        else:
            value = self._variable(part.name, shell)
        if value is None or (splits and "IFS" in self._ever_text):
            return unknown.WORDS if splits else unknown.TEXT
        if not splits:
            return value
        return re.sub(r"[ \t\n]+", _BREAK, re.sub(r"[*?\[]", unknown.GLOB + r"\g<0>", value))

    def _variable(self, name: str, shell: Shell) -> str | None:
        if self._is_number(name, shell) and not (self.gate and name in shell.variables):
            return unknown.NUMBER
        if not self.gate:
            return None
        if name in shell.variables:
            return shell.variables[name]
        if shell.arguments is not None:
            if name in ("@", "*"):
                return " ".join(shell.arguments)
            if name.isdigit() and len(name) < 4 and int(name):
                return "".join(shell.arguments[int(name) - 1 : int(name)])
        if name == "PWD" and len(shell.folders) == 1:
            return shell.folders[0]
        return None if name in self._ever_text else _INHERITED.get(name)

    def _is_number(self, name: str, shell: Shell) -> bool:
        return name not in self._ever_text and (name in _NUMBERS or name in shell.variables)

    def _output(self, script: Node, shell: Shell) -> str | None:
        """What a few commands print, since redirects and flags are so often built from them."""
        words = script.words if self.gate and isinstance(script, Simple) else []
        match words:
            case ["pwd"]:
                return self._variable("PWD", shell)
            case ["echo", str(text)] if text not in ("-n", "-e"):
                return _if_flags(text)
            case ["which", str(name)] | ["command", "-v", str(name)] if "/" not in name and name[0] != "-":
                return f"/usr/bin/{name}"
            case [str(program), *_]:
                return _OUTPUTS.get(program)
        return None

    def _computed(self, part: Computed, shell: Shell) -> str | None:
        inner = self.text(Compound(part.inner), shell)
        if part.subscript:
            self.evaluate(self.text(Compound(part.subscript), shell), shell)
        if part.operator == ":":
            self.evaluate(inner, shell)
        elif part.operator in ("=", ":="):
            self.assign(part.name, unknown.TEXT, shell)
        if part.operator == "@P" or (part.name[1:] and part.name[0] == "!" and part.subscript != ["@"]):
            self.expand_again(shell.variables.get(part.name.lstrip("!"), unknown.TEXT), shell)
            self.leave_to_gate(f"${{{part.name}{part.operator}}}", "This expands a variable's value as code")
        if part.name[1:] and part.name[0] == "#":
            return unknown.NUMBER
        if not self.gate:
            return None
        if part.operator in ("-", ":-"):
            unset = part.name.isidentifier() and part.name not in self._ever_text
            return self._variable(part.name, shell) or (inner if unset and inner else _if_flags(inner))
        # An array is kept as a mark and then its elements.
        return _if_flags(shell.variables.get(part.name, "")[2:]) if part.subscript == ["@"] else None

    def expand_again(self, text: str, shell: Shell) -> None:
        if "$" in text or "`" in text:
            self.text(Compound(self.parser(text, shell).quoted_text(closed=False)), shell)

    def evaluate(self, expression: str, shell: Shell) -> None:
        """Arithmetic reads variables as expressions in turn, and runs any `$(...)` in a subscript."""
        self.depth += 1
        self.step()
        self.expand_again(expression, shell)
        if unknown.TEXT in expression or unknown.WORDS in expression:
            self.leave_to_gate(expression, "Arithmetic on text can run commands")
        for name in dict.fromkeys(_IDENTIFIER.findall(_OVERWRITTEN.sub("", expression))):
            if not self._is_number(name, shell):
                self.leave_to_gate(name, "Arithmetic on text can run commands")
                inner = shell.copy()
                self.evaluate(inner.variables.pop(name, ""), inner)
        for names in _SET_BY_ARITHMETIC.findall(expression):
            self.assign("".join(names), unknown.NUMBER, shell)
        self.depth -= 1

    def assign(self, target: str, value: str | None, shell: Shell) -> None:
        """Set a variable, or one of its elements. A value of None unsets it."""
        name, bracket, subscript = target.replace(unknown.GLOB, "").partition("[")
        if bracket:
            self.evaluate(subscript, shell)
        if not unknown.is_known(name):
            self.leave_to_gate(name, "The name of this variable is known only at run time")
            shell.variables.clear()
        elif name in SEARCH_VARIABLES:
            for folder in (value or "").split(":"):
                # In PATH, an empty entry or a dot means whichever folder the shell is in at the time.
                is_fixed = name != "PATH" or unknown.known_start(folder) not in ("", ".")
                self.found(SearchFolder(name, absolute(folder, shell.folders[0]) if is_fixed else folder))
        elif value is not None and (name in HIJACKING_VARIABLES or name.startswith("BASH_FUNC_")):
            self.refuse(f"{name}=", "It makes other programs run hidden code. Leave it as it is.")
        elif value and name in COMMAND_VARIABLES:
            self.run_in_sh(value, shell)
        elif value and name == "PS4":
            self.expand_again(value, shell)
            self.leave_to_gate("PS4=", "Bash expands PS4 as code")
        if value is None or not unknown.is_number(value):
            self._ever_text.add(name)
        if value is None or value == unknown.TEXT or bracket or len(value) > _MAX_VALUE:
            shell.variables.pop(name, None)
        else:
            shell.variables[name] = value


def _if_flags(text: str) -> str | None:
    """A mere guess at a value serves to find a denied flag, but never to name a program."""
    return text if text.startswith("-") else None


def _with_home(text: str) -> str:
    if text.startswith(LIVE + "~"):
        user, slash, rest = text[2:].partition("/")
        text = (unknown.TEXT if user else HOME) + slash + rest
    return text.replace(LIVE, "")
