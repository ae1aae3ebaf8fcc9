"""Python: pyproject.toml, setup.py and requirements files. uv installs them all into one environment."""

import re
import shlex
from collections.abc import Iterable
from typing import Any

from packaging.specifiers import SpecifierSet

from executor.environment.project.files import ProjectFiles
from executor.environment.project.needs import C_COMPILER, Needs
from executor.errors import WorkspaceError
from executor.paths import child

_IN_THE_IMAGE = "3.11"
_BY_PREFERENCE = (_IN_THE_IMAGE, "3.13", "3.12", "3.14", "3.10", "3.9", "3.8")
_FOR_TESTS = re.compile(r"tests?|testing|unit[_-]?tests?")
_FOR_DEVELOPMENT = re.compile(r"dev|develop(ment)?")
_REQUIREMENTS = re.compile(
    r"(?:(?:tests?|dev)[_/-])?requirements(?:[_./-](?:base|main|common|dev|develop|tests?|testing))?\.txt"
)
_LOCKED = "/tmp/locked.txt"


def detect(files: ProjectFiles) -> list[Needs]:
    folders = files.folders_with("pyproject.toml", "setup.py", "requirements*.txt")
    if not folders and files.matching("test_*.py", "*_test.py"):
        folders = [""]
    found = []
    for folder in folders:
        with files.reading(child(folder, "pyproject.toml")):
            found.append(_needs(files, folder))
    version = _version(files, folders) if folders else _IN_THE_IMAGE
    for needs in found:
        needs.name = f"Python {version}"
        if version != _IN_THE_IMAGE:
            needs.toolchains.append(f"python={version}")
        elif needs.compiles:
            needs.packages.append("python3-dev")
    return found


def _version(files: ProjectFiles, folders: list[str]) -> str:
    wanted, pinned = SpecifierSet(), []
    for folder in folders:
        pinned += re.findall(r"^(?:c?python-?)?(3\.\d+)", files.text(child(folder, ".python-version")), re.M)
        with files.reading(path := child(folder, "pyproject.toml")):
            project = files.data(path)
            legacy = re.search(
                r"""python_requires\s*=\s*["']?([<>=!~][^"'\n]*)""",
                files.text(child(folder, "setup.py")) + files.text(child(folder, "setup.cfg")),
            )
            poetry = project.get("tool", {}).get("poetry", {}).get("dependencies", {}).get("python", "")
            wanted &= project.get("project", {}).get("requires-python") or (
                legacy[1] if legacy else _from_poetry(poetry)
            )
    for version in (*pinned, *_BY_PREFERENCE):
        # The image has one patch release. conda-forge has the latest, and an exact pin can only get close.
        patches = [2] if version == _IN_THE_IMAGE else range(30)
        if any(f"{version}.{patch}" in wanted for patch in patches):
            return version
    if any(f"{_IN_THE_IMAGE}.{patch}" in wanted for patch in range(30)):
        return f"{_IN_THE_IMAGE}.*"  # The latest patch release, from conda-forge.
    raise WorkspaceError(
        f"The project asks for Python {wanted}, and only 3.8 to 3.14 can be installed. Write a policy "
        f"by hand."
    )


def _from_poetry(text: str) -> str:
    text = re.sub(r"~(\d+\.\d+)[\d.]*", r"==\1.*", text.rpartition("|")[2].strip().replace("^", ">="))
    return (
        ""
        if text in ("", "*")
        else re.sub(r"^(\d+\.\d+)(\.\*)?$", r"==\1.*", re.sub(r"(?<=\d) +(?=[<>!])", ",", text))
    )


def _chosen(names: Iterable[str]) -> list[str]:
    """Those for the tests, or else those for development."""
    names = list(dict.fromkeys(names))
    return list(filter(_FOR_TESTS.fullmatch, names)) or list(filter(_FOR_DEVELOPMENT.fullmatch, names))


def _needs(files: ProjectFiles, folder: str) -> Needs:
    needs = Needs(
        name="Python",
        folder=folder,
        toolchains=["uv"],
        indexes=["pip"],
        variables={"UV_OFFLINE": "1", "UV_NO_SYNC": "1"},
    )
    project = files.data(needs.path("pyproject.toml"))
    setup = files.text(needs.path("setup.py")) + files.text(needs.path("setup.cfg"))
    relative = (path.removeprefix(f"{folder}/") for path in files.matching("*.txt", below=folder))
    requirements = list(filter(_REQUIREMENTS.fullmatch, relative))
    groups = _chosen(project.get("dependency-groups", ()))
    extras = _chosen([*project.get("project", {}).get("optional-dependencies", ()), *_legacy_extras(setup)])
    needs.test = needs.here(_test_command(files, needs, project))

    words = [
        *_the_package(files, needs, project, extras),
        *(word for each in groups for word in ("--group", each)),
    ]
    words += [word for each in requirements for word in ("-r", each)]
    words += project.get("tool", {}).get("uv", {}).get("dev-dependencies", ())
    words += ["pip", *["pytest"] * ("pytest" in needs.test)]
    needs.run = [
        "uv venv -q --allow-existing",
        *map(needs.here, _install(files, needs, project, shlex.join(words))),
    ]
    manifests = (
        files.matching("pyproject.toml", below=folder)
        if "workspace" in project.get("tool", {}).get("uv", {})
        else []
    )
    manifests += filter(
        files.has, map(needs.path, ("pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "poetry.lock"))
    )
    needs.inputs = [
        *manifests,
        *map(
            needs.path,
            [
                "*requirements*.txt",
                *(f"{each.rpartition('/')[0]}/*.txt" for each in requirements if "/" in each),
            ],
        ),
    ]

    build = f"{project.get('build-system', '')} {setup} {project.get('tool', {}).get('setuptools', '')}"
    if re.search(r"Extension\(|ext[_-]modules|(?i:cython|meson|scikit.build|maturin|pybind11|cffi)", build):
        needs.packages, needs.compiles = [*C_COMPILER, "g++"], True
    if re.search("maturin|setuptools.rust", build):
        needs.toolchains.append("rust")
        needs.indexes.append("cargo")
    return needs


def _legacy_extras(setup: str) -> list[str]:
    return re.findall(r"""(?:^|["'])(\w+)(?:["']\s*:|\s*=)""", setup.partition("extras_require")[2], re.M)


def _the_package(files: ProjectFiles, needs: Needs, project: dict[str, Any], extras: list[str]) -> list[str]:
    """Installed so that edits take effect at once. An application that is no package gets its
    dependencies."""
    tool = project.get("tool", {})
    is_package = tool.get("poetry", {}).get("package-mode", True) and tool.get("uv", {}).get("package", True)
    described = (
        "project" in project
        or "poetry" in tool
        or "flit" in tool
        or "[metadata]" in files.text(needs.path("setup.cfg"))
    )
    buildable = described and ("build-system" in project or needs.path("src") in files.names)
    if is_package and (buildable or files.has(needs.path("setup.py"))):
        return ["-e", f".[{','.join(extras)}]" if extras else "."]
    return (
        ["-r", "pyproject.toml", *(word for each in extras for word in ("--extra", each))]
        if "project" in project
        else []
    )


def _install(files: ProjectFiles, needs: Needs, project: dict[str, Any], arguments: str) -> list[str]:
    poetry, install = project.get("tool", {}).get("poetry", {}), f"uv pip install -q {arguments}"
    if (
        files.has(needs.path("poetry.lock"))
        or poetry.keys() & {"group", "dev-dependencies"}
        or (poetry.get("dependencies") and not poetry.get("package-mode", True))
    ):
        groups = _chosen(
            [
                *poetry.get("group", ()),
                *project.get("dependency-groups", ()),
                *["dev"] * ("dev-dependencies" in poetry),
            ]
        )
        tool = "uvx -q --with poetry-plugin-export poetry"
        export = shlex.join(
            [
                "export",
                "--without-hashes",
                "--without-urls",
                "-o",
                _LOCKED,
                *(f"--with={each}" for each in groups),
            ]
        )
        return [f"{tool} check -q --lock || {tool} lock", f"{tool} {export}", f"{install} -r {_LOCKED}"]
    if files.has(needs.path("uv.lock")):
        # The lock gives the versions, until a manifest outgrows it.
        export = f"uv export -q --frozen --no-hashes --no-emit-local --all-groups -o {_LOCKED}"
        return [f"{export} && {install} -c {_LOCKED} || {install}"]
    return [install]


def _test_command(files: ProjectFiles, needs: Needs, project: dict[str, Any]) -> str:
    has_pytest = "pytest" in project.get("tool", {}) or any(
        files.has(needs.path(name)) for name in ("pytest.ini", "conftest.py")
    )
    for script, command in (("tests/runtests.py", ""), ("runtests.py", ""), ("manage.py", " test")):
        if not has_pytest and files.has(needs.path(script)):
            return f"python {script}{command}"
    return "python -m pytest -q"
