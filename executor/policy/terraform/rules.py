"""The `terraform` section of a policy."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

Action = Literal["create", "update", "delete", "forget", "import", "move", "read", "invoke"]
ACTIONS = get_args(Action)
Engine = Literal["terraform", "tofu"]
Name = Annotated[str, Meta(min_length=1)]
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


class ChangeRule(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Matches a planned change, or a data source (`read`). A field left out matches everything."""

    type: Name = "*"
    address: Name = "*"
    actions: Annotated[tuple[Action, ...], Meta(min_length=1)] | None = None
    workspace: Name = "*"
    attributes: Annotated[tuple[Name, ...], Meta(min_length=1)] | None = None
    reason: str = ""
    origin: str | None = None

    def __str__(self) -> str:
        patterns = {"type": self.type, "address": self.address, "workspace": self.workspace}
        parts = [f"{key}: {pattern}" for key, pattern in patterns.items() if pattern != "*"]
        lists = {"actions": self.actions, "attributes": self.attributes}
        parts += [f"{key}: [{', '.join(names)}]" for key, names in lists.items() if names]
        return f"{{{', '.join(parts)}}}"


class TerraformRules(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """What Terraform may load and run, and which planned changes it may apply."""

    providers: tuple[Name, ...] = ()
    modules: tuple[Name, ...] = ()
    backends: tuple[Name, ...] = ()
    provisioners: tuple[Name, ...] = ()
    key_providers: tuple[Name, ...] = ()
    programs: tuple[Name, ...] = ()
    commands: tuple[GuardedCommand, ...] = ()
    allow: tuple[ChangeRule, ...] = ()
    ask: tuple[ChangeRule, ...] = ()
    deny: tuple[ChangeRule, ...] = ()
    max_changes: Count | None = None
    max_deletes: Count | None = None
    environment: dict[Variable, str] = {}
    engine: Engine | None = None
    landlock: bool = True

    @property
    def in_use(self) -> bool:
        return bool(self.providers or self.allow or self.ask)
