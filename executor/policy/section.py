"""What the parts of the policy format are made of."""

from typing import Annotated

from msgspec import Meta, Struct

Text = Annotated[str, Meta(min_length=1)]
HostPath = Annotated[str, Meta(min_length=1, extra={"host_path": True})]
VariableName = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class Section(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class SecretSource(Section, frozen=True):
    """A value from a host variable, file or command, as the variable `name`; or an AWS profile's keys."""

    env: VariableName | None = None
    file: HostPath | None = None
    command: Text | Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    aws_profile: Text | None = None
    name: VariableName | None = None
    folder: str = ""

    def __post_init__(self) -> None:
        if [self.env, self.file, self.command, self.aws_profile].count(None) != 3:
            raise ValueError("A secret needs exactly one of `env`, `file`, `command` and `aws_profile`")
        if self.aws_profile and self.name:
            raise ValueError("`aws_profile` fills AWS's own variables. Take out `name`")
        if not (self.env or self.name or self.aws_profile):
            raise ValueError("A secret from a file or a command needs `name`, the variable that holds it")

    @property
    def variable(self) -> str:
        return self.name or self.env or f"aws_profile {self.aws_profile}"

    @property
    def argv(self) -> tuple[str, ...] | None:
        return ("/bin/sh", "-c", self.command) if isinstance(self.command, str) else self.command
