"""The policy format. A class whose fields include `reason` may be written as just its first field."""

import posixpath
from typing import Annotated, Any, Literal

from msgspec import Meta, field, json, structs

from executor.paths import WORKSPACE, is_within
from executor.policy.decision import Verdict
from executor.policy.hosts import parse_destination
from executor.policy.patterns import check_file_pattern, has_wildcard, pattern_names
from executor.policy.section import HostPath, SecretSource, Section, Text, VariableName
from executor.policy.terraform.rules import ExampleChange, TerraformRules

VERSION = 1
FILLED_BY_LOADER = frozenset({"origin", "folder"})
SHIPPED = "policies/"
"""How the origin of a shipped rule starts. Any other is an absolute path."""
FOLLOWING_LIMITS = {"max_command_seconds": "command_seconds", "terraform_memory": "memory"}
"""Each takes the other's value, in a policy that sets only that."""
_RESERVED = (WORKSPACE, "/opt/executor", "/proc", "/sys", "/dev")
NetworkUser = Literal["bash", "terraform", "setup"]

PackageManager = Literal["pip", "cargo", "npm", "go"]

Seconds = Annotated[float, Meta(gt=0, le=7 * 86400)]
Size = Annotated[int, Meta(extra={"size": True}, extra_json_schema={"examples": ["512m", "2g"]})]


class CommandRule(Section, frozen=True):
    """A program, then its leading words. Flags match in any order or spelling."""

    command: Text
    reason: str = ""
    helpers: tuple[Text, ...] = ()
    origin: str | None = None


class Commands(Section, frozen=True):
    """Which programs may start. The strictest matching rule wins, and an unlisted program is denied."""

    allow: tuple[CommandRule, ...] = ()
    ask: tuple[CommandRule, ...] = ()
    deny: tuple[CommandRule, ...] = ()


class FileRule(Section, frozen=True):
    """A pattern from the workspace's root. It covers everything inside a folder that it matches."""

    path: Text
    exceptions: tuple[Text, ...] = field(default=(), name="except")
    unless: Literal["git-commit"] | None = None
    """The rule gives way to this shipped set, in a policy that extends both."""
    reason: str = ""
    origin: str | None = None

    def __post_init__(self) -> None:
        for pattern in (self.path, *self.exceptions):
            check_file_pattern(pattern)


class Files(Section, frozen=True):
    """The workspace is readable, and only what `write` lists is writable."""

    write: tuple[FileRule, ...] = ()
    read_only: tuple[FileRule, ...] = ()
    hidden: tuple[FileRule, ...] = ()
    expose: tuple[FileRule, ...] = ()
    """Exceptions to what the shipped `protect` set hides."""


class HostRule(Section, frozen=True):
    """A name, `*.name`, an address or a CIDR block, with ports 80 and 443 unless one is given."""

    host: Text
    reason: str = ""
    origin: str | None = None

    def __post_init__(self) -> None:
        parse_destination(self.host)


class Network(Section, frozen=True):
    """`allow` is for the shell and the tools, `terraform` for Terraform. `deny` binds them all."""

    allow: tuple[HostRule, ...] = ()
    terraform: tuple[HostRule, ...] = ()
    deny: tuple[HostRule, ...] = ()


class Secret(SecretSource, frozen=True, kw_only=True):
    """It is given to the named tools."""

    to: Annotated[tuple[Literal["bash", "terraform", "setup", "tools"], ...], Meta(min_length=1)]


class Limits(Section, frozen=True):
    """Sizes are bytes, or a number with k, m or g."""

    command_seconds: Seconds = 120
    max_command_seconds: Seconds = 600
    """The most that a call may ask for. A policy that sets only `command_seconds` gets that."""
    terraform_seconds: Seconds = 3600
    memory: Annotated[Size, Meta(ge=2**25, le=2**50)] = 2 * 2**30
    terraform_memory: Annotated[Size, Meta(ge=2**25, le=2**50)] = 8 * 2**30
    """Of Terraform's container. A policy that sets only `memory` gets that."""
    cpus: Annotated[float, Meta(ge=0.01, le=4096)] = 2
    processes: Annotated[int, Meta(ge=8, le=2**22)] = 512
    tmp: Annotated[Size, Meta(ge=2**20, le=2**50)] = 2**30
    output_bytes: Annotated[Size, Meta(ge=64, le=2**23)] = 16 * 2**10


class Setup(Section, frozen=True):
    """Commands that run before the agent starts, and again when the dependencies in `inputs` change."""

    run: tuple[Text, ...] = ()
    network: tuple[HostRule, ...] = ()
    inputs: tuple[Text, ...] = ()
    indexes: tuple[PackageManager, ...] = ()
    """The step may reach the indexes that the user's own settings name for these."""

    def __post_init__(self) -> None:
        for pattern in self.inputs:
            check_file_pattern(pattern)


class ExtraMount(Section, frozen=True):
    """A host folder or file, read-only in the container."""

    source: HostPath
    target: Text

    def __post_init__(self) -> None:
        if not self.target.startswith("/") or posixpath.normpath(self.target) != self.target.rstrip("/"):
            raise ValueError("A mount's `target` must be a plain absolute path, such as /data")
        if self.target.rstrip("/") == "/tmp" or any(is_within(self.target, path) for path in _RESERVED):
            raise ValueError(f"The sandbox itself needs {self.target}. Choose a `target` such as /data")


class Environment(Section, frozen=True):
    """What the container holds."""

    base: Text | None = None
    packages: tuple[Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9+.-]*(=[A-Za-z0-9.+:~*-]+)?$")], ...] = ()
    toolchains: tuple[
        Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9_.-]*([<>=!~][0-9a-z<>=!~.,*]+)?$")], ...
    ] = ()
    """Packages from conda-forge, such as python=3.13."""
    setup: Setup = Setup()
    test: Text | None = None
    """The command that runs the project's tests."""
    ports: tuple[Annotated[int, Meta(ge=1, le=65535)], ...] = ()
    """Ports of the sandbox that appear on the host's loopback."""
    shadow: tuple[Text, ...] = (".venv", "node_modules")
    mounts: tuple[ExtraMount, ...] = ()
    variables: dict[VariableName, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for folder in self.shadow:
            check_file_pattern(folder)
            if has_wildcard(folder) or not pattern_names(folder):
                raise ValueError(
                    f"`shadow` takes the plain paths of folders, such as web/node_modules, not `{folder}`"
                )
        structs.force_setattr(
            self, "shadow", tuple(dict.fromkeys("/".join(pattern_names(f)) for f in self.shadow))
        )


class ToolRule(Section, frozen=True):
    """A tool's name; `*` stands for any text."""

    tool: Text
    reason: str = ""
    origin: str | None = None


class Tools(Section, frozen=True):
    """The operator's tools: the functions of a Python file."""

    file: HostPath | None = None
    allow: tuple[ToolRule, ...] = ()
    ask: tuple[ToolRule, ...] = ()
    deny: tuple[ToolRule, ...] = ()


class Example(Section, frozen=True):
    """One thing to judge, and the verdict that it must get."""

    expect: Verdict
    command: str | None = None
    read: Text | None = None
    write: Text | None = None
    host: Text | None = None
    tool: Text | None = None
    plan: HostPath | None = None
    change: ExampleChange | None = None
    dir: Text = "."
    workspace: Text = "default"
    if_allowed: bool = False
    """Judge a plan or a change as if some rule allowed all of it."""
    by: NetworkUser = "bash"
    origin: str | None = None

    def __post_init__(self) -> None:
        subjects = [self.command, self.read, self.write, self.host, self.tool, self.plan, self.change]
        if subjects.count(None) != 6:
            raise ValueError("A test needs exactly one of command, read, write, host, tool, plan and change")


class Document(Section, frozen=True):
    """A policy for executor."""

    version: Annotated[int, Meta(ge=1, le=VERSION)]
    extends: tuple[Text, ...] = ()
    exec_gate: bool = True
    commands: Commands = Commands()
    files: Files = Files()
    network: Network = Network()
    terraform: TerraformRules = TerraformRules()
    secrets: tuple[Secret, ...] = ()
    limits: Limits = Limits()
    environment: Environment = Environment()
    tools: Tools = Tools()
    approved: tuple[Text, ...] = ()
    """`ask` rules that the user has approved for good."""
    tests: tuple[Example, ...] = ()


def json_schema() -> dict[str, Any]:
    """The format as people write it: with its shorthands, and without what the loader fills in."""
    schema = json.schema(Document)
    for name, definition in schema["$defs"].items():
        fields = definition["properties"]
        for key in list(fields):
            if key in FILLED_BY_LOADER:
                del fields[key]
            elif "examples" in fields[key]:
                fields[key]["type"] = ["integer", "string"]
            elif fields[key].get("type") == "array" and "$ref" not in fields[key]["items"]:
                fields[key] = {"anyOf": [fields[key], fields[key]["items"]]}
        if "reason" in fields:  # An editor reads the program `true` as a boolean.
            schema["$defs"][name] = {"anyOf": [{"type": ["string", "boolean"]}, definition]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
