"""A Terraform command line, taken apart. A command or flag that is not listed here is never passed on."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct, structs

from executor.paths import WORKSPACE
from executor.policy.terraform.rules import Engine
from executor.tools.base import ToolError

# A trailing `=` marks a flag that takes a value.
VARIABLES = ("var=", "var-file=")
LOCKING = ("lock", "lock-timeout=")
APPLYING = (*VARIABLES, "lock-timeout=", "parallelism=", "compact-warnings", "concise", "json")
PLANNING = (*APPLYING, "lock", "destroy", "refresh", "refresh-only", "replace=", "target=", "exclude=")
INITIALIZING = (*LOCKING, "reconfigure", "upgrade", "migrate-state", "force-copy")
_IGNORED = ("no-color", "input", "auto-approve")

_FLAGS: dict[str, tuple[str, ...]] = {
    "init": (*INITIALIZING, *VARIABLES, "backend", "backend-config=", "get", "lockfile="),
    "get": ("update", *VARIABLES),
    "validate": ("json", "no-tests", *VARIABLES),
    "fmt": ("check", "diff", "list", "write", "recursive"),
    "plan": (*PLANNING, "out=", "detailed-exitcode"),
    "apply": PLANNING,
    "destroy": PLANNING,
    "refresh": PLANNING,
    "output": ("json", "raw", *VARIABLES),
    "show": ("json", *VARIABLES),
    "graph": ("type=", "draw-cycles", *VARIABLES),
    "providers": VARIABLES,
    "providers schema": ("json", *VARIABLES),
    "version": ("json",),
    "workspace list": (),
    "workspace show": (),
    "workspace new": LOCKING,
    "workspace select": ("or-create",),
    "workspace delete": LOCKING,
    "force-unlock": ("force",),
    "import": (*LOCKING, *VARIABLES),
    "state list": ("id=",),
    "state show": (),
    "state mv": (*LOCKING, "dry-run"),
    "state rm": (*LOCKING, "dry-run"),
    "state replace-provider": LOCKING,
    "taint": (*LOCKING, "allow-missing"),
    "untaint": (*LOCKING, "allow-missing"),
    "test": (*VARIABLES, "filter=", "verbose"),
}
# Terraform checks the operands of the other commands itself.
_MOST_OPERANDS = {
    "init": 0,
    "get": 0,
    "plan": 0,
    "destroy": 0,
    "refresh": 0,
    "apply": 1,
    "output": 1,
    "show": 1,
}
_VARIABLE = re.compile(r"TF_VAR_[^=]+")
_FLAG = re.compile(r"--?([^=]+)(?:=(.*))?", re.DOTALL)
_WORKSPACE_NAME = re.compile(r"\w[\w.-]*", re.ASCII)


class CommandLine(Struct, frozen=True, kw_only=True):
    engine: Engine | None
    """None leaves the choice to the policy and the folder."""
    folder: str
    """Absolute, with links not yet resolved."""
    command: str
    flags: tuple[tuple[str, str | None], ...] = ()
    operands: tuple[str, ...] = ()
    workspace: str | None = None
    variables: Mapping[str, str] = {}
    """`TF_VAR_` settings."""

    def __str__(self) -> str:
        return f"{self.engine or 'terraform'} {self.command}"

    def values(self, name: str) -> list[str]:
        return [value or "" for flag, value in self.flags if flag == name]

    def switch(self, name: str, default: bool = False) -> bool:
        values = self.values(name)
        return values[-1].lower() not in ("false", "f", "0") if values else default

    def with_var_files(self, names: Iterable[str]) -> "CommandLine":
        """Last, so that they win. A saved plan has its values already."""
        if "var-file=" not in _FLAGS.get(self.command, ()) or (self.command == "apply" and self.operands):
            return self
        return structs.replace(self, flags=(*self.flags, *(("var-file", name) for name in names)))

    def words(self, wanted: Iterable[str] | None = None) -> list[str]:
        """The flags, or those among `wanted`, in a spelling that has only one meaning."""
        names = None if wanted is None else {name.rstrip("=") for name in wanted}
        return [
            f"-{name}" if value is None else f"-{name}={value}"
            for name, value in self.flags
            if names is None or name in names
        ]


def parse_command_line(
    engine: Engine | None, argv: Sequence[str], cwd: str, env: Mapping[str, str]
) -> CommandLine:
    words = list(argv)
    if any("\0" in text for text in (*words, cwd, *env, *env.values())):
        raise ToolError("An argument holds a NUL character.")
    while words and words[0].startswith(("-chdir=", "--chdir=")):
        cwd = posixpath.join(cwd, words.pop(0).partition("=")[2])
    if words and words[0] in ("-v", "-version", "--version"):
        words[0] = "version"
    if not words or words[0] == "help" or not {"-h", "-help", "--help"}.isdisjoint(words):
        topic = next((name for name in (" ".join(words[:2]), *words[:1]) if name in _FLAGS), "")
        return CommandLine(engine=engine, folder=WORKSPACE, command="help", operands=tuple(topic.split()))
    command = " ".join(words[:2]) if " ".join(words[:2]) in _FLAGS else words[0]
    rest = words[len(command.split()) :]
    if command not in _FLAGS or (command == "providers" and rest and not rest[0].startswith("-")):
        asked = " ".join(word for word in words[:2] if not word.startswith("-")) or words[0]
        raise ToolError(f"`{asked}` is not available here. The commands are: {', '.join(_FLAGS)}.")
    extra = [env.get("TF_CLI_ARGS", ""), env.get(f"TF_CLI_ARGS_{re.sub('[ -]', '_', command)}", "")]
    flags, operands = _split(command, [*split_words(" ".join(extra)), *rest])
    if len(operands) > _MOST_OPERANDS.get(command, len(operands)):
        raise ToolError(f"`{command}` does not take {operands[-1]!r}. Give a folder as dir, or with -chdir.")
    workspace = env.get("TF_WORKSPACE") or None
    for name in (workspace or "default", *(operands if command.startswith("workspace") else ())):
        if not _WORKSPACE_NAME.fullmatch(name):
            raise ToolError(f"{name!r} is not a workspace name. Use letters, digits, `-` and `_`.")
    return CommandLine(
        engine=engine,
        folder=WORKSPACE if command == "version" else cwd,
        command=command,
        flags=flags,
        operands=operands,
        workspace=workspace,
        variables={name: value for name, value in env.items() if _VARIABLE.fullmatch(name)},
    )


def split_words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise ToolError(f"The flags cannot be split into words: {error}.") from error


def _split(command: str, words: list[str]) -> tuple[tuple[tuple[str, str | None], ...], tuple[str, ...]]:
    known, flags, operands = _FLAGS[command], [], []
    ahead = iter(words)
    for word in ahead:
        if not word.startswith("-"):
            operands.append(word)
            continue
        name, value = match.groups() if (match := _FLAG.fullmatch(word)) else (word, None)
        if name in _IGNORED:
            continue
        if f"{name}=" in known:
            value = next(ahead, None) if value is None else value
            if value is None:
                raise ToolError(f"The flag -{name} needs a value.")
        elif name not in known:
            offered = " ".join(f"-{flag.rstrip('=')}" for flag in known) or "none"
            raise ToolError(f"The flag {word} is not available here. `{command}` takes: {offered}.")
        flags.append((name, value))
    return tuple(flags), tuple(operands)
