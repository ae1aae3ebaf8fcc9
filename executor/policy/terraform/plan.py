"""A plan, read from what `terraform show -json` prints."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Literal

import msgspec
from msgspec import Struct

from executor.policy.terraform.configuration import Configuration, Surroundings
from executor.policy.terraform.sensitive import child, keys
from executor.policy.terraform.values import Difference, Values, marked

_FILE_TYPES = ("local_file", "local_sensitive_file")


class PlanError(ValueError):
    """The text is not a plan that this version understands."""


class Remembered(Struct, frozen=True):
    """What a transcript has in place of a change's values."""

    attributes: list[str]
    conditions: Mapping[str, bool | None]


class ResourceChange(Struct, frozen=True, dict=True):
    address: str
    type: str
    actions: tuple[str, ...]
    values: Values | Remembered | None = None
    """None before there is a plan."""
    previous_address: str | None = None
    provider: str | None = None
    files: tuple[tuple[str, Literal["read", "write"]], ...] = ()
    """The paths that the local provider would copy, write or remove, where the plan knows them."""
    region: str | None = None

    @cached_property
    def differences(self) -> tuple[Difference, ...]:
        if isinstance(self.values, Remembered):
            return tuple(Difference(path, None, None) for path in self.values.attributes)
        return tuple(self.values.differences()) if self.values and self.values.actions != ["no-op"] else ()


class Plan(Struct, frozen=True):
    changes: tuple[ResourceChange, ...]
    outputs: tuple[str, ...]
    """The names of the outputs that change."""
    provisioners: frozenset[str]
    errored: bool
    makes_secrets: bool
    """Applying it may compute sensitive values that the plan does not hold yet."""


class _Resource(Struct):
    address: str
    type: str
    change: Values
    previous_address: str | None = None
    provider_name: str | None = None


class _ActionInvocation(Struct):
    address: str
    type: str
    provider_name: str | None = None


class _PlanJson(Struct):
    format_version: str | None = None
    planned_values: msgspec.Raw = msgspec.Raw()
    variables: Any = None
    resource_changes: list[_Resource] | None = None
    output_changes: dict[str, Values] = {}
    action_invocations: list[_ActionInvocation] = []
    configuration: Any = None
    errored: bool = False


def read_plan(plan_json: bytes, surroundings: Surroundings | None = None) -> Plan:
    try:
        document = msgspec.json.decode(plan_json.decode("utf-8-sig"), type=_PlanJson)
        return _plan(document, surroundings or Surroundings())
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise PlanError(f"it is not what `terraform show -json PLAN` prints ({error})") from error


def _plan(document: _PlanJson, surroundings: Surroundings) -> Plan:
    if document.resource_changes is None and not document.planned_values:
        raise PlanError("it has neither resource_changes nor planned_values")
    if (document.format_version or "1").split(".")[0] not in ("0", "1"):
        raise PlanError(f"its format, {document.format_version}, is newer than this version of executor")
    resources = document.resource_changes or []
    configuration = Configuration(document.configuration, document.variables, surroundings)
    changes = [change for resource in resources for change in _change(resource, configuration)]
    changes += [
        ResourceChange(action.address, action.type, ("invoke",), provider=action.provider_name)
        for action in document.action_invocations
    ]
    values = [*(resource.change for resource in resources), *document.output_changes.values()]
    return Plan(
        changes=tuple(changes),
        outputs=tuple(name for name, value in document.output_changes.items() if value.actions != ["no-op"]),
        provisioners=configuration.provisioners(),
        errored=document.errored,
        makes_secrets=any(_overlap(value.after_sensitive, value.after_unknown) for value in values),
    )


def _change(resource: _Resource, configuration: Configuration) -> Iterator[ResourceChange]:
    values = resource.change
    if not values.actions:
        raise PlanError(f"{resource.address} has no action")
    moved = resource.previous_address not in (None, resource.address)
    actions = ["import"] * (values.importing is not None) + ["move"] * moved
    if actions := actions + [action for action in values.actions if action != "no-op"]:
        yield ResourceChange(
            resource.address,
            resource.type,
            tuple(actions),
            values,
            resource.previous_address if moved else None,
            resource.provider_name,
            tuple(_files(values)) if resource.type in _FILE_TYPES else (),
            configuration.describe(resource.address, values),
        )


def _files(values: Values) -> Iterator[tuple[str, Literal["read", "write"]]]:
    sides = {"create": values.after, "update": values.after, "delete": values.before}
    for side in map(sides.get, values.actions):
        if isinstance(filename := child(side, "filename"), str):
            yield filename, "write"
        if side is values.after and isinstance(source := child(side, "source"), str):
            yield source, "read"


def _overlap(first: Any, second: Any) -> bool:
    if first is True or second is True:
        # Inside an unknown value, nothing is marked yet.
        return marked(second) and first not in (None, False)
    return any(_overlap(first[key], child(second, key)) for key in keys(first))
