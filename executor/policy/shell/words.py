"""Reads words: quotes, escapes, and the expansions that hide commands inside them."""

import codecs
import re
from abc import ABC, abstractmethod
from typing import NoReturn, Self

from executor.policy import unknown
from executor.policy.shell.tree import (
    Arithmetic,
    Compound,
    Computed,
    Node,
    Part,
    Substitution,
    Unreadable,
    Variable,
    Word,
)

MAX_DEPTH = 32  # Real commands stay under ten, and this keeps the recursion well inside Python's limit.
LIVE = "\ud804"
"""Marks a brace, comma or leading tilde that was not quoted."""

_PLAIN_WORD = re.compile(r"""(?:(?!~)[^ \t\n;&|<>()'"\\$`*?\[{]+|'[^']*'|"[^"\\$`]*")(?=[ \t\n;&|)]|\Z)""")
_BARE_TEXT = re.compile(r"""[^ \t\n;&|<>()'"\\$`]+""")
_QUOTED_TEXT = re.compile(r'[^"\\$`]+')
_INNER_TEXT = re.compile(r"""[^'"\\$`(){}\[\]<>]+""")
_MARKS = str.maketrans({each: unknown.GLOB + each for each in "*?"} | {each: LIVE + each for each in "{,}"})
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-]")
_PARAMETER = re.compile(r"([!#]?(?:[A-Za-z_][A-Za-z0-9_]*|[0-9]+|[@*#?$!-](?![({'\"])))?")
_OPERATOR = re.compile(r":?[-=?+]|[#%/^,:]|@.?|")
_ANSI_BODY = re.compile(r"(?:[^'\\]|\\.)*+'", re.DOTALL)
_ANSI_ESCAPE = re.compile(
    r"\\(?:([0-7]{1,3})|x\{?([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|([abfnrtv\\'\"])|([cUeE?]))"
)
_BACKTICK_BODY = re.compile(r"(?:[^`\\]|\\.)*+`", re.DOTALL)


class WordReader(ABC):
    def __init__(self, source: str, depth: int = 0, *, posix: bool = False) -> None:
        self.source = source
        self.position = 0
        self.depth = depth
        self.posix = posix
        """The text is for `sh`, to which bash's own syntax means something else."""
        self._not_arithmetic: set[int] = set()

    @abstractmethod
    def script(self) -> Node:
        """Read the whole source as commands."""

    @abstractmethod
    def enclosed_script(self) -> Node:
        """Read commands, and the `)` that ends them."""

    def fail(self, problem: str) -> NoReturn:
        raise Unreadable(f"It is not valid bash: {problem}. Correct it and try again.")

    def enter(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise Unreadable(f"It nests more than {MAX_DEPTH} levels deep. Split it into simpler commands.")

    def nested(self, source: str) -> Self:
        return type(self)(source, self.depth + 1, posix=self.posix)

    def at(self, text: str | tuple[str, ...]) -> bool:
        return self.source.startswith(text, self.position)

    def take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.source, self.position)
        if match is None:
            return ""
        self.position = match.end()
        return match[0]

    def word(self, *, regex: bool = False) -> Word | None:
        """The next word, or None at an operator. `regex` reads the right side of `=~`."""
        if not regex and (plain := self.take(_PLAIN_WORD)):
            return plain[1:-1] if plain[0] in "'\"" else plain
        start, word = self.position, Compound([])
        while self.position < len(self.source):
            character = self.source[self.position]
            if text := self.take(_BARE_TEXT):
                word.parts.append(self._marked(text, self.position - len(text) == start))
            elif character in "'\"\\$`":
                word.quoted |= character in "'\"" or self.at(("$'", '$"'))
                self._quote_or_expansion(word.parts)
            elif self.at(("<(", ">(")):
                self.position += 2
                word.parts.append(Substitution(self.enclosed_script(), quoted=True, is_file=True))
            elif character == "(" and (regex or (word.parts and self.source[self.position - 1] in "?*+@!")):
                self.position += 1
                word.parts.append(
                    Computed("", "(", self.until(")", opener="(", quoted=False), [], quoted=False)
                )
            elif character == "|" and regex:
                self.position += 1
            else:
                break
        return word if self.position > start else None

    def _marked(self, text: str, starts_word: bool) -> str:
        # A `[` is a wildcard only if something closes it, perhaps a later piece of the word, as in `[$x]`.
        end = len(text) if self.at(("'", '"', "\\", "$", "`")) else text.rfind("]") + 1
        text = (text[:end].replace("[", unknown.GLOB + "[") + text[end:]).translate(_MARKS)
        return LIVE + text if starts_word and text[0] == "~" else text

    def _quote_or_expansion(self, parts: list[Part]) -> None:
        character = self.source[self.position]
        if character == "'":
            parts.append(self._single_quoted())
        elif character == '"' or (self.at('$"') and not self.posix):
            self.position += 1 + (character == "$")
            parts += self.quoted_text(closed=True)
        elif self.at("$'") and not self.posix:
            parts.append(self._ansi_quoted())
        elif character == "\\":
            escaped = self.source[self.position + 1 : self.position + 2]
            self.position += 1 + len(escaped)
            parts.append("" if escaped == "\n" else escaped or "\\")
        else:
            parts.append(self._expansion(quoted=False))

    def _single_quoted(self) -> str:
        end = self.source.find("'", self.position + 1)
        if end < 0:
            self.fail("a ' is not closed")
        text, self.position = self.source[self.position + 1 : end], end + 1
        return text

    def _ansi_quoted(self) -> str:
        self.position += 2
        body = self.take(_ANSI_BODY) or self.fail("a ' is not closed")
        return _ANSI_ESCAPE.sub(_unescaped, body[:-1]).partition("\0")[0]

    def quoted_text(self, *, closed: bool) -> list[Part]:
        """The inside of double quotes; or, if not `closed`, a here-document's body up to the source's end."""
        parts: list[Part] = []
        while self.position < len(self.source):
            character = self.source[self.position]
            if text := self.take(_QUOTED_TEXT):
                parts.append(text)
            elif character == '"':
                self.position += 1
                if closed:
                    return parts
                parts.append('"')
            elif character == "\\":
                pair = self.source[self.position : self.position + 2]
                self.position += len(pair)
                escapes = pair[1:] in ("$", "`", "\\") or (closed and pair[1:] == '"')
                parts.append("" if pair == "\\\n" else pair[1:] if escapes else pair)
            else:
                parts.append(self._expansion(quoted=True, in_quotes=closed))
        return self.fail('a " is not closed') if closed else parts

    def _expansion(self, *, quoted: bool, in_quotes: bool = False) -> Part:
        if self.at("`"):
            self.position += 1
            body = self.take(_BACKTICK_BODY) or self.fail("a ` is not closed")
            escape = r'\\(?:([$`\\"])|\n)' if in_quotes else r"\\(?:([$`\\])|\n)"
            return Substitution(self.nested(re.sub(escape, r"\1", body[:-1])).script(), quoted)
        self.position += 1
        if self.at("\\\n"):
            raise Unreadable("A line continues right after a $. Join the two lines.")
        if self.at("((") and (inner := self.arithmetic()) is not None:
            return Arithmetic(inner)
        if self.at("("):
            self.position += 1
            return Substitution(self.enclosed_script(), quoted)
        if self.at("[") and not self.posix:
            self.position += 1
            return Arithmetic(self.until("]", opener="["))
        if self.at("{"):
            self.position += 1
            return self._parameter(quoted)
        name = self.take(_NAME)
        return Variable("" if self.at("\\\n") else name, quoted) if name else "$"

    def arithmetic(self) -> list[Part] | None:
        """The inside of `((...))`, or None if these are two subshells."""
        start = self.position
        if start not in self._not_arithmetic:
            self.position += 2
            inner = self.until(")", opener="(")
            if self.at(")"):
                self.position += 1
                return inner
            self._not_arithmetic.add(start)
            self.position = start
        return None

    def _parameter(self, quoted: bool) -> Part:
        name = self.take(_PARAMETER)
        subscript: list[Part] = []
        if name and self.at("["):
            self.position += 1
            subscript = self.until("]", opener="[")
        elif name and self.at("}") and (len(name) == 1 or name[0] not in "!#"):
            self.position += 1
            return Variable(name, quoted)
        operator = self.take(_OPERATOR)
        if operator == "@}":
            self.position -= 1
        is_pattern = operator in ("#", "%", "/", "^", ",")
        inner = self.until("}", quoted=operator == ":" or (quoted and not is_pattern))
        return Computed(name, operator, inner, subscript, quoted)

    def until(self, closer: str, *, opener: str = "", quoted: bool = True) -> list[Part]:
        """Text up to a closing bracket. Where `quoted`, single quotes pair up but protect nothing."""
        self.enter()
        parts: list[Part] = []
        open_brackets = 0
        while self.position < len(self.source):
            character = self.source[self.position]
            if text := self.take(_INNER_TEXT):
                parts.append(text)
            elif quoted and not self.posix and self.at(("'", "$'")):
                text = self._single_quoted() if character == "'" else self._ansi_quoted()
                parts += self.nested(text).quoted_text(closed=False)
            elif quoted and character in "$`" and not self.at('$"'):
                parts.append(self._expansion(quoted=True))
            elif character in '"\\$`' or (character == "'" and not quoted):
                self._quote_or_expansion(parts)
            elif not quoted and self.at(("<(", ">(")):
                self.position += 2
                parts.append(Substitution(self.enclosed_script(), quoted=True, is_file=True))
            else:
                self.position += 1
                if character == closer and not open_brackets:
                    self.depth -= 1
                    return parts
                open_brackets += (character == opener) - (character == closer)
                parts.append(character)
        return self.fail(f"a {closer} is missing")


def _unescaped(match: re.Match[str]) -> str:
    octal, hexadecimal, wide, simple, rare = match.groups()
    if simple:
        return codecs.decode(match[0], "unicode_escape")
    if rare in ("e", "E"):
        return "\x1b"
    code = int(octal, 8) % 256 if octal else int(hexadecimal or wide or "80", 16)
    # Bytes past ASCII may join into any character.
    return chr(code) if code < 0x80 and "{" not in match[0] else unknown.TEXT
