"""What each Terraform command does here."""

import json
import re
from collections.abc import Callable

from msgspec import structs

from executor.policy.terraform.sensitive import HIDDEN
from executor.terraform import plans
from executor.terraform.command_line import CommandLine
from executor.terraform.container import PLAN_FILE
from executor.terraform.memory import Memory
from executor.terraform.output import Output, Stopped
from executor.terraform.project import Project
from executor.terraform.redaction import learn_from_state, redacted, secret_json
from executor.terraform.refusals import refuse, require
from executor.tools.call import Call

# The rest of what `init` prints is advice on a lock file that stays in the sandbox.
_PROGRESS = re.compile(r"^(?:- |Initializing|Downloading|\w+ has been successfully).*\n", re.MULTILINE)
_LIKE_A_PLAN = {
    "import": ["import"],
    "state mv": ["move"],
    "state rm": ["forget"],
    "state replace-provider": ["update"],
    "taint": ["delete"],
    "untaint": ["update"],
}


def perform(call: Call, memory: Memory, line: CommandLine) -> Output:
    memory.grant_state(lambda path: False, lambda path: False)
    try:
        return _COMMANDS.get(line.command, _on_state)(Project(call, memory, line))
    except Stopped as stopped:
        return stopped.output


def _as_given(project: Project, *extra: str) -> Output:
    line = project.line
    return project.run(
        *line.command.split(), "-no-color", *extra, *line.words(), *line.operands, may_fail=True
    )


def _help(project: Project) -> Output:
    return project.run(*project.line.operands, "-help", may_fail=True)


def _init(project: Project) -> Output:
    output = project.prepare(backend=project.line.switch("backend", project.line.command == "init"))
    return Output(stdout="".join(_PROGRESS.findall(output.stdout)), summary="Terraform is initialized.\n")


def _fmt(project: Project) -> Output:
    line, output = project.line, _as_given(project)
    if output.exit_code in (0, 3) and line.switch("list", True) and not line.switch("diff"):
        heading = (
            "Formatted:" if line.switch("write", True) and not line.switch("check") else "Not formatted:"
        )
        output.summary = (
            f"{heading}\n{output.stdout}" if output.stdout else "The files are already formatted.\n"
        )
    return output


def _validate(project: Project) -> Output:
    project.prepare(backend=False)
    return _as_given(project, *project.tests)


def _output(project: Project) -> Output:
    """Terraform prints a sensitive output in clear when asked by name, or for JSON."""
    line = project.line
    project.prepare()
    if line.operands or line.switch("json"):
        outputs, _ = redacted(
            project, secret_json(project, "output", "-no-color", "-json", *project.variables)
        )
        if not line.operands:
            return Output(stdout=json.dumps(outputs, indent=2) + "\n")
        value = outputs.get(line.operands[0], {}).get("value")
        if value == HIDDEN:
            refuse(project.call, f"output {line.operands[0]}", "Its value is sensitive.")
        if isinstance(value, str) and line.words() == ["-raw"]:
            return Output(stdout=value)
    return _as_given(project)


def _show(project: Project) -> Output:
    line = project.line
    saved = plans.saved_plan(project, line.operands[0]) if line.operands else None
    if saved and line.switch("json"):
        return Output(stdout=saved.redacted_json + "\n")
    project.prepare()
    if saved:
        return project.run("show", "-no-color", *project.variables, PLAN_FILE, plan=saved.file)
    state = learn_from_state(project)
    return Output(stdout=json.dumps(state) + "\n") if line.switch("json") else _as_given(project)


def _inspect(project: Project) -> Output:
    project.prepare()
    return _as_given(project, *(project.tests if project.line.command == "providers" else ()))


def _workspace(project: Project) -> Output:
    line = project.line
    project.prepare()
    if line.command == "workspace delete" and line.operands:
        judge = project.judge_at(structs.replace(project.site, workspace=line.operands[0]))
        require(project.call, [judge.unplanned(line.command, each) for each in ("delete", "forget")])
        project.back_up_state(line.operands[0])
    output = _as_given(project)
    if line.command in ("workspace new", "workspace select") and not output.exit_code:
        project.choices.workspace = project.selected_workspace()
    return output


def _on_state(project: Project) -> Output:
    """The commands that the policy must list by name, since no plan of theirs is judged."""
    project.prepare()
    if actions := _LIKE_A_PLAN.get(command := project.line.command):
        require(project.call, [project.judge.unplanned(command, action) for action in actions])
    if command != "state show":
        project.back_up_state(project.workspace)
    if project.line.command not in ("force-unlock", "state replace-provider"):
        learn_from_state(project)
    with project.changing_state():
        return _as_given(project)


_COMMANDS: dict[str, Callable[[Project], Output]] = {
    "help": _help,
    "version": _as_given,
    "init": _init,
    "get": _init,
    "fmt": _fmt,
    "validate": _validate,
    "plan": plans.plan,
    "output": _output,
    "show": _show,
    **dict.fromkeys(("apply", "destroy", "refresh"), plans.apply),
    **dict.fromkeys(("graph", "providers", "providers schema", "state list"), _inspect),
    **{f"workspace {name}": _workspace for name in ("list", "show", "new", "select", "delete")},
}
