"""Planning, and applying exactly the plan that was judged."""

import json
import posixpath
import re

from msgspec import structs

from executor.errors import SandboxError
from executor.policy.terraform.plan import PlanError, read_plan
from executor.terraform import summaries
from executor.terraform.command_line import APPLYING, PLANNING
from executor.terraform.consent import JudgedPlan
from executor.terraform.container import PLAN_FILE
from executor.terraform.memory import SavedPlan
from executor.terraform.output import Output, Stopped, failure
from executor.terraform.project import Project
from executor.terraform.redaction import learn_from_state, redacted, show_json
from executor.terraform.refusals import refuse
from executor.terraform.screening import shown
from executor.terraform.state import ERRORED

_MODES = {"destroy": ["-destroy"], "refresh": ["-refresh-only"]}
_HOW_TO_APPLY = re.compile(r"\n─{10,}\n+Saved the plan to.*", re.DOTALL)


def saved_plan(project: Project, name: str) -> SavedPlan:
    saved = project.memory.plans.get(_key(project, name))
    if saved is None or saved.made_for != project.data:
        reason = f"It was not saved by `{project.engine} plan -out` in this run and folder. Plan again."
        refuse(project.call, f"the plan {name}", reason)
    return saved


def plan(project: Project) -> Output:
    plans, names = project.memory.plans, project.line.values("out")[-1:]
    for name in names:
        plans.pop(_key(project, name), None)
    project.prepare()
    saved, output = _make(project)
    for name in names:
        plans[_key(project, name)] = saved
        output.stdout += f"\nSaved the plan to: {name}\n"
    judged = JudgedPlan(project, saved)
    judged.record(applying=False)
    return structs.replace(output, summary=summaries.planned(judged, output.stdout))


def apply(project: Project) -> Output:
    line = project.line
    saved = saved_plan(project, line.operands[0]) if line.operands else None
    if saved:
        if planning := line.words(set(PLANNING) - {*APPLYING, "lock"}):
            raise failure(f"{planning[0]} cannot change a saved plan. Give it to `plan`.")
        project.workspace = saved.site.workspace
    project.prepare()
    if saved and (saved.state, saved.site) != (project.state, project.site):
        raise failure("The backend has changed since this plan was saved. Plan again.")
    if ERRORED in project.root.names:
        reason = (
            f"It holds state that an earlier apply could not save. The user must run `{project.recovery}`."
        )
        refuse(project.call, shown(f"{project.folder}/{ERRORED}"), reason)
    saved, planned = (saved, Output()) if saved else _make(project)
    judged = JudgedPlan(project, saved)
    judged.require_consent()
    project.back_up_state(saved.site.workspace)
    output = _apply(project, saved)
    output.stdout = planned.stdout + output.stdout
    return structs.replace(output, summary=summaries.applied(judged, output))


def _key(project: Project, name: str) -> str:
    return posixpath.normpath(posixpath.join(project.folder, name))


def _make(project: Project) -> tuple[SavedPlan, Output]:
    line = project.line
    flags = [*_MODES.get(line.command, ()), *line.words([*PLANNING, "detailed-exitcode"])]
    words = ("plan", "-input=false", "-no-color", *flags, f"-out={PLAN_FILE}")
    output = project.run(*words, may_fail=True)
    failed = Stopped(structs.replace(output, exit_code=1, summary=""))
    # A plan that fails is saved too, and tells which values its errors must not show.
    file = project.container.read(PLAN_FILE)
    if not file:
        raise failed
    try:
        text = show_json(project, file)
    except Stopped as stopped:
        raise (failed if output.exit_code == 1 else stopped) from None
    document, secrets = redacted(project, text)
    if output.exit_code not in (0, 2):
        raise failed
    try:
        parsed = read_plan(text.encode(), project.surroundings)
    except PlanError as error:
        refuse(project.call, "the plan", f"It cannot be judged: {error}.")
    output.stdout = _HOW_TO_APPLY.sub("", output.stdout)
    return SavedPlan(
        file, parsed, json.dumps(document), text, secrets, project.data, project.state, project.site
    ), output


def _apply(project: Project, saved: SavedPlan) -> Output:
    # A short sensitive value cannot be masked, and the plan may write one to a file.
    project.call.record_diffs = not (saved.secrets or saved.plan.makes_secrets)
    words = ("apply", "-input=false", "-no-color", *project.line.words(APPLYING), PLAN_FILE)
    addresses = [project.call.mask(change.address) for change in saved.plan.changes]
    try:
        with project.changing_state():
            output = project.run(*words, plan=saved.file, may_fail=True, applying=addresses)
    except Stopped as stopped:
        output = stopped.output
    except SandboxError as error:
        raise type(error)(
            f"{error} The apply has no known end. The user should run `executor recover`."
        ) from error
    if saved.plan.makes_secrets:
        try:
            learn_from_state(project)
        except Stopped:
            return Output(exit_code=1, note="The output is left out, as the state cannot be read to mask it.")
    if project.line.command == "destroy":
        output.stdout = output.stdout.replace(
            "Apply complete! Resources: 0 added, 0 changed,", "Destroy complete! Resources:"
        )
    return output
