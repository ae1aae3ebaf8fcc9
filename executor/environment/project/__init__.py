"""Reads a project's manifests, and says what a sandbox needs to run its tests. Nothing of the
project runs."""

from pathlib import Path

from executor.environment.project import c, go, node, python, rust, terraform
from executor.environment.project.files import ProjectFiles
from executor.environment.project.needs import Needs
from executor.policy.files import FileRules


def detect(root: Path, rules: FileRules) -> list[Needs]:
    """One entry for each part of the project, in the order in which they are to be set up."""
    files = ProjectFiles(root, rules)
    found = [needs for language in (python, rust, go) for needs in language.detect(files)]
    found += node.detect(files, taken={needs.folder for needs in found})
    found += c.detect(files, taken={needs.folder for needs in found})
    return found + terraform.detect(files)
