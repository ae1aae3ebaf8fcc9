"""Reads one simple command: its assignments, words, redirects and here-documents."""

import re
import shlex
from abc import ABC

from executor.policy.shell.tree import Assignment, Compound, Redirect, Simple, Unreadable, Word
from executor.policy.shell.words import WordReader

DECLARATIONS = frozenset({"declare", "export", "local", "readonly", "typeset"})

_BLANKS = re.compile(r"(?:[ \t]+|\\\n)*(?:#[^\n]*)?")
_OPERATORS = r"<<<|<<-|<<|<>|<&|>>|>\||>&|[<>](?!\()"
_REDIRECT = re.compile(rf"([0-9]+|\{{\w+\}}|)({_OPERATORS})|()(&>>?)")
_POSIX_REDIRECT = re.compile(rf"([0-9]?)({_OPERATORS})")
_ASSIGNMENT = re.compile(r"([A-Za-z_](?:[A-Za-z0-9_]|\\\n)*+)(?:(\[)|\+?=)")
_EQUALS = re.compile(r"\+?=")
_CONTINUED_LINE = re.compile(r"((?:[^\n\\]|\\.|\\\Z)*+)\n?", re.DOTALL)
_LINE = re.compile(r"([^\n]*)\n?")


class CommandReader(WordReader, ABC):
    def __init__(self, source: str, depth: int = 0, *, posix: bool = False) -> None:
        super().__init__(source, depth, posix=posix)
        self.here_documents: list[tuple[Redirect, str, bool]] = []
        """Those that wait for the line's end, each with its delimiter and whether that was quoted."""
        self.enclosed = False

    def skip_blanks(self) -> None:
        self.take(_BLANKS)

    def skip_lines(self) -> None:
        self.take(_BLANKS)
        while self.at("\n"):
            self.position += 1
            self.read_here_documents()
            self.take(_BLANKS)

    def simple_command(self) -> Simple | None:
        command = Simple([], [], [])
        words, start = command.words, self.position
        while True:
            self.take(_BLANKS)
            if redirect := self._redirect():
                command.redirects.append(redirect)
            elif not words and (assignment := self._assignment()):
                command.assignments.append(assignment)
            elif (
                words
                and isinstance(words[0], str)
                and words[0] in DECLARATIONS
                and (found := self._assignment())
            ):
                command.assignments.append(found)
            elif (word := self.word()) is not None:
                words.append(word)
            else:
                return command if self.position > start else None

    def redirects(self) -> list[Redirect]:
        found = []
        self.skip_blanks()
        while redirect := self._redirect():
            found.append(redirect)
            self.skip_blanks()
        return found

    def _assignment(self) -> Assignment | None:
        start = self.position
        match = _ASSIGNMENT.match(self.source, start)
        if match is None:
            return None
        self.position = match.end()
        name = match[1].replace("\\\n", "")
        target: Word = name
        if match[2]:
            target = Compound([name, "[", *self.until("]", opener="["), "]"])
            if not self.take(_EQUALS):
                raise Unreadable("A command starts with a wildcard pattern. Write the program's name.")
        if not self.at("("):
            value = self.word()
            return Assignment(target, ["" if value is None else value], plain=match[0] == match[1] + "=")
        self.position += 1
        values = []
        self.skip_lines()
        while not self.at(")"):
            value = self.word()
            values.append(self.fail("an array is not closed") if value is None else value)
            self.skip_lines()
        self.position += 1
        if self.word() is not None and not self.source[start : self.position].rstrip("\\\n").endswith(")"):
            self.fail("text follows an array's closing parenthesis")
        return Assignment(target, values, plain=False)

    def _redirect(self) -> Redirect | None:
        match = (_POSIX_REDIRECT if self.posix else _REDIRECT).match(self.source, self.position)
        if match is None:
            return None
        self.position = match.end()
        self.skip_blanks()
        start, target = self.position, self.word()
        operator = match[2] or match[4]
        if target is None:
            self.fail(f"`{operator}` has no file after it")
        redirect = Redirect(match[1] or "", operator, target)
        if operator in ("<<", "<<-"):
            written = self.source[start : self.position].replace("\\\n", "")
            if re.search(r"[$`\n\r]", written.rstrip("\r")) or ('"' in written and "\\" in written):
                raise Unreadable("A here-document's delimiter is not a plain word. Use one such as EOF.")
            delimiter = "".join(shlex.split(written.rstrip("\r") + " ")) + "\r" * written.endswith("\r")
            self.here_documents.append((redirect, delimiter, delimiter != written))
        return redirect

    def read_here_documents(self) -> None:
        waiting, self.here_documents = self.here_documents, []
        for redirect, delimiter, quoted in waiting:
            body = self._body(delimiter, quoted, strip_tabs=redirect.operator == "<<-")
            redirect.target = body if quoted else Compound(self.nested(body).quoted_text(closed=False), True)

    def _body(self, delimiter: str, quoted: bool, *, strip_tabs: bool) -> str:
        lines = []
        while self.position < len(self.source):
            start = self.position
            written = self.take(_LINE if quoted else _CONTINUED_LINE)
            line = written if quoted else re.sub(r"(\\\\)|\\\n", r"\1", written)
            line = line.removesuffix("\n")
            if line == delimiter or (line := line.lstrip("\t") if strip_tabs else line) == delimiter:
                break
            if self.enclosed and line.startswith(delimiter) and ")" in line[len(delimiter) :]:
                # Inside $(...) bash ends the body here too, and reads the rest of the line as commands.
                if not written.lstrip("\t").startswith(delimiter):
                    self.fail("a line break splits a here-document's delimiter")
                self.position = self.source.index(delimiter, start) + len(delimiter)
                break
            lines.append(line + "\n")
        return "".join(lines)
