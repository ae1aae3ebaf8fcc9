"""How a program reads its command line."""

from functools import cache

from msgspec import Struct

OWN = "^"
"""Starts the name of an ordered program's own flag, which keeps `git -c` apart from `git grep -c`."""


class Option(Struct, frozen=True):
    names: tuple[str, ...]
    """Every name that it is recorded under."""
    arity: str
    """`=`, `?`, nothing, or `unknown`."""


class Syntax(Struct, frozen=True):
    options: str = ""
    """`|` joins one option's spellings. A final `=` takes a value; a final `?` takes one only if attached."""
    means: str = ""
    """Flags, or first characters of an operand, that stand for other flags, as in `-D=-d,-f`."""
    aliases: str = ""
    """The spellings of subcommands."""
    subcommands: bool = False
    """The first operand chooses what the program does."""
    ordered: bool = False
    """The options end at the first operand; later ones belong to a subcommand, script or wrapped command."""
    last: str = ""
    """Options after whose value the options end, as with `python -m`."""
    long_only: bool = False
    """`-name` is one option, not four."""
    bare_options: bool = False
    """The first word holds options even without a dash, as in `tar xzf`."""
    settings: bool = False
    """`NAME=VALUE` and the number after `-j` are not operands."""
    any_order: bool = False
    """The operands are a set, so an `ask` or `deny` rule finds its words anywhere among them."""
    wraps: int | None = None
    """It runs the command that follows its options and this many operands."""
    runs: str = ""
    """Options whose value is a shell command."""
    folder: str = ""
    """The option that sets the folder of what it runs."""

    @property
    def options_lead(self) -> bool:
        return self.ordered or self.wraps is not None


class Vocabulary(Struct, frozen=True):
    """A syntax's tables, made ready for look-up."""

    syntax: Syntax
    options: dict[str, Option]
    operand_marks: dict[str, Option]
    aliases: dict[str, str]

    def option(self, name: str) -> Option:
        if name in self.options:
            return self.options[name]
        # GNU programs and git accept any start of a long option that no other one shares.
        if name.startswith("--") and len(name) > 2:
            found = {option for spelling, option in self.options.items() if spelling.startswith(name)}
            if len(found) == 1:
                return found.pop()
        return Option((name,), "unknown")


@cache
def vocabulary(syntax: Syntax, parent: Syntax | None = None) -> Vocabulary:
    """A subcommand also takes its parent's options, unless those must come first."""
    options = dict(vocabulary(parent).options) if parent and not parent.ordered else {}
    prefix = OWN if syntax.options_lead else ""
    for text in syntax.options.split():
        arity = text[-1] if text[-1] in "=?" else ""
        spellings = text.removesuffix(arity).split("|")
        options |= dict.fromkeys(spellings, Option(tuple(prefix + each for each in spellings), arity))
    marks: dict[str, Option] = {}
    for text in syntax.means.split():
        short, _, flags = text.partition("=")
        names = tuple(name for flag in flags.split(",") for name in options[flag].names)
        for spelling in short.split("|"):
            (options if spelling.startswith("-") else marks)[spelling] = Option(names, "")
    aliases = {name: group.split("|")[0] for group in syntax.aliases.split() for name in group.split("|")}
    return Vocabulary(syntax, options, marks, aliases)
