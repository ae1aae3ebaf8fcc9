"""What each Terraform command does here."""

import json
from collections.abc import Callable

from msgspec import structs

from executor.policy.decision import Decision
from executor.policy.terraform.sensitive import HIDDEN
from executor.tools.call import Call
from executor.tools.terraform import plans
from executor.tools.terraform.command_line import CommandLine
from executor.tools.terraform.output import Output, Stopped
from executor.tools.terraform.project import Project

_KEPT_APART = (
    "executor keeps .terraform and the lock file in its sandbox. Those in the workspace are unchanged.\n"
)


def perform(call: Call, line: CommandLine) -> Output:
    try:
        project = Project(call, line)
        return _COMMANDS.get(line.command, _change_state)(project)
    except Stopped as stopped:
        return stopped.output


def _as_given(project: Project, *extra: str, writable: bool = False) -> Output:
    line = project.line
    words = (*line.command.split(), "-no-color", *extra, *line.words(), *line.operands)
    return project.run(*words, writable=[project.data] * writable, accept=None)


def _help(project: Project) -> Output:
    return project.run(*project.line.operands, "-help", accept=None)


def _init(project: Project) -> Output:
    output = project.prepare(backend=project.line.command == "init" and project.line.switch("backend", True))
    return structs.replace(output, stdout=output.stdout + _KEPT_APART, summary="Terraform is initialized.\n")


def _fmt(project: Project) -> Output:
    line = project.line
    output = project.run("fmt", "-no-color", *line.words(), *line.operands, helper="diff", accept=None)
    if output.exit_code in (0, 3) and not line.switch("diff"):
        rewrote = line.switch("write", True) and not line.switch("check")
        heading = "Formatted:" if rewrote else "Not formatted:"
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
        everything = project.run("output", "-no-color", "-json", *project.variables)
        outputs, _ = plans.redacted_json(project, everything)
        if not line.operands:
            return structs.replace(everything, stdout=json.dumps(outputs, indent=2) + "\n")
        if any(outputs.get(name, {}).get("value") == HIDDEN for name in line.operands):
            project.require([Decision("deny", f"output {line.operands[0]}", "Its value is sensitive.")])
    return _as_given(project)


def _show(project: Project) -> Output:
    line = project.line
    saved = plans.saved_plan(project, line.operands[0]) if line.operands else None
    if saved and line.switch("json"):
        return Output(stdout=saved.redacted + "\n")
    project.prepare()
    if saved:
        return project.run("show", "-no-color", *project.variables, plans.PLAN_FILE, given=saved.file)
    state, _ = plans.redacted_json(project, plans.show_json(project))
    return Output(stdout=json.dumps(state) + "\n") if line.switch("json") else _as_given(project)


def _show_resource(project: Project) -> Output:
    project.prepare()
    plans.redacted_json(project, plans.show_json(project))
    return _as_given(project)


def _inspect(project: Project) -> Output:
    project.prepare()
    return _as_given(project, *project.tests * (project.line.command == "providers"))


def _workspace(project: Project) -> Output:
    project.prepare()
    if project.line.command == "workspace delete":
        selected, project.workspace = project.workspace, next(iter(project.line.operands), project.workspace)
        plans.back_up_state(project)
        project.workspace = selected
    output = _as_given(project, writable=True)
    if project.line.command in ("workspace new", "workspace select") and not output.exit_code:
        project.choices.workspace = project.selected_workspace()
    return output


def _change_state(project: Project) -> Output:
    """The commands that the policy must list by name, since no plan of theirs is judged."""
    project.prepare()
    plans.back_up_state(project)
    return _as_given(project)


_COMMANDS: dict[str, Callable[[Project], Output]] = {
    "help": _help,
    "version": _as_given,
    "init": _init,
    "get": _init,
    "fmt": _fmt,
    "validate": _validate,
    "plan": plans.plan,
    **dict.fromkeys(("apply", "destroy", "refresh"), plans.apply),
    "output": _output,
    "show": _show,
    "state show": _show_resource,
    **dict.fromkeys(("graph", "providers", "providers schema", "state list"), _inspect),
    **{f"workspace {name}": _workspace for name in ("list", "show", "new", "select", "delete")},
}
