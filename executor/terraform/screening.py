"""The check of a configuration's files, before Terraform loads them."""

import posixpath
from collections.abc import Iterator, Mapping

import msgspec
from msgspec import Struct

from executor.paths import WORKSPACE, is_within
from executor.policy import Policy
from executor.policy.decision import Decision
from executor.policy.terraform.configuration import Surroundings
from executor.policy.terraform.patterns import matches_any
from executor.policy.terraform.rules import Engine
from executor.policy.terraform.sources import (
    CONFIGURATION_SUFFIXES,
    TEST_SUFFIXES,
    Module,
    judge_module,
    judge_reads,
    read_module,
)
from executor.policy.terraform.verdicts import SiteJudge
from executor.terraform.container import Folder, TerraformContainer
from executor.terraform.output import Stopped, failure

_MAX_MODULES = 2000  # Modules that each call the next twice would otherwise take for ever.
_AUTOMATIC_VARIABLES = ("terraform.tfvars", "terraform.tfvars.json", "*.auto.tfvars", "*.auto.tfvars.json")
_NOTABLE = (*_AUTOMATIC_VARIABLES, "terraform-provisioner-*", "tests", "*.tfstate")


class _Installed(Struct, rename="pascal"):
    key: str
    dir: str


class _Manifest(Struct, rename="pascal"):
    modules: list[_Installed] | None = None


def read_root(container: TerraformContainer, path: str) -> Folder:
    root = container.folder(path, WORKSPACE, CONFIGURATION_SUFFIXES + TEST_SUFFIXES, _NOTABLE)
    if root is None:
        raise no_configuration(container, path)
    return root


def no_configuration(container: TerraformContainer, path: str) -> Stopped:
    names = container.names_below(WORKSPACE, skip=[".git/", ".terraform/"])
    found = dict.fromkeys(
        posixpath.dirname(name) or "." for name in names if name.endswith(CONFIGURATION_SUFFIXES)
    )
    quoted = ", ".join(f'"{folder}"' for folder in list(found)[:5])
    advice = (
        f"They are in: {quoted}. Call terraform again with one of those as dir."
        if found
        else "Write them first."
    )
    return failure(f'There are no Terraform files in "{shown(path)}". {advice}')


class Screening:
    """Reads each module once, and judges it at each address that it is called by."""

    def __init__(self, container: TerraformContainer, policy: Policy, engine: Engine) -> None:
        self.modules: dict[str, Module] = {}
        self._container = container
        self._policy = policy
        self._layers = [layer.terraform for layer in policy.layers]
        self._engine = engine
        self._judged: dict[tuple[str, str], None] = {}

    def check_workspace(self, root: Folder, with_tests: bool) -> list[Decision]:
        """The root module and all that it calls by a local path. Returns whatever is not allowed."""
        if with_tests and "tests" in root.names:
            tests = self._container.resolve(f"{root.path}/tests")
            folder = self._container.folder(tests, WORKSPACE, TEST_SUFFIXES) if tests else None
            if folder is None:
                return [Decision("deny", "tests", "It is not a folder inside the workspace.")]
            root = msgspec.structs.replace(root, files=root.files + folder.files)
        decisions = [*self._load(root), *self._walk(root.path, "", ())]
        for name in root.names:
            if matches_any(_AUTOMATIC_VARIABLES, name):
                decisions += self.check_readable(f"{root.path}/{name}")
            elif name.startswith("terraform-provisioner-"):
                reason = "Terraform would run this file in place of a provisioner. Remove it."
                decisions.append(Decision("deny", shown(f"{root.path}/{name}"), reason))
        return decisions

    def check_installed(self, root: str, modules_folder: str) -> list[Decision]:
        """Every folder that Terraform has recorded for a module: those it fetched, and any we misjudged."""
        manifest = self._container.read(f"{modules_folder}/modules.json") or b"{}"
        decisions: list[Decision] = []
        for entry in msgspec.json.decode(manifest, type=_Manifest).modules or ():
            path = posixpath.join(root, entry.dir)
            boundary = modules_folder if is_within(path, modules_folder) else WORKSPACE
            address = "".join(f"module.{name}." for name in entry.key.split(".") if name)
            decisions += self._enter(path, boundary, address, None)
        return decisions

    def check_reads(self, judge: SiteJudge) -> list[Decision]:
        """The data sources of every module so far. Their verdicts depend on the state."""
        return [
            each for real, address in self._judged for each in judge_reads(judge, self.modules[real], address)
        ]

    def surroundings(self, environment: Mapping[str, str]) -> Surroundings:
        modules = self.modules.values()
        dynamic = frozenset(block for module in modules for block in module.dynamic_blocks)
        return Surroundings(dynamic, any(module.computes_region for module in modules), environment)

    def check_readable(self, path: str) -> list[Decision]:
        """Terraform would find a hidden file empty, and plan as if it were."""
        real = self._container.resolve(path)
        if real is None:
            return [Decision("deny", shown(path), "Terraform reads only files inside the workspace.")]
        return list(self._hidden(real))

    def _hidden(self, real: str) -> Iterator[Decision]:
        if (
            is_within(real, WORKSPACE)
            and (decision := self._policy.check_path(real, "read")).verdict == "deny"
        ):
            reason = "The policy hides it, from Terraform too. Pass such values as TF_VAR_ secrets."
            yield msgspec.structs.replace(decision, subject=shown(real), reason=reason)

    def _load(self, folder: Folder) -> Iterator[Decision]:
        yield from self._hidden(folder.path)
        contents = {}
        for file in folder.files:
            hidden = list(self._hidden(file.real)) if file.real else []
            yield from hidden
            if hidden:
                continue
            if file.content is None:
                yield Decision("deny", shown(file.path), "It is not a readable file inside the workspace.")
            else:
                contents[shown(file.path)] = file.content
        self.modules[folder.path] = read_module(contents, self._engine)

    def _enter(
        self, path: str, boundary: str, address: str, callers: tuple[str, ...] | None
    ) -> Iterator[Decision]:
        real = self._container.resolve(path, boundary)
        if real is None:
            yield Decision("deny", address.rstrip("."), f"Its folder, {path}, leads outside the workspace.")
            return
        if real not in self.modules:
            folder = self._container.folder(real, boundary, CONFIGURATION_SUFFIXES)
            if folder is None:
                raise failure(f"The folder of {address.rstrip('.')}, {shown(real)}, does not exist.")
            yield from self._load(folder)
        yield from self._walk(real, address, callers)

    def _walk(self, real: str, address: str, callers: tuple[str, ...] | None) -> Iterator[Decision]:
        """`callers` is None where the modules that this one calls are visited anyway."""
        if (real, address) in self._judged:
            return
        self._judged[real, address] = None
        if real in (callers or ()) or len(self._judged) > _MAX_MODULES:
            raise failure(f"{shown(real)} calls itself, or there are over {_MAX_MODULES} module calls.")
        module = self.modules[real]
        yield from judge_module(self._layers, module)
        for call in module.calls:
            # Only the root module's tests are loaded, and they may call the root module.
            if call.local and callers is not None and not (call.in_test and address):
                # Terraform, too, drops `..` from the text before it follows links.
                path = posixpath.normpath(posixpath.join(real, call.source.replace("\\", "/")))
                above = () if call.in_test else (*callers, real)
                yield from self._enter(path, WORKSPACE, f"{address}module.{call.name}.", above)


def shown(path: str) -> str:
    """A path as the model knows it."""
    if is_within(path, WORKSPACE):
        return posixpath.relpath(path, WORKSPACE)
    return f"the fetched module file {path.partition('/modules/')[2]}" if "/modules/" in path else path
