"""What the model is shown of a place. Each prompt starts as the last did, so that the server's cache
holds."""

import re

from executor.agent.conversation import clip
from executor.agent.repair.places import Place
from executor.code.splice import docstring_end, indentation, lines_of
from executor.code.syntax import language_of

_CONTEXT_TOKENS = 220
_SMALL_FILE = 900


class Listing:
    """A place's code without its docstring, which a model would otherwise spend time on copying."""

    def __init__(self, place: Place) -> None:
        self.place, self.lines, function = place, lines_of(place.text), place.definition
        self.first = docstring_end(place.path, self.lines, function)
        self.indent = indentation("".join(self.lines[function.start : function.start + 1])) * bool(
            function.name
        )
        self.fence = f"```{language_of(place.path)}\n"
        self.name = f"`{function.own_name}`" if function.name else "this code"

    def up_to(self, end: int) -> str:
        function = self.place.definition
        shown = self.lines[function.start : min(function.body, end)] + self.lines[self.first : end]
        return "".join(line.removeprefix(self.indent) for line in shown)

    @property
    def is_stub(self) -> bool:
        body = "".join(self.lines[self.first : self.place.definition.end])
        return not re.sub(
            r"#.*|//.*|\bpass\b|\.\.\.|raise NotImplemented.*|(?:todo|unimplemented)!.*|[\s{}]", "", body
        )

    def context(self) -> str:
        """Its documentation, and the rest of a small file."""
        function = self.place.definition
        above = function.start
        while above and re.match(r"\s*(?:#|//|/?\*)", self.lines[above - 1]):
            above -= 1
        documentation = "".join(self.lines[above : function.start] + self.lines[function.body : self.first])
        rest = "".join(self.lines[:above] + self.lines[function.end :])
        text = re.sub(
            r"\n\s*\n",
            "\n",
            "\n".join(
                [
                    re.sub(r"(?m)^ +", "", documentation),
                    rest * (len(rest) < _SMALL_FILE // (4 if documentation else 1)),
                ]
            ),
        ).strip()
        return clip(text, _CONTEXT_TOKENS)


def situation(task: str, failure: str, listing: Listing) -> str:
    context = listing.context()
    owner = listing.place.definition.name.rpartition(".")[0]
    about = f"About {listing.name}{f' of {owner}' * bool(owner)} in {listing.place.path}"
    return f"{task}\n\nThe check fails:\n{failure}\n\n" + (f"{about}:\n{context}\n\n" if context else "")


def correct(listing: Listing) -> str:
    return f"{_code(listing)}This code has a bug. Reply with only the corrected code."


def explain(listing: Listing) -> str:
    return f"{_code(listing)}In one or two sentences, say why the check fails. Then give the corrected code."


def write(listing: Listing) -> str:
    return f"Write {listing.name} so that it is correct. Reply with only its code."


def _code(listing: Listing) -> str:
    return f"{listing.fence}{listing.up_to(listing.place.definition.end)}```\n"
