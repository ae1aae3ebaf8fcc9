"""Recognises a command that needs no shell, as make does: one program, with literal arguments."""

import re

from executor.sandbox.types import Command

_MAX_LENGTH = 4096
_WORD = re.compile(r"""(?:[\w./,:@%+=-]|'[^']*'|"[^"$`\\]*")++""")
_PLAIN = re.compile(rf" *[a-z][\w.+-]*+(?: +{_WORD.pattern})* *\n?", re.ASCII)
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
SHELL_WORDS = frozenset(
    """alias bg bind break builtin caller case cd command compgen complete compopt continue coproc declare
    dirs disown do done echo elif else enable esac eval exec exit export false fc fg fi for function getopts
    hash help history if in jobs kill let local logout mapfile popd printf pushd pwd read readarray
    readonly return select set shift shopt source suspend test then time times trap true type typeset ulimit
    umask unalias unset until wait while""".split()  # noqa: SIM905
)


def plain_words(command: Command) -> list[str] | None:
    """The argument vector that bash would start, or None if bash has anything else to do."""
    script = command.script
    if command.log or len(script) > _MAX_LENGTH or not _PLAIN.fullmatch(script):
        return None
    words = [
        _QUOTED.sub(r"\1\2", word) if "'" in word or '"' in word else word for word in _WORD.findall(script)
    ]
    return None if words[0] in SHELL_WORDS or "BASH_ENV" in command.env else words
