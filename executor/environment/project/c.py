"""C and C++, with CMake or make."""

import re
import shlex
from collections.abc import Collection

from executor.environment.project.files import ProjectFiles
from executor.environment.project.needs import C_COMPILER, Needs

_DEBIANS_CMAKE = (3, 25)
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


def detect(files: ProjectFiles, taken: Collection[str]) -> list[Needs]:
    """`taken` are folders that hold a project in another language, whose tests cover any C in them."""
    found = []
    for folder in files.folders_with("CMakeLists.txt", *_MAKEFILES):
        needs = Needs(
            name="C and C++", folder=folder, packages=[*C_COMPILER, "g++", "pkg-config"], compiles=True
        )
        if not files.matching("*.c", "*.cc", "*.cpp", "*.cxx", below=folder):
            continue
        if cmake := files.text(needs.path("CMakeLists.txt")):
            oldest = re.search(r"(?i)cmake_minimum_required\s*\(\s*VERSION\s+(\d+)\.(\d+)", cmake)
            if oldest and (int(oldest[1]), int(oldest[2])) > _DEBIANS_CMAKE:
                needs.toolchains = [f"cmake>={oldest[1]}.{oldest[2]}"]
            else:
                needs.packages.append("cmake")
            build = shlex.quote(f"/tmp/build/{folder}".rstrip("/"))
            test = (
                f"cmake -B {build} --log-level=WARNING && cmake --build {build} -j 4 && ctest "
                f"--test-dir {build} --output-on-failure"
            )
        else:
            makefile = "".join(files.text(needs.path(name)) for name in _MAKEFILES)
            targets = (
                name for name in ("test", "check", "tests") if re.search(rf"^{name}\s*:(?!=)", makefile, re.M)
            )
            test = f"make {next(targets, '')}".strip()
        if folder not in taken:
            needs.test = needs.here(test)
        found.append(needs)
    return found
