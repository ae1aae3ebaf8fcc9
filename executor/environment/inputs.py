"""The workspace files that the set-up step may see. They are read once, so what is hashed is what it gets."""

import os
import re
import stat
from collections.abc import Iterator

from msgspec import Struct

from executor.checkpoints.tree import Tree, open_folder, status
from executor.errors import WorkspaceError
from executor.policy import Policy
from executor.policy.patterns import covering_regex, leading_regex, pattern_names

MANIFESTS = (
    *("requirements*.txt", "requirements/*.txt", "constraints*.txt", "pyproject.toml", "setup.cfg", "*.lock"),
    *("package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml"),
)
MAX_BYTES = 512 << 20  # They are held in memory.


class InputFile(Struct, frozen=True):
    content: bytes
    executable: bool


def read_inputs(root: str, policy: Policy) -> dict[str, InputFile]:
    tree, inputs, room = Tree(root), {}, MAX_BYTES
    try:
        for path in _matches(tree, policy):
            info = os.lstat(os.path.join(root, path))
            if (room := room - info.st_size) < 0:
                raise WorkspaceError(
                    f"The set-up step's inputs pass {MAX_BYTES >> 20} MiB at {path}. List fewer under "
                    "`environment.setup.inputs`, and keep large files in `environment.mounts`."
                )
            inputs[path] = InputFile(b"".join(tree.read(path)), bool(info.st_mode & stat.S_IXUSR))
    except OSError as error:
        raise WorkspaceError(
            f"Cannot read the set-up step's inputs: {error}. Check its permissions."
        ) from error
    return dict(sorted(inputs.items()))


def _matches(tree: Tree, policy: Policy) -> Iterator[str]:
    """Regular files only: no link, nothing hidden, and nothing in a shadowed folder."""
    patterns = [pattern_names(pattern) for pattern in policy.environment.setup.inputs or MANIFESTS]
    covers = re.compile("|".join(map(covering_regex, patterns)), re.DOTALL).match
    leads = re.compile("|".join(map(leading_regex, patterns)), re.DOTALL).match
    skipped = {".git", *policy.environment.shadow}
    folders = [""]
    while folders:
        folder = folders.pop()
        with tree.locate(folder) as place, open_folder(place) as descriptor:
            for name in os.listdir(descriptor):
                path = os.path.join(folder, name)
                covered = covers(f"{path}/")
                if path in skipped or not (covered or leads(f"{path}/")):
                    continue
                mode = status((descriptor, name)).st_mode
                if policy.files.access(path) == "hidden":
                    continue
                if stat.S_ISDIR(mode):
                    folders.append(path)
                elif stat.S_ISREG(mode) and covered:
                    yield path
