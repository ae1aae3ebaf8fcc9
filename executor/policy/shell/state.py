"""What is known about a shell at one point in a command."""

from collections.abc import Sequence

from msgspec import Struct, structs

from executor.paths import WORKSPACE
from executor.policy import unknown
from executor.policy.shell.effects import Run
from executor.policy.shell.tree import Function

_MAX_FOLDERS = 8


class Shell(Struct):
    folders: tuple[str, ...] = (WORKSPACE,)
    """Every folder that it may be in."""
    previous_folders: tuple[str, ...] = (WORKSPACE,)
    folder_stack: tuple[tuple[str, ...], ...] = ()
    variables: dict[str, str] = {}
    functions: dict[str, Function] = {}
    arguments: Sequence[str] | None = None
    parent: Run | None = None
    posix: bool = False
    exited: bool = False

    def copy(self) -> "Shell":
        return structs.replace(self, variables=dict(self.variables), functions=dict(self.functions))

    def adopt(self, other: "Shell") -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(other, name))

    def join(self, other: "Shell") -> None:
        """Keep what holds whichever of the two ways the shell got here."""
        if self.exited or other.exited:
            if self.exited:
                self.adopt(other)
            return
        folders = tuple(dict.fromkeys(self.folders + other.folders))
        self.folders = folders if len(folders) <= _MAX_FOLDERS else (f"{WORKSPACE}/{unknown.TEXT}",)
        self.keep_shared_names(other)
        self.arguments = self.arguments if self.arguments == other.arguments else None

    def keep_shared_names(self, other: "Shell") -> None:
        if self.variables != other.variables:
            pairs = ((name, value, other.variables.get(name)) for name, value in self.variables.items())
            self.variables = {
                name: ours if ours == theirs else unknown.NUMBER
                for name, ours, theirs in pairs
                if ours == theirs or (theirs and unknown.is_number(ours) and unknown.is_number(theirs))
            }
        self.functions = {
            name: body for name, body in self.functions.items() if other.functions.get(name) is body
        }
