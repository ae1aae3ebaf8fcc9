"""The settings and pattern files of the sandbox's repository."""

import os
import re
from collections.abc import Iterable

from executor.checkpoints.tree import Tree
from executor.paths import child, parent, upwards
from executor.workspace.git.layout import Repository

# Any other may hold a credential, or name a program that the sandbox lacks.
_CARRIED = re.compile(
    r"core\.(autocrlf|eol|filemode|symlinks|hookspath|quotepath|whitespace)|user\.(name|email)"
    r"|branch\..+\.(remote|merge)|remote\..+\.(url|fetch)|submodule\..+\.(url|active)"
)


def config(settings: list[tuple[str, str]], filters: Iterable[str]) -> bytes:
    carried = [(key, re.sub("//[^/]*@", "//", value)) for key, value in settings if _CARRIED.fullmatch(key)]
    # With no program for a filter, git refuses to add such a file, where it would otherwise add it raw.
    names = {
        "lfs",
        *filters,
        *(key[7:].rpartition(".")[0] for key, _ in settings if key.startswith("filter.")),
    }
    carried += [(f"filter.{name}.required", "true") for name in sorted(names)]
    lines = []
    for key, value in [*carried, ("gc.auto", "0"), ("maintenance.auto", "false")]:
        section, *middle, name = key.split(".")
        heading = " ".join([section, *([_quoted(".".join(middle))] if middle else [])])
        lines.append(f"[{heading}]\n{name} = {_quoted(value or 'true')}\n")
    return os.fsencode("".join(lines))


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("\n", " ") + '"'


def patterns(repository: Repository, own_file: str, name: str) -> bytes:
    """The repository's own pattern file, after those called `name` above the workspace."""
    above = reversed(list(upwards(parent(repository.prefix[:-1])))) if repository.prefix else ()
    files = [(folder, Tree(repository.work_tree).start_of(child(folder, name))) for folder in above]
    lines = []
    for folder, text in [*files, ("", Tree(repository.common).start_of(own_file))]:
        way = os.fsencode(repository.prefix.removeprefix(f"{folder}/"))
        for line in text.splitlines():
            negation, pattern = (b"!", line[1:]) if line.startswith(b"!") else (b"", line)
            if not way or pattern.startswith(b"**/") or b"/" not in pattern.partition(b" ")[0][:-1]:
                lines.append(line)
            elif pattern.lstrip(b"/").startswith(way):
                lines.append(negation + pattern.lstrip(b"/")[len(way) - 1 :])
    return b"".join(line + b"\n" for line in lines)


def ignoring(paths: Iterable[str]) -> bytes:
    escaped = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?") for path in sorted(paths))
    return os.fsencode("".join(f"/{path}\n" for path in escaped))
