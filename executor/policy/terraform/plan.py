"""A plan, read from what `terraform show -json` prints."""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

from executor.policy.terraform.sensitive import HIDDEN, child, keys

UNKNOWN = "(known after apply)"
_FILE_TYPES = ("local_file", "local_sensitive_file")


class PlanError(ValueError):
    """The text is not a plan that this version understands."""


class Difference(Struct, frozen=True):
    """One changed attribute. Each side is ready to show, or None where there is no value."""

    path: str
    before: str | None
    after: str | None


class ResourceChange(Struct, frozen=True):
    address: str
    type: str
    actions: tuple[str, ...]
    differences: tuple[Difference, ...] = ()
    previous_address: str | None = None
    provider: str | None = None
    files: tuple[tuple[str, Literal["read", "write"]], ...] = ()
    """The paths that the local provider would copy, write or remove, where the plan knows them."""


class Plan(Struct, frozen=True):
    changes: tuple[ResourceChange, ...]
    outputs: tuple[str, ...]
    """The names of the outputs that change."""
    provisioners: frozenset[str]
    errored: bool
    makes_secrets: bool
    """Applying it may compute sensitive values that the plan does not hold yet."""


class _Values(Struct):
    actions: list[str]
    before: Any = None
    after: Any = None
    after_unknown: Any = None
    before_sensitive: Any = None
    after_sensitive: Any = None
    importing: Any = None


class _Resource(Struct):
    address: str
    type: str
    change: _Values
    previous_address: str | None = None
    provider_name: str | None = None


class _ActionInvocation(Struct):
    address: str
    type: str
    provider_name: str | None = None


class _PlanJson(Struct):
    format_version: str | None = None
    planned_values: Any = None
    resource_changes: list[_Resource] | None = None
    output_changes: dict[str, _Values] = {}
    action_invocations: list[_ActionInvocation] = []
    configuration: Any = None
    errored: bool = False


def read_plan(plan_json: bytes) -> Plan:
    try:
        document = msgspec.json.decode(plan_json.decode("utf-8-sig"), type=_PlanJson)
        return _plan(document)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise PlanError(f"it is not what `terraform show -json PLAN` prints ({error})") from error


def _plan(document: _PlanJson) -> Plan:
    if document.resource_changes is None and document.planned_values is None:
        raise PlanError("it has neither resource_changes nor planned_values")
    if (document.format_version or "1").split(".")[0] not in ("0", "1"):
        raise PlanError(f"its format, {document.format_version}, is newer than this version of executor")
    resources = document.resource_changes or []
    changes = [change for resource in resources if (change := _change(resource)).actions]
    changes += [
        ResourceChange(action.address, action.type, ("invoke",), provider=action.provider_name)
        for action in document.action_invocations
    ]
    values = [*(resource.change for resource in resources), *document.output_changes.values()]
    return Plan(
        changes=tuple(changes),
        outputs=tuple(name for name, value in document.output_changes.items() if value.actions != ["no-op"]),
        provisioners=frozenset(_provisioners(child(document.configuration, "root_module"))),
        errored=document.errored,
        makes_secrets=any(_overlap(value.after_sensitive, value.after_unknown) for value in values),
    )


def _change(resource: _Resource) -> ResourceChange:
    values = resource.change
    if not values.actions:
        raise PlanError(f"{resource.address} has no action")
    actions = [action for action in values.actions if action != "no-op"]
    moved = resource.previous_address not in (None, resource.address)
    marks = (values.before_sensitive, values.after_sensitive)
    differences = _differences((), values.before, values.after, values.after_unknown, *marks)
    return ResourceChange(
        address=resource.address,
        type=resource.type,
        actions=(*["import"] * (values.importing is not None), *["move"] * moved, *actions),
        differences=tuple(differences) if actions else (),
        previous_address=resource.previous_address if moved else None,
        provider=resource.provider_name,
        files=tuple(_files(values)) if resource.type in _FILE_TYPES else (),
    )


def _files(values: _Values) -> Iterator[tuple[str, Literal["read", "write"]]]:
    sides = {"create": values.after, "update": values.after, "delete": values.before}
    for side in map(sides.get, values.actions):
        if isinstance(filename := child(side, "filename"), str):
            yield filename, "write"
        if side is values.after and isinstance(source := child(side, "source"), str):
            yield source, "read"


def _differences(
    path: tuple[str, ...], before: Any, after: Any, unknown: Any, before_mark: Any, after_mark: Any
) -> Iterator[Difference]:
    # Even the keys of a sensitive map are secret, so the walk stops there.
    sensitive = before_mark is True or after_mark is True
    inner = dict.fromkeys([*keys(before), *keys(after), *keys(unknown)])
    alike = before is None or after is None or type(before) is type(after)
    if inner and alike and not sensitive and unknown is not True:
        for key in inner:
            sides = (child(side, key) for side in (before, after, unknown, before_mark, after_mark))
            yield from _differences((*path, str(key)), *sides)
    elif _marked(unknown) or msgspec.json.encode(before) != msgspec.json.encode(after):
        hidden = _marked(before_mark) or _marked(after_mark)
        now = UNKNOWN if _marked(unknown) else _shown(after, hidden)
        yield Difference(".".join(path), _shown(before, hidden), now)


def _shown(value: Any, hidden: bool) -> str | None:
    if value is None:
        return None
    return HIDDEN if hidden else msgspec.json.encode(value).decode()


def _marked(mark: Any) -> bool:
    return mark is True or any(_marked(mark[key]) for key in keys(mark))


def _overlap(first: Any, second: Any) -> bool:
    if first is True or second is True:
        # Inside an unknown value, nothing is marked yet.
        return _marked(second) and first not in (None, False)
    return any(_overlap(first[key], child(second, key)) for key in keys(first))


def _provisioners(module: Any) -> Iterator[str]:
    for resource in child(module, "resources") or ():
        yield from (str(child(block, "type")) for block in child(resource, "provisioners") or ())
    calls = child(module, "module_calls")
    for name in keys(calls):
        yield from _provisioners(child(calls[name], "module"))
