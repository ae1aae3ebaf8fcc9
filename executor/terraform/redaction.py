"""Learning which values are sensitive, so that they are masked for the rest of the run."""

import json
from typing import Any

from executor.policy.terraform.sensitive import redact
from executor.terraform.container import PLAN_FILE
from executor.terraform.output import Stopped, failure
from executor.terraform.project import Project


def secret_json(project: Project, *words: str, plan: bytes | None = None) -> str:
    """What a command prints, which must not be shown even in part."""
    try:
        return project.run(*words, plan=plan).stdout
    except Stopped as stopped:
        stopped.output.stdout = ""
        raise


def show_json(project: Project, plan: bytes | None = None) -> str:
    operands = [PLAN_FILE] if plan else []
    return secret_json(project, "show", "-json", "-no-color", *project.variables, *operands, plan=plan)


def redacted(project: Project, text: str) -> tuple[Any, set[str]]:
    """Terraform's JSON without its sensitive values, and those values."""
    try:
        document = json.loads(text)
        found = redact(document)
    except (ValueError, RecursionError) as error:
        raise failure("Terraform's answer is not JSON that can be checked.") from error
    for value in found:
        project.call.secrets.add(value)
    return document, found


def learn_from_state(project: Project) -> Any:
    return redacted(project, show_json(project))[0]
