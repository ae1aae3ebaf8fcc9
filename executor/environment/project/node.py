"""Node, with npm, pnpm or yarn."""

import re
from collections.abc import Collection
from typing import Any

from executor.environment.project.files import ProjectFiles
from executor.environment.project.needs import Needs
from executor.paths import child, parent

_BY_PREFERENCE = (24, 22, 20, 26, 18, 25, 23, 21, 16)
_SIGNS_OF_A_PRODUCT = {"dependencies", "workspaces", "main", "exports", "bin"}


def detect(files: ProjectFiles, taken: Collection[str]) -> list[Needs]:
    """`taken` are folders that hold a project in another language."""
    found = []
    for folder in files.folders_with("package.json"):
        with files.reading(path := child(folder, "package.json")):
            package = files.data(path)
            if folder in taken and "devDependencies" in package and not package.keys() & _SIGNS_OF_A_PRODUCT:
                found.append(
                    Needs(name="", remarks=[f"{path} holds only development tools, so Node is left out."])
                )
            else:
                found.append(_needs(files, folder, package))
    return found


def _needs(files: ProjectFiles, folder: str, package: dict[str, Any]) -> Needs:
    needs = Needs(
        name="Node", folder=folder, indexes=["npm"], variables={"NPM_CONFIG_OFFLINE": "true", "CI": "true"}
    )
    pinned = re.match(
        r"\s*v?(\d+)", files.text(needs.path(".nvmrc")) or files.text(needs.path(".node-version"))
    )
    wanted = package.get("engines", {}).get("node", "")
    major = pinned[1] if pinned else next((each for each in _BY_PREFERENCE if _accepts(wanted, each)), None)
    needs.toolchains = [f"nodejs={major}" if major else "nodejs"]
    declared = re.match(r"(pnpm|yarn)@(\d+)", package.get("packageManager", ""))
    yarn_lock = files.has(needs.path("yarn.lock"))
    if declared[1] == "pnpm" if declared else files.has(needs.path("pnpm-lock.yaml")):
        manager, lock, install = "pnpm", "pnpm-lock.yaml", "pnpm install --no-frozen-lockfile"
        needs.toolchains.append(f"pnpm={declared[2]}" if declared else "pnpm")
        needs.variables["NPM_CONFIG_MANAGE_PACKAGE_MANAGER_VERSIONS"] = "false"
    elif declared or yarn_lock:
        manager, lock, install = "yarn", "yarn.lock", "yarn install"
        modern = declared[2] != "1" if declared else files.has(needs.path(".yarnrc.yml"))
        needs.toolchains.append("yarn>=2" if modern else "yarn=1")
        if modern:
            needs.variables |= {"YARN_NODE_LINKER": "node-modules", "YARN_ENABLE_IMMUTABLE_INSTALLS": "false"}
    else:
        manager, lock, install = "npm", "package-lock.json", "npm install --no-audit --no-fund"
    has_members = "workspaces" in package or files.has(needs.path("pnpm-workspace.yaml"))
    manifests = files.matching("package.json", below=folder) if has_members else [needs.path("package.json")]
    needs.run, needs.inputs = [needs.here(install)], [*manifests, needs.path(lock)]
    needs.shadow = [child(parent(path), "node_modules") for path in manifests]
    if "no test specified" not in package.get("scripts", {}).get("test", "no test specified"):
        needs.test = needs.here(f"{manager} test")
    return needs


def _accepts(wanted: str, major: int) -> bool:
    """Whether npm's range takes the latest release of this major version."""

    def holds(operator: str, number: str, rest: str) -> bool:
        if operator == "<" or (operator == "<=" and rest.strip(".x*")):
            return major < int(number)
        return (
            major >= int(number)
            if ">" in operator
            else major <= int(number)
            if operator == "<="
            else major == int(number)
        )

    ranges = re.sub(r"(\S+) - (\S+)", r">=\1 <=\2", wanted).split("||")
    return any(
        all(holds(*bound) for bound in re.findall(r"([<>=^~]*)\s*v?(\d+)([\dx*.]*)", each)) for each in ranges
    )
