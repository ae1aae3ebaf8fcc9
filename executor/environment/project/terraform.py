"""Terraform: the providers, modules and backends that the configuration names, and its root modules."""

import posixpath
import shlex

from executor.environment.project.files import ProjectFiles
from executor.environment.project.needs import Needs
from executor.paths import child
from executor.policy.terraform.patterns import BUILT_IN_PROVIDER, PUBLIC_REGISTRIES
from executor.policy.terraform.roots import IDENTITY, without_login
from executor.policy.terraform.sources import CONFIGURATION_SUFFIXES, Module, read_module

_BUNDLED = {"hashicorp/local", "hashicorp/null", "hashicorp/random"}


def detect(files: ProjectFiles) -> list[Needs]:
    modules: dict[str, Module] = {}
    for folder in (
        ahead := files.folders_with(*(f"*{suffix}" for suffix in CONFIGURATION_SUFFIXES), nested=True)
    ):
        paths = (child(folder, name) for name in files.names[folder] if name.endswith(CONFIGURATION_SUFFIXES))
        modules[folder] = read_module({path: files.content(path) for path in paths}, "terraform")
        ahead += [
            each for each in _called(folder, modules[folder]) if each in files.names and each not in ahead
        ]
    if not modules:
        return []
    called = {each for folder, module in modules.items() for each in _called(folder, module)}
    roots = [each for each in modules if each not in called and "modules" not in each.split("/")[:-1]]
    # A name with a wildcard would allow more than it shows.
    uses = [use for module in modules.values() for use in module.uses if "*" not in use.name]

    def named(kind: str) -> list[str]:
        return sorted({use.name for use in uses if use.kind == kind} - {BUILT_IN_PROVIDER, "local"})

    providers = [name.removeprefix(f"{PUBLIC_REGISTRIES[0]}/") for name in named("provider")]
    providers = [name for name in providers if name not in _BUNDLED]
    types = [f"{name.rpartition('/')[2]}_*" for name in providers]
    needs = Needs(name="Terraform", rule_sets=["terraform", *["aws"] * ("hashicorp/aws" in providers)])
    needs.terraform = {
        "providers": providers,
        "modules": named("module"),
        "backends": named("backend"),
        "roots": [pin for root in roots if (pin := _pin(root, modules[root]))],
        "allow": [{"type": each, "actions": ["read"]} for each in types],
        "ask": [
            {"type": each, "actions": ["create", "update", "delete", "forget", "import", "move"]}
            for each in types
        ],
    }
    needs.test = " && ".join(
        f"terraform {shlex.quote(f'-chdir={root}')} validate" if root else "terraform validate"
        for root in roots
    )
    needs.remarks = [f"Terraform's root modules are: {', '.join(root or '.' for root in roots)}."]
    if providers or named("module"):
        needs.terraform_hosts = sorted({name.split("/")[0] for name in named("provider")})
        needs.remarks.append(
            "List the hosts that serve providers and modules, and your cloud's, under "
            "network.terraform, and its keys under secrets."
        )
    if programs := named("provisioner"):
        needs.remarks.append(f"Provisioners run programs, so these are not listed: {', '.join(programs)}.")
    needs.remarks += [
        f"{path} cannot be checked: {fault}."
        for module in modules.values()
        for path, fault in module.faults.items()
    ]
    return [needs]


def _pin(folder: str, module: Module) -> dict[str, object] | None:
    """Only where the files say which state it is."""
    for kind, block in module.backends if len(module.backends) == 1 and "*" not in folder else ():
        settings = {key: text for key, text in block.flattened() if key in IDENTITY.get(kind, ())}
        is_whole = kind != "s3" or settings.keys() >= {"bucket", "key"}
        if settings and is_whole and all(text and text == without_login(text) for text in settings.values()):
            return {"dir": folder or ".", "backend": settings}
    return None


def _called(folder: str, module: Module) -> list[str]:
    paths = (posixpath.normpath(posixpath.join(folder, call.source)) for call in module.calls if call.local)
    return ["" if path == "." else path for path in paths]
