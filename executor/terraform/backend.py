"""A folder's backend: the settings that its files, flags and pins give it, and so its site."""

import posixpath
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from executor.policy.terraform.roots import IDENTITY, Site, identifying
from executor.policy.terraform.rules import Root
from executor.policy.terraform.sensitive import child
from executor.policy.terraform.sources import Module
from executor.policy.terraform.syntax import Body, SourceError, parse
from executor.terraform.container import TerraformContainer
from executor.terraform.refusals import refuse
from executor.tools.call import Call


class _Initialized(Struct):
    type: str
    config: dict[str, Any]


class _DataFolder(Struct):
    backend: _Initialized | None = None


class Backend(Struct, frozen=True):
    type: str
    settings: dict[str, str | None]
    """Nested names are joined with dots. None stands for what only Terraform can work out."""
    flags: list[str]
    """For `-backend-config`."""

    def site(self, folder: str, workspace: str) -> Site:
        return Site(folder, workspace, self.type, identifying(self.type, self.settings))


def read_backend(
    container: TerraformContainer,
    call: Call,
    folder: str,
    root: Module,
    flags: list[str],
    pins: Sequence[Root],
) -> Backend:
    """A pin fills in what is left open. Where it is contradicted, that shows in the site."""
    if not root.backends:
        return Backend("local", {}, flags)
    kinds = {name for name, _ in root.backends}
    if len(root.backends) > 1 and "local" in kinds:
        refuse(
            call,
            "the local backend",
            "There are several backend blocks, so it is unclear where the state is.",
        )
    kind, block = root.backends[-1]
    bodies = [block, *(_flag(container, call, folder, text) for text in flags)]
    settings = dict(pair for body in bodies for pair in body.flattened())
    supplied = {
        key: value
        for pin in pins
        for key, value in pin.backend.items()
        if kind != "cloud" and "." not in key and (key not in IDENTITY.get(kind, ()) or not settings.get(key))
    }
    return Backend(
        kind, settings | supplied, [*flags, *(f"{key}={value}" for key, value in supplied.items())]
    )


def initialized_backend(container: TerraformContainer, data: str) -> Backend:
    """What Terraform will really use: it keeps an earlier `init`'s settings, and merges override files."""
    found = msgspec.json.decode(
        container.read(f"{data}/terraform.tfstate") or b"{}", type=_DataFolder
    ).backend
    if not found:
        return Backend("local", {}, [])
    settings: dict[str, str | None] = {}
    for key in IDENTITY.get(found.type, ()):
        name, _, inner = key.partition(".")
        if value := child(found.config.get(name), inner) if inner else found.config.get(name):
            settings[key] = str(value)
    return Backend(found.type, settings, [])


def _flag(container: TerraformContainer, call: Call, folder: str, text: str) -> Body:
    """One `-backend-config`, which is `key=value` or a file."""
    key, equals, value = text.partition("=")
    if equals or not text:
        return Body(((key.strip(), value),))
    try:
        return parse(text, container.read_in_workspace(posixpath.join(folder, text)))
    except SourceError as error:
        refuse(call, text, f"It cannot be checked: {error}.")
