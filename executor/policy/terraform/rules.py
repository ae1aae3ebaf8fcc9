"""The `terraform` section of a policy."""

import posixpath
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from msgspec import Meta, field, structs

from executor.policy.section import HostPath, SecretSource, Section, Text

if TYPE_CHECKING:
    from executor.policy.terraform.conditions import Condition

Action = Literal["create", "update", "delete", "forget", "import", "move", "read", "invoke"]
ACTIONS = get_args(Action)
Engine = Literal["terraform", "tofu"]
# The names left out would change what runs, behind the back of the checks.
Variable = Annotated[str, Meta(pattern=r"^(?!TF_CLI_ARGS|TF_WORKSPACE$|BASH|LD_)[A-Za-z_][A-Za-z0-9_]*$")]
Count = Annotated[int, Meta(ge=0)]
GuardedCommand = Literal[
    "force-unlock",
    "import",
    "init -migrate-state",
    "state list",
    "state mv",
    "state replace-provider",
    "state rm",
    "state show",
    "taint",
    "test",
    "untaint",
    "workspace delete",
]


class ChangeRule(Section, frozen=True):
    """Matches a planned change, or a data source (`read`). A field left out matches everything."""

    type: Text = "*"
    address: Text = "*"
    actions: Annotated[tuple[Action, ...], Meta(min_length=1)] | None = None
    workspace: Text = "*"
    attributes: Annotated[tuple[Text, ...], Meta(min_length=1)] | None = None
    dir: Text = "*"
    when: Text | None = None
    if_allowed: bool = False
    """An `ask` rule with this permits nothing by itself."""
    reason: str = ""
    origin: str | None = None

    def __post_init__(self) -> None:
        structs.force_setattr(self, "dir", folder_name(self.dir))
        if self.when:
            self.condition()

    def condition(self) -> "Condition":
        from executor.policy.terraform.conditions import condition

        return condition(self.when)

    @property
    def names_a_state(self) -> bool:
        return (self.dir, self.workspace) != ("*", "*")

    def __str__(self) -> str:
        patterns = {"type": self.type, "address": self.address, "dir": self.dir, "workspace": self.workspace}
        parts = [f"{key}: {pattern}" for key, pattern in patterns.items() if pattern != "*"]
        lists = {"actions": self.actions, "attributes": self.attributes}
        parts += [f"{key}: [{', '.join(names)}]" for key, names in lists.items() if names]
        parts += [f"when: {' '.join(self.when.split())}"] if self.when else []
        return f"{{{', '.join(parts)}}}"


class Root(Section, frozen=True):
    """Pins a folder, or one of its workspaces, to its state."""

    dir: Text
    workspace: Text | None = None
    backend: dict[Text, str] = field(default_factory=dict)
    var_files: tuple[Text, ...] = ()
    """Relative to `dir`."""
    secrets: tuple[SecretSource, ...] = ()
    origin: str | None = None

    def __post_init__(self) -> None:
        structs.force_setattr(self, "dir", folder_name(self.dir))
        if "*" in self.dir + (self.workspace or ""):
            raise ValueError("A root is one folder with one state, so it takes no wildcard. List each")


class ExampleChange(Section, frozen=True):
    """A planned change, for a test. The text `(known after apply)` stands for an unknown value."""

    type: Text
    address: Text | None = None
    actions: Annotated[tuple[Action, ...], Meta(min_length=1)] | None = None
    """By default what `before` and `after` imply."""
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None
    region: Text | None = None


def folder_name(text: str) -> str:
    name = posixpath.normpath(text)
    if name.startswith(("/", "~")) or ".." in name.split("/") or "\\" in name or name.endswith(".tf"):
        raise ValueError(f"`dir` is a folder, from the workspace's root, such as envs/prod; not `{text}`")
    return name


class TerraformRules(Section, frozen=True):
    """What Terraform may load and run, and which planned changes it may apply."""

    providers: tuple[Text, ...] = ()
    modules: tuple[Text, ...] = ()
    backends: tuple[Text, ...] = ()
    provisioners: tuple[Text, ...] = ()
    key_providers: tuple[Text, ...] = ()
    programs: tuple[Text, ...] = ()
    commands: tuple[GuardedCommand, ...] = ()
    allow: tuple[ChangeRule, ...] = ()
    ask: tuple[ChangeRule, ...] = ()
    deny: tuple[ChangeRule, ...] = ()
    rego: tuple[HostPath, ...] = ()
    roots: tuple[Root, ...] = ()
    mirrors: tuple[HostPath, ...] = ()
    max_changes: Count | None = None
    max_deletes: Count | None = None
    environment: dict[Variable, str] = field(default_factory=dict)
    engine: Engine | None = None
    landlock: bool = True

    @property
    def in_use(self) -> bool:
        return bool(self.providers or self.allow or self.ask)
