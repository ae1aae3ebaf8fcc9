"""Walks a parsed command the way bash would run it, and lists its effects."""

import re

from executor.policy import unknown
from executor.policy.commands.programs import SPECIAL_BUILTINS
from executor.policy.patterns import absolute
from executor.policy.shell.builtins import Builtins
from executor.policy.shell.commands import DECLARATIONS
from executor.policy.shell.effects import Access, Effect, Refusal
from executor.policy.shell.state import Shell
from executor.policy.shell.tree import (
    Assignment,
    Block,
    Chain,
    Choice,
    Expansions,
    Function,
    Loop,
    Node,
    Redirect,
    Redirected,
    Simple,
    Subshells,
    Unreadable,
)
from executor.policy.shell.wrappers import Input, Stdin

MAX_COMMAND_BYTES = 100_000  # Under the 128 KiB that Linux allows for the one argument of `bash -c`.
_MAX_UNROLLED = 64
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_DESCRIPTOR = re.compile(rf"[0-9{unknown.NUMBER}]*-?")


def analyse(command: str, *, gate: bool = True) -> list[Effect]:
    """Everything that the command may start or open. `gate` says whether the exec gate will be on."""
    if _NOT_TEXT.search(command, 0, MAX_COMMAND_BYTES):
        return [Refusal("the command", "It holds a NUL or a broken character. Write such bytes with printf.")]
    if len(command) > MAX_COMMAND_BYTES or len(command.encode()) > MAX_COMMAND_BYTES:
        reason = f"It is longer than {MAX_COMMAND_BYTES} bytes. Put long text into a file with write_file."
        return [Refusal("the command", reason)]
    walker = _Walker(gate=gate)
    try:
        walker.walk_all(command)
    except Unreadable as error:
        return [Refusal("the command", str(error))]
    return list(walker.effects)


class _Walker(Builtins):
    def __init__(self, *, gate: bool) -> None:
        super().__init__(gate=gate)
        self._postponed: list[tuple[Node, Shell]] = []
        self._called: dict[int, Node] = {}
        self._calling: list[Function] = []
        self._unrolled = 1

    def walk_all(self, command: str) -> None:
        self.run_text(command, Shell())
        for node, shell in self._postponed:
            if id(node) not in self._called:
                self._walk_out_of_turn(node, shell)

    def later(self, text: str, shell: Shell) -> None:
        if not unknown.is_known(text):
            self.leave_to_gate(text, "Part of this shell code is known only at run time")
        self._postpone(self.parser(text, shell).script(), shell)

    def _postpone(self, node: Node, shell: Shell) -> None:
        """A trap, or a function that is never called by name, may use functions that are defined after it."""
        if self.gate:
            self._postponed.append((node, shell))
        else:
            self._walk_out_of_turn(node, Shell(shell.folders, parent=shell.parent, posix=shell.posix))

    def _walk_out_of_turn(self, node: Node, shell: Shell) -> None:
        self._called[id(node)] = node
        inner = shell.copy()
        inner.arguments, inner.exited = None, False
        self.walk(node, inner)

    def walk(self, node: Node, shell: Shell) -> None:
        self.depth += 1
        self.step()
        match node:
            case Simple():
                self._simple(node, shell)
            case Subshells():
                for stage in node.nodes:
                    self.walk(stage, shell.copy())
            case Block():
                for each in node.nodes:
                    self.walk(each, shell)
            case Chain():
                self._chain(node, shell)
            case Choice():
                self._choice(node, shell)
            case Loop():
                self._loop(node, shell)
            case Function():
                if node.name not in SPECIAL_BUILTINS:
                    shell.functions[node.name] = node
                self._postpone(node.body, shell)
            case Expansions():
                for word in node.words:
                    self.text(word, shell)
            case Redirected():
                before = shell.copy()
                self._redirects(node.redirects, shell)
                self.walk(node.node, shell)
                shell.keep_shared_names(before)  # It does not run if a redirect fails.
        self.depth -= 1

    def _chain(self, chain: Chain, shell: Shell) -> None:
        """`shell` follows the way on which all succeeds; `failed` is where a failure would leave it."""
        failed: Shell | None = None
        before = shell.folders
        self.walk(chain.first, shell)
        for operator, node in chain.rest:
            here = shell.copy()
            if failed is not None:
                here.join(failed)
            if operator == "&&":
                # A `cd` is taken to succeed, so it leaves no failure behind.
                failed = here if before == shell.folders else failed
                before = shell.folders
                self.walk(node, shell)
            else:
                here.folders = tuple(dict.fromkeys(before + (failed.folders if failed else ())))
                self.walk(node, here)
                shell.join(here)
                failed, before = None, shell.folders
            if not self.gate:
                shell.keep_shared_names(here)
        if failed is not None:
            shell.join(failed)

    def _choice(self, choice: Choice, shell: Shell) -> None:
        before = shell.copy()
        self.walk(choice.nodes[0], shell)
        for node in choice.nodes[1:]:
            other = before.copy()
            self.walk(node, other)
            shell.join(other)

    def _loop(self, loop: Loop, shell: Shell) -> None:
        values = list(dict.fromkeys(map(unknown.as_one_word, self.arguments(loop.items, shell))))
        if not 0 < len(values) * self._unrolled <= _MAX_UNROLLED:
            values = [unknown.TEXT]
        self._unrolled *= len(values)
        for value in values:
            # A second round sees what the first one changed.
            for _ in range(2):
                if loop.name:
                    self.set_variable(loop.name, value, shell)
                before, after = shell.copy(), shell.copy()
                self.walk(loop.body, after)
                shell.join(after)
                if shell.variables == before.variables and len(shell.functions) == len(before.functions):
                    break
        self._unrolled //= len(values)
        shell.variables.pop(loop.name, None)

    def _simple(self, command: Simple, shell: Shell) -> None:
        argv = self.arguments(command.words, shell)
        stdin = self._redirects(command.redirects, shell) if command.redirects else None
        declares = bool(argv) and argv[0] in DECLARATIONS
        inner = shell.copy() if command.assignments and argv and not declares else shell
        for assignment in command.assignments:
            target, value = self.text(assignment.target, inner), self._assigned_value(assignment, inner)
            if declares:
                self.declared(target, value, "".join(word for word in argv if word[:1] == "-"), inner)
            else:
                self.set_variable(target, value, inner)
        if argv and argv[0] in shell.functions:
            self._call(shell.functions[argv[0]], argv[1:], inner)
        elif argv:
            self.exports_functions |= declares and any(word[:1] == "-" and "f" in word for word in argv)
            self.builtin_or_program(argv, inner, stdin)
        if inner is not shell:  # The assignments were for this command alone.
            inner.variables = dict(inner.variables.items() & shell.variables.items())
            shell.adopt(inner)

    def _assigned_value(self, assignment: Assignment, shell: Shell) -> str:
        values = [self.text(value, shell) for value in assignment.values]
        if assignment.plain:
            return values[0]
        for element in (value for value in values if value.startswith("[")):
            self.evaluate(element.partition("]=")[0], shell)
        return " ".join([unknown.TEXT, *values])

    def _call(self, function: Function, words: list[str], shell: Shell) -> None:
        if any(function is caller for caller in self._calling):
            return
        self._called[id(function.body)] = function.body
        self._calling.append(function)
        before = shell.copy()
        shell.arguments = unknown.as_arguments(words)
        self.walk(function.body, shell)
        shell.arguments, shell.exited = before.arguments, before.exited
        shell.keep_shared_names(before)  # It may have returned early, and its locals are gone.
        self._calling.pop()

    def _redirects(self, redirects: list[Redirect], shell: Shell) -> Stdin:
        stdin: Stdin = None
        for redirect in redirects:
            operator, source = redirect.operator, None
            if redirect.descriptor.startswith("{"):
                self.assign(redirect.descriptor[1:-1], unknown.NUMBER, shell)
            if operator.startswith("<<"):
                source = Input(self.text(redirect.target, shell), is_file=False)
            else:
                for target in self.arguments([redirect.target], shell):
                    if not (operator in ("<&", ">&") and _DESCRIPTOR.fullmatch(target)):
                        self._open(target, operator, shell)
                        source = Input(target, is_file=True)
            if redirect.descriptor.strip("0") == "" and (operator[0] == "<" or redirect.descriptor):
                stdin = source
        return stdin

    def _open(self, target: str, operator: str, shell: Shell) -> None:
        for folder in shell.folders:
            path = absolute(target, folder)
            if operator[0] == "<":
                self.found(Access(path, "read"))
            if operator not in ("<", "<&"):
                self.found(Access(path, "write"))
