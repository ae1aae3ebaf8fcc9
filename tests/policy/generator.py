"""Random bash commands built from harmless stubs. They hold no slash, so they stay in their own folder."""

import itertools
import shlex

STUBS = [f"stub{letter}" for letter in "abcdefghijklmnop"]
REAL = ["bash", "sh", "env", "xargs", "find", "timeout", "nice", "echo"]

# In a template C is a command, Q a quoted command, B one in backticks, S a stub, W a word, F a file,
# N a function's name and D a here-document's delimiter.
_COMMANDS = [
    'C; C', 'C && C', 'C || C', 'C | C', 'C\nC', '( C )', '{ C; }', '{ C & wait; }', '{ ! C; }',
    '{ time C; }', '{ C |& C; }', 'if C; then C; elif C; then C; else C; fi', 'for v in W W; do C; done',
    'while C; do C; break; done', 'until C; do break; done', 'case W in x|W) C;; (*) C;& y) C;; esac',
    'for ((i=0; i<1; i++)); do C; done', '{ N() { C; }; N; }', '{ function N { C; }; N W; }',
    '{ (S() { :; }); C; }', '{ false && S() { :; }; C; }', 'eval Q', 'bash -c Q', 'bash -ec Q _ W',
    'bash -o errexit -c -- Q', 'bash <<< Q', '( trap Q EXIT )', 'command eval Q', "{ bash <<'D'\nC\nD\n}",
    "{ S <<D\n $(C) \\$(S) '$(C)'\nD\n}", '{ S <<-D\n\tB\n\tD\n}', '{ S <<"D" | S\n$(S)\nD\n}',
    "{ S <<D <<'D'\n$(C)\nD\n$(S)\nD\n}", '{ S # ; S\n}', '[[ W == W || -n W ]]', '[[ a =~ ^(a|$(C))$ ]]',
    '[ -n W ]', '(( 1 + $(C) 0 ))', '((S) )', 'v=W', 'v=(W W)', '{ declare v=W; }', 'v=W S W', 'S W > F',
    '> F S', 'S 2>F W', 'S &>>F', '{ C; } >| F', 'S <> F', '[ a > F ]', '( cd sub && C )',
    '( cd sub; S >F )', 'env v=1 S W', 'env -u v -- S', 'timeout -k 9 9 S W', 'nice -n 1 S', 'command S W',
    '( exec -a x S )', 'echo a | xargs S', 'echo a | xargs -I@ S @', 'find . -maxdepth 0 -exec S {} \\;',
    'find . -maxdepth 0 -name -exec -o -exec S {} +', "sh -c 'S; S'", '{ v=S; $v; }',
    "{ v='a[$(S)]'; : $((v)); }", "let 'a[$(S)]'", "printf -v 'a[$(S)]' x", "test -v 'a[$(S)]'",
    "[[ 'a[$(S)]' -eq 0 ]]", "a['$(S)']=1", "{ v='$(S)'; : ${v@P}; }", "declare -a 'a=($(S))'",
    '{ coproc S; wait; }', '{S,W}', 'S a#b W', 'S \\\n W',
]  # fmt: skip
_WORDS = [
    'x', '-r', "'; S'", '"; S"', '\\;', '"$(C)"', '$( C )', 'B', '"B"', "'$(S)'", '\\$\\(S\\)', '<(C)',
    '${u:-$(C)}', '"${u:-B}"', "${u:-'$(S)'}", '"${u:-\'$(S)\'}"', '${u:=W}', '${PWD#$(C)}', '${PWD:$(C)0}',
    '$((1+$(C)0))', '$[1+$(S)0]', "$'\\'; S'", "$'\\x41\\101'", '$"$(C)"', 'a{b,c}', 'a\'b\'"c"', 'a\\\nb',
    '""', '"\\"; S"', '"a\\\\"', '$(S # )\n)', '$(case x in x) S;; esac)', '"$(S ")")"', '${a[$(S)0]}',
    '${u:-<(S)}', '"$(S <<\'D\'\n)\'\nD\n)"', '{}', 'a=b',
]  # fmt: skip
_SPELLINGS = ("{}", "{}", "{}", "'{}'", '"{}"', "\\{}", "{}''", "$'{}'", "{}\\\n")
_NOISE = [
    "'",
    '"',
    "`",
    "\\",
    "$",
    "(",
    ")",
    "{",
    "}",
    ";",
    "\n",
    " ",
    "#",
    "\\\n",
    "$(",
    "<",
    "[",
    "]",
    "!",
    "=",
]


class Generator:
    def __init__(self, random):
        self._random = random
        self._names = itertools.count()

    def command(self, depth=3):
        if depth <= 0:
            return self._random.choice(_SPELLINGS).format(self._random.choice(STUBS))
        return self._fill(self._random.choice(_COMMANDS), depth)

    def damaged(self):
        """A command with a few characters added or removed, which is where parsers disagree."""
        text = self.command(2)
        for _ in range(self._random.randint(1, 2)):
            at = self._random.randrange(len(text))
            text = (
                text[:at]
                + self._random.choice([*_NOISE, "", "", ""])
                + text[at + self._random.randint(0, 1) :]
            )
        return text

    def _fill(self, template, depth):
        number = next(self._names)
        fillers = {
            "C": lambda: " " + self.command(depth - 1),
            "Q": lambda: shlex.quote(self.command(depth - 1)),
            "B": lambda: "`" + self.command(0).replace("\\", "\\\\") + "`",
            "S": lambda: self._random.choice(STUBS),
            "W": lambda: self._fill(self._random.choice(_WORDS), depth - 1) if depth > 0 else "w",
            "F": lambda: f"file{next(self._names)}",
            "N": lambda: f"function{number}",
            "D": lambda: f"end{number}x",
        }
        filled = []
        for before, character, after in zip(" " + template, template, template[1:] + " ", strict=False):
            alone = character in fillers and not before.isalpha() and not after.isalpha()
            filled.append(fillers[character]() if alone else character)
        return "".join(filled)
