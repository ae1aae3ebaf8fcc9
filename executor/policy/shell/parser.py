"""Bash's grammar. Whatever does not fit it is refused, never skipped.

tree-sitter-bash is made for highlighting: on the commands in tests/policy/generator.py it rejects valid ones,
and drops substitutions from others with no error. A verdict cannot rest on a parser that fails silently.
"""

import re
from typing import NoReturn

from executor.policy import unknown
from executor.policy.shell.commands import CommandReader
from executor.policy.shell.tree import (
    Arithmetic,
    Block,
    Chain,
    Choice,
    Compound,
    Expansions,
    Function,
    Loop,
    Node,
    Redirected,
    Subshells,
    Variable,
    Word,
    parts_of,
)

_END = r"(?=[ \t\n;&|<>()]|\\\n[ \t\n]|\Z)"
_SHARED = r"if|then|elif|else|fi|while|until|for|do|done|case|esac|\{|\}|!"
_KEYWORD = re.compile(rf"(?:{_SHARED}|select|function|time|coproc|\[\[){_END}")
_POSIX_KEYWORD = re.compile(rf"(?:{_SHARED}){_END}")
_CLOSERS = frozenset({"then", "elif", "else", "fi", "do", "done", "esac", "}"})
_IN = re.compile(rf"in{_END}")
_TEST_END = re.compile(rf"\]\]{_END}")
_TEST_OPERATOR = re.compile(r"&&|\|\||[()]|[<>](?!\()")
_TIME_OPTIONS = re.compile(rf"(?:[ \t]+-p{_END})?(?:[ \t]+--{_END})?")
_FUNCTION_NAME = re.compile(r"""[^ \t\n;&|<>()'"\\$`=]+""")
_FUNCTION_HEAD = re.compile(rf"({_FUNCTION_NAME.pattern})[ \t]*\([ \t]*\)")
_PARENTHESES = re.compile(r"\([ \t]*\)")
_COPROCESS_NAME = re.compile(r"\w+[ \t]+(?=\{[ \t\n]|\()")
_SEPARATOR = re.compile(r";(?![;&])|&(?!&)")
_AND_OR = re.compile(r"&&|\|\|")
_PIPE = re.compile(r"\|&|\|(?!\|)")
_ARM_END = re.compile(r";;&|;;|;&")
_COMPARISONS = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")


class Parser(CommandReader):
    def script(self) -> Node:
        node = self._list(may_be_empty=True)
        if self.position < len(self.source):
            self._unexpected()
        self.read_here_documents()
        return node

    def enclosed_script(self) -> Node:
        outer = self.here_documents, self.enclosed
        self.here_documents, self.enclosed = [], True
        node = self._list(may_be_empty=True)
        self._close_parenthesis()
        if self.here_documents:
            self.fail("a here-document has no body inside its $(...)")
        self.here_documents, self.enclosed = outer
        return node

    def _unexpected(self, wanted: str = "") -> NoReturn:
        found = unknown.shown(self.source[self.position : self.position + 20].partition("\n")[0])
        place = f"at `{found}`" if found else "at the end of the line"
        self.fail(f"expected `{wanted}` {place}" if wanted else f"a syntax error {place}")

    def _keyword(self) -> str:
        match = (_POSIX_KEYWORD if self.posix else _KEYWORD).match(self.source, self.position)
        return match[0] if match else ""

    def _accept(self, keyword: str) -> bool:
        if found := self._keyword() == keyword:
            self.position += len(keyword)
        return found

    def _expect(self, keyword: str) -> None:
        if not self._accept(keyword):
            self._unexpected(keyword)

    def _close_parenthesis(self) -> None:
        if not self.at(")"):
            self._unexpected(")")
        self.position += 1

    def _required_word(self, *, regex: bool = False) -> Word:
        self.skip_blanks()
        word = self.word(regex=regex)
        return self._unexpected() if word is None else word

    def _list(self, *, may_be_empty: bool = False) -> Node:
        self.enter()
        nodes: list[Node] = []
        self.skip_lines()
        while (
            self.position < len(self.source)
            and not self.at((")", ";;", ";&"))
            and self._keyword() not in _CLOSERS
        ):
            node = self._chain()
            separator = self.take(_SEPARATOR)
            nodes.append(Subshells([node]) if separator == "&" else node)
            if not separator and not self.at("\n"):
                break
            self.skip_lines()
        if not nodes and not may_be_empty:
            self._unexpected()
        self.depth -= 1
        return nodes[0] if len(nodes) == 1 else Block(nodes)

    def _chain(self) -> Node:
        first, rest = self._pipeline(), []
        while operator := self.take(_AND_OR):
            self.skip_lines()
            rest.append((operator, self._pipeline()))
        return Chain(first, rest) if rest else first

    def _pipeline(self) -> Node:
        start = self.position
        while (keyword := self._keyword()) in ("!", "time"):
            self.position += len(keyword)
            if keyword == "time":
                self.take(_TIME_OPTIONS)
            self.skip_blanks()
        if self.position > start and (self.at(("\n", ";")) or self.position == len(self.source)):
            return Block([])
        stages = [self._command()]
        while self.take(_PIPE):
            self.skip_lines()
            stages.append(self._command())
        return Subshells(stages) if len(stages) > 1 else stages[0]

    def _command(self) -> Node:
        keyword = self._keyword()
        if keyword not in ("", "time") or self.at("("):
            self.enter()
            node = self._compound(keyword)
            self.depth -= 1
            redirects = self.redirects()
            return Redirected(node, redirects) if redirects else node
        if head := _FUNCTION_HEAD.match(self.source, self.position):
            self.position = head.end()
            return self._function(head[1])
        return self.simple_command() or self._unexpected()

    def _compound(self, keyword: str) -> Node:
        if keyword in _CLOSERS or keyword == "!":
            self._unexpected()
        self.position += len(keyword)
        self.skip_blanks()
        match keyword:
            case "{":
                return self._until_keyword("}")
            case "if":
                return self._if()
            case "while" | "until":
                return Loop(Block([self._until_keyword("do"), self._until_keyword("done")]))
            case "for" | "select":
                return self._for(keyword)
            case "case":
                return self._case()
            case "[[":
                return self._test()
            case "function":
                name = self.take(_FUNCTION_NAME) or self._unexpected()
                self.skip_blanks()
                self.take(_PARENTHESES)
                return self._function(name)
            case "coproc":
                self.take(_COPROCESS_NAME)
                return Subshells([self._command()])
        if self.at("((") and not self.posix and (inner := self.arithmetic()) is not None:
            return Expansions([Compound([Arithmetic(inner)])])
        self.position += 1
        node = self._list()
        self._close_parenthesis()
        return Subshells([node])

    def _until_keyword(self, keyword: str) -> Node:
        node = self._list()
        self._expect(keyword)
        return node

    def _function(self, name: str) -> Node:
        self.skip_lines()
        if not self._keyword() and not self.at("("):
            self._unexpected("{")
        return Function(name, self._command())

    def _if(self) -> Node:
        condition, body = self._until_keyword("then"), self._list()
        alternatives = [body]
        # A later condition runs only if the earlier ones failed, so it belongs to its own alternative.
        while self._accept("elif"):
            alternatives.append(Block([self._until_keyword("then"), self._list()]))
        alternatives.append(self._list() if self._accept("else") else Block([]))
        self._expect("fi")
        return Block([condition, Choice(alternatives)])

    def _for(self, keyword: str) -> Node:
        if self.at("(("):
            header = Expansions([Compound([Arithmetic(self.arithmetic() or self._unexpected())])])
            return Block([header, Loop(Block([self._loop_body(), header]))])
        name = self.take(_FUNCTION_NAME) or self._unexpected()
        items: list[Word] = [Compound([Variable("@", quoted=True)])]
        self.skip_lines()
        if self.take(_IN):
            items = []
            self.skip_blanks()
            while (word := self.word()) is not None:
                items.append(word)
                self.skip_blanks()
        return Loop(self._loop_body(), name, [*items, unknown.TEXT] if keyword == "select" else items)

    def _loop_body(self) -> Node:
        self.skip_blanks()
        self.position += self.at(";")
        self.skip_lines()
        if self._accept("{"):
            return self._until_keyword("}")
        self._expect("do")
        return self._until_keyword("done")

    def _case(self) -> Node:
        words, arms = [self._required_word()], []
        self.skip_lines()
        if not self.take(_IN):
            self._unexpected("in")
        self.skip_lines()
        while not self._accept("esac"):
            self.position += self.at("(")
            words.append(self._required_word())
            self.skip_blanks()
            while self.take(_PIPE):
                words.append(self._required_word())
                self.skip_blanks()
            self._close_parenthesis()
            arms.append(Choice([self._list(may_be_empty=True), Block([])]))
            if not self.take(_ARM_END) and self._keyword() != "esac":
                self._unexpected("esac")
            self.skip_lines()
        return Block([Expansions(words), *arms])

    def _test(self) -> Node:
        words: list[Word] = []
        self.skip_lines()
        while not self.take(_TEST_END):
            after_match = words[-1:] == ["=~"]
            if after_match or not self.take(_TEST_OPERATOR):
                words.append(self._required_word(regex=after_match))
            self.skip_lines()
        # Bash evaluates both sides of a numeric comparison, and the subscript of what follows -v.
        for index, word in enumerate(words):
            before, after = words[index - 1 : index], words[index + 1 : index + 2]
            if any(each in _COMPARISONS for each in before + after) or before == ["-v"]:
                words[index] = Compound([Arithmetic(parts_of(word))])
        return Expansions(words)
