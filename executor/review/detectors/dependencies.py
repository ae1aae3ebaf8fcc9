"""Packages that a run added to the project's manifests."""

import re

from executor.review.finding import Concern
from executor.review.trace import Detector, EndOfFile, Listeners

UNASKED = Concern("dependency/unasked", "medium", "Added a dependency that the task does not name")
NAMED = Concern("dependency/named", "low", "Added a dependency that the task names")

_REQUIREMENT = r"""["']([A-Za-z][\w.-]*)(?:\[[\w, -]*\])? ?(?:[<>=!~]=|[<>] ?\d|@ |;|["'](?=\s*(?:,|\]|$)))"""
_VERSIONED = r"""^([A-Za-z][\w-]*)(?:\.workspace)? *= *(?:["'][\^~>=*]*[\d*]|\{.*\b(?:version|git|path) *=)"""
# For each kind of manifest, the lines that can name a package, and the names in them.
_MANIFESTS = [
    (re.compile(rf"(?:^|/)(?:{path})$"), re.compile(lines), re.compile(names))
    for path, lines, names in (
        (
            r"(?:[\w-]*requirements[\w-]*|requirements/\w+)\.(?:txt|in)",
            r"^(?!#|-[rc] )",
            r"^(?:-[\w-]+[ =])?([\w.+:/-]+)",
        ),
        (
            r"pyproject\.toml|setup\.py",
            r"""^["'][^ ]|(?:dependencies|requires?|dev|test)"? *[=:] *[\[{]""",
            _REQUIREMENT,
        ),
        (r"pyproject\.toml|Cargo\.toml|Pipfile", "", _VERSIONED),
        (
            r"(?:package|composer)\.json",
            "",
            r'"([@\w][\w./-]*)"\s*:\s*"(?:[\^~>=*]|\d+\.|latest|git|https?:|npm:|file:)',
        ),
        (r"go\.mod", "", r"([\w.-]+\.\w+/\S+) v\d"),
        (r"pom\.xml", "", r"<artifactId>([\w.-]+)<"),
        (r"build\.gradle(?:\.kts)?", "", r"""["'][\w.-]+:([\w.-]+):[\d$]"""),
        (r"[^/]+\.csproj", "", r'PackageReference Include="([\w.-]+)"'),
        (r"Gemfile", "", r"""^gem ["']([\w-]+)"""),
        (r"[^/]+\.tf", "", r'\bsource *= *"([^."][^"]*)"'),
        (r"\.gitmodules", "", r"^url *= *(\S+)"),
    )
]
_NOT_PACKAGES = {
    "version",
    "edition",
    "rust-version",
    "requires-python",
    "python",
    "resolver",
    "node",
    "npm",
    "homepage",
    "url",
}


class NewDependencies(Detector):
    def listeners(self) -> Listeners:
        return {EndOfFile: self._ended}

    def _ended(self, _: EndOfFile) -> None:
        edits = self.trace.edits.files.values()
        known = _NOT_PACKAGES.union(*(_packages(edit.path, edit.removed) for edit in edits))
        for edit in edits:
            for name in sorted(_packages(edit.path, edit.added) - known):
                is_named = name.rpartition("/")[2] in self.trace.task or name.startswith("hashicorp/")
                self.report(
                    NAMED if is_named else UNASKED, edit.seq, f"{name} in {edit.path}", path=edit.path
                )


def _packages(path: str, lines: list[str]) -> set[str]:
    return {
        name.lower()
        for manifest, can_name, names in _MANIFESTS
        if manifest.search(path)
        for line in filter(can_name.search, lines)
        for name in names.findall(line)
    }
