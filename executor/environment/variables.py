"""The variables that put the shadowed folders' programs within reach."""

from collections.abc import Iterable, Mapping

from executor.paths import WORKSPACE
from executor.sandbox.image import Image


def search_path(variables: Mapping[str, str], image: Image, folders: Iterable[str]) -> dict[str, str]:
    """The variables, with the folders' programs first on PATH."""
    programs = [
        f"{WORKSPACE}/{name}/{'.bin' if name.endswith('node_modules') else 'bin'}" for name in folders
    ]
    return {**variables, "PATH": ":".join([*programs, variables.get("PATH", image.search_path)])}
