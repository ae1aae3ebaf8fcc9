"""What a plan says of the configuration behind a resource."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from executor.policy.terraform.patterns import without_keys
from executor.policy.terraform.sensitive import child, keys
from executor.policy.terraform.values import Values

_REGION_VARIABLES = {"aws": ("AWS_REGION", "AWS_DEFAULT_REGION"), "google": ("GOOGLE_REGION",)}


class Surroundings(Struct, frozen=True):
    """What a plan's JSON leaves out."""

    dynamic_blocks: frozenset[tuple[str, str, str]] = frozenset()
    """Each is a resource's type, its name and the block's."""
    computes_region: bool = False
    """Some provider's `region` is more than a plain string or variable."""
    environment: Mapping[str, str] = {}


class Configuration:
    def __init__(self, described: Any, variables: Any, surroundings: Surroundings) -> None:
        self._root, self._variables = child(described, "root_module"), variables
        self._surroundings = surroundings
        self._resources = dict(_resources(self._root, ""))
        self._written: dict[str, Any] = {}
        providers = child(described, "provider_config")
        self._regions = {key: self._provider_region(providers[key]) for key in keys(providers)}

    def provisioners(self) -> frozenset[str]:
        return frozenset(
            str(child(block, "type"))
            for resource in self._resources.values()
            for block in child(resource, "provisioners") or ()
        )

    def describe(self, address: str, values: Values) -> str | None:
        """Fills in what the configuration sets, and returns the region."""
        resource = self._resources.get(address := without_keys(address))
        if isinstance(resource, dict) and address not in self._written:
            owner = resource.get("type"), resource.get("name")
            dynamic = [block for *of, block in self._surroundings.dynamic_blocks if tuple(of) == owner]
            self._written[address] = _written([resource.get("expressions")], dynamic)
        values.written = written = self._written.get(address)
        if child(values.after_unknown, "region") is True and (written is None or "region" in written):
            return None
        own = child(values.after or values.before, "region")
        return (
            own
            if own and isinstance(own, str)
            else self._regions.get(str(child(resource, "provider_config_key")))
        )

    def _provider_region(self, provider: Any) -> str | None:
        expression = child(child(provider, "expressions"), "region")
        if expression is None:
            names = _REGION_VARIABLES.get(str(child(provider, "full_name")).rpartition("/")[2], ())
            return next(filter(None, map(self._surroundings.environment.get, names)), None)
        region, references = child(expression, "constant_value"), child(expression, "references") or []
        is_plain = not (self._surroundings.computes_region or child(provider, "module_address"))
        if is_plain and len(references) == 1 and (name := str(references[0])).startswith("var."):
            declared = child(child(self._root, "variables"), name[4:])
            region = not child(declared, "sensitive") and child(child(self._variables, name[4:]), "value")
        return region if isinstance(region, str) else None


def _written(blocks: list[Any], dynamic: list[str]) -> dict[str, Any]:
    """A plan lists blocks, and has an object for an attribute. It leaves `dynamic` blocks out."""
    written: dict[str, Any] = {}
    for name in {name for block in blocks for name in keys(block)}:
        given = [each for block in blocks if (each := child(block, name)) is not None]
        are_blocks = all(isinstance(each, list) for each in given)
        written[name] = _written([inner for each in given for inner in each], dynamic) if are_blocks else None
    return written | dict.fromkeys(dynamic)


def _resources(module: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for resource in child(module, "resources") or ():
        yield f"{prefix}{child(resource, 'address')}", resource
    calls = child(module, "module_calls")
    for name in keys(calls):
        yield from _resources(child(calls[name], "module"), f"{prefix}module.{name}.")
