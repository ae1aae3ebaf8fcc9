"""Planning, judging a plan, and applying exactly the plan that was judged."""

import hashlib
import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, structs

from executor.policy.decision import STRICTNESS, Decision
from executor.policy.terraform import diff
from executor.policy.terraform.plan import Change, Plan, PlanError, read_plan
from executor.policy.terraform.sensitive import redact
from executor.policy.terraform.verdicts import judge_change, judge_whole
from executor.tools.run import Run
from executor.tools.terraform.command_line import APPLYING, PLANNING
from executor.tools.terraform.container import STEP
from executor.tools.terraform.output import Output, Stopped, failure
from executor.tools.terraform.project import Project, combined
from executor.tools.terraform.screening import shown
from executor.tools.terraform.state import ERRORED, keep_copy
from executor.transcript.events import PlanJudged, PlannedChange

PLAN_FILE = f"{STEP}/plan"
_LISTED = 20  # Changes named to the model. The transcript has all of them.
_WITH_VALUES = 5
_MODES = {"destroy": ["-destroy"], "refresh": ["-refresh-only"]}


class SavedPlan(Struct, frozen=True):
    """Held by the controller, and in the container only while Terraform reads it."""

    file: bytes
    plan: Plan
    redacted: str
    has_secrets: bool
    data: str
    """Which engine and folder it was made for."""
    workspace: str

    @property
    def hash(self) -> str:
        return hashlib.sha256(self.file).hexdigest()


def _saved_plans(run: Run) -> dict[str, SavedPlan]:
    return {}


def saved_plan(project: Project, name: str) -> SavedPlan:
    saved = project.call.run.service(_saved_plans).get(_key(project, name))
    if saved is None or saved.data != project.data:
        reason = f"It was not saved by `{project.engine} plan -out` in this run and folder. Plan again."
        project.require([Decision("deny", f"the plan {name}", reason)])
    assert saved
    return saved


def _key(project: Project, name: str) -> str:
    return posixpath.normpath(posixpath.join(project.folder, name))


def plan(project: Project) -> Output:
    project.prepare()
    for name in project.line.values("out"):
        project.call.run.service(_saved_plans).pop(_key(project, name), None)
    saved, output = _make(project)
    for name in project.line.values("out")[-1:]:
        project.call.run.service(_saved_plans)[_key(project, name)] = saved
    verdicts, decision = _judge(project, saved)
    _record(project, saved, verdicts, decision, applying=False)
    outlook = {
        "allow": "The policy allows this plan.",
        "ask": "Applying it needs a person's approval.",
        "deny": f"The policy would refuse to apply it:\n{decision.reason}",
    }[decision.verdict]
    lines = [
        f"Plan{_where(project)}: {diff.counts(saved.plan)}.",
        *_listing(project, saved, verdicts, values=True),
    ]
    if saved.plan.changes or saved.plan.outputs:
        lines.append(f"Nothing has been applied yet. {outlook}")
    return structs.replace(output, summary=_summary(lines, output))


def apply(project: Project) -> Output:
    line, call = project.line, project.call
    if len(line.operands) > (line.command == "apply"):
        raise failure(
            f"`{line}` does not take {line.operands[-1]!r}. Use -chdir, or the tool's dir, for a folder."
        )
    saved = saved_plan(project, line.operands[0]) if line.operands else None
    if saved and (planning := line.words(set(PLANNING) - {*APPLYING, "lock"})):
        raise failure(f"{planning[0]} cannot change a saved plan. Give it to `plan`.")
    project.workspace = saved.workspace if saved else project.workspace
    project.prepare()
    if ERRORED in project.root.names:
        reason = (
            "It holds state that an earlier apply could not save. The user must push it, and then remove it."
        )
        project.require([Decision("deny", shown(f"{project.folder}/{ERRORED}"), reason)])
    saved, planned = (saved, Output()) if saved else _make(project)
    verdicts = _get_consent(project, saved)
    back_up_state(project)
    # A short sensitive value cannot be masked, and a plan may write one to a file.
    call.record_diffs = not (saved.has_secrets or saved.plan.makes_secrets)
    try:
        flags = ("-input=false", "-no-color", *line.words(APPLYING))
        output = project.run("apply", *flags, PLAN_FILE, given=saved.file, accept=None)
    except Stopped as stopped:
        output = stopped.output
    if saved.plan.makes_secrets and not _learned_state(project):
        output = structs.replace(
            output, stdout="", stderr="The output is withheld, as it may hold secrets.\n"
        )
    if output.exit_code:
        done = re.findall(r"^\S.*: \w+ complete after \S+", output.stdout, re.MULTILINE)
        lines = [f"The apply did not finish. Completed: {len(done)}.", *done[:_LISTED]]
    else:
        ending = re.search(r"^Apply complete!.*", output.stdout, re.MULTILINE | re.DOTALL)
        first, *outputs = filter(None, (ending[0] if ending else "Apply complete!").split("\n"))
        unchanged = ["Everything already matched the configuration."] * (not saved.plan.changes)
        lines = [
            first,
            *unchanged,
            *_listing(project, saved, verdicts, values=False),
            *outputs[: 2 * _LISTED],
        ]
    if line.command == "destroy":
        counted = r"Apply complete! Resources: 0 added, 0 changed,"
        lines[0] = lines[0].replace(counted, "Destroy complete! Resources:")
        output.stdout = output.stdout.replace(counted, "Destroy complete! Resources:")
    # The plan's last paragraphs tell how to apply its file.
    stdout = re.split(r"\n─{10,}\n+Saved the plan to", planned.stdout)[0] + output.stdout
    return structs.replace(
        output, stdout=stdout, summary=_summary(lines, structs.replace(output, stdout=stdout))
    )


def back_up_state(project: Project) -> None:
    """A copy outside the workspace, before anything changes the state."""
    run = project.call.run
    if project.state.remote:
        state = project.run("state", "pull", *project.variables).stdout.encode()
    else:
        state = project.container.read(project.state.file(project.workspace)) or b""
    if state.strip():
        keep_copy(state, run.state_dir / "terraform" / run.id / f"before-call-{project.call.number}.tfstate")


def redacted_json(project: Project, output: Output) -> tuple[Any, bool]:
    """Terraform's JSON without its sensitive values, which are masked from now on; and whether it had any."""
    try:
        document = json.loads(output.stdout)
        found = redact(document)
    except (ValueError, RecursionError) as error:
        raise failure("Terraform's answer is not JSON that can be checked.") from error
    for value in found:
        project.call.run.secrets.add(value)
    return document, bool(found)


def show_json(project: Project, plan_file: bytes | None = None) -> Output:
    operands = [] if plan_file is None else [PLAN_FILE]
    try:
        return project.run("show", "-json", "-no-color", *project.variables, *operands, given=plan_file)
    except Stopped as stopped:
        stopped.output.stdout = ""
        raise


def _learned_state(project: Project) -> bool:
    try:
        redacted_json(project, show_json(project))
    except Stopped:
        return False
    return True


def _make(project: Project) -> tuple[SavedPlan, Output]:
    line = project.line
    flags = [*_MODES.get(line.command, ()), *line.words([*PLANNING, "detailed-exitcode"])]
    operands = line.operands if line.command == "plan" else ()
    words = ("plan", "-input=false", "-no-color", *flags, f"-out={PLAN_FILE}", *operands)
    output = project.run(*words, writable=[STEP], accept=None)
    # A plan that fails is saved too, and tells which values its errors must not show.
    file = project.container.read(PLAN_FILE)
    if not file:
        raise Stopped(structs.replace(output, exit_code=1, summary=""))
    failed = output.exit_code not in (0, 2)
    try:
        text = show_json(project, file)
    except Stopped as stopped:
        raise Stopped(structs.replace(output, summary="") if failed else stopped.output) from None
    redacted, has_secrets = redacted_json(project, text)
    if failed:
        raise Stopped(structs.replace(output, summary=""))
    try:
        parsed = read_plan(text.stdout.encode())
    except PlanError as error:
        project.require([Decision("deny", "the plan", f"It cannot be judged: {error}.")])
    output.stdout = output.stdout.replace(PLAN_FILE, line.values("out")[-1] if line.values("out") else "")
    if not line.values("out"):
        output.stdout = re.split(r"\n─{10,}\n+Saved the plan to", output.stdout)[0]
    return SavedPlan(file, parsed, json.dumps(redacted), has_secrets, project.data, project.workspace), output


def _judge(project: Project, saved: SavedPlan) -> tuple[list[Decision], Decision]:
    """The verdict on each change, and on the whole."""
    layers = [layer.terraform for layer in project.call.policy.layers]
    verdicts = [
        max(
            (judge_change(layers, change, saved.workspace), *_file_refusals(project, change)),
            key=lambda decision: STRICTNESS[decision.verdict],
        )
        for change in saved.plan.changes
    ]
    return verdicts, combined([*judge_whole(layers, saved.plan), *verdicts])


def _file_refusals(project: Project, change: Change) -> Iterator[Decision]:
    """The local provider is held to the file rules."""
    for name, use in change.files:
        real = project.container.resolve(posixpath.join(project.folder, name))
        if real is None:
            yield Decision("deny", change.address, f"{name} is outside the workspace. Use a path inside it.")
        elif (decision := project.call.policy.check_path(real, use)).verdict == "deny":
            yield structs.replace(decision, subject=change.address)


def _get_consent(project: Project, saved: SavedPlan) -> list[Decision]:
    call, container = project.call, project.call.container
    verdicts, decision = _judge(project, saved)
    subject = f"plan {saved.hash[:16]}{_where(project)}"
    applying = False
    try:
        if decision.verdict == "deny":
            for refusal in decision.parts or [decision]:
                if refusal.verdict == "deny":
                    call.note_denied(
                        f"{refusal.subject}: {refusal.reason}" if decision.parts else refusal.reason
                    )
        lines = diff.listing(saved.plan, verdicts, call.mask, most=None, values=True) * (
            decision.verdict == "ask"
        )
        detail = "\n".join([f"Apply {subject}: {diff.counts(saved.plan)}", *lines])
        reason = f"Nothing was applied.\n{decision.reason}" if decision.verdict == "deny" else decision.reason
        call.require(structs.replace(decision, subject=subject, reason=reason), detail, once=True)
        applying = True
    finally:
        _record(project, saved, verdicts, decision, applying)
    if call.container is not container:
        project.prepare()  # The user's edits during the wait called for new mounts.
    return verdicts


def _record(
    project: Project, saved: SavedPlan, verdicts: list[Decision], whole: Decision, applying: bool
) -> None:
    call, mask = project.call, project.call.mask
    changes = [
        PlannedChange(
            address=mask(change.address),
            type=change.type,
            actions=list(change.actions),
            attributes=[mask(difference.path) for difference in change.differences],
            verdict=decision.verdict,
            rule=decision.rule,
        )
        for change, decision in zip(saved.plan.changes, verdicts, strict=True)
    ]
    folder, summary = shown(project.folder), diff.counts(saved.plan)
    call.record(
        PlanJudged(
            call.number, folder, saved.workspace, saved.hash, changes, summary, whole.verdict, applying
        )
    )


def _listing(project: Project, saved: SavedPlan, verdicts: list[Decision], values: bool) -> list[str]:
    if not values:  # Once applied, nothing awaits approval.
        verdicts = [Decision("allow", "")] * len(verdicts)
    values = values and len(verdicts) <= _WITH_VALUES
    return diff.listing(saved.plan, verdicts, project.call.mask, most=_LISTED, values=values)


def _summary(lines: list[str], output: Output) -> str:
    warnings = dict.fromkeys(re.findall(r"^Warning: .*", output.stdout, re.MULTILINE))
    return "\n".join([*lines, *list(warnings)[:_WITH_VALUES]]) + "\n"


def _where(project: Project) -> str:
    folder = "" if project.folder == "/workspace" else f" in {shown(project.folder)}"
    return folder + (f" for workspace {project.workspace}" if project.workspace != "default" else "")
