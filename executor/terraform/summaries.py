"""What the model is told of a plan or an apply, in place of Terraform's pages."""

import re

from executor.policy.decision import Decision
from executor.policy.terraform import diff
from executor.terraform.consent import JudgedPlan
from executor.terraform.output import Output

_MOST_LINES = 20  # Of each kind. The transcript has every change.
_MOST_WITH_VALUES = 5
_ENDING = re.compile(r"^(?:Apply|Destroy) complete!.*", re.MULTILINE | re.DOTALL)
_COMPLETED = re.compile(r"^\S.*: \w+ complete after \S+", re.MULTILINE)
_WARNING = re.compile(r"^Warning: .*", re.MULTILINE)


def planned(judged: JudgedPlan, stdout: str) -> str:
    plan, decision = judged.plan, judged.decision
    values = len(plan.changes) <= _MOST_WITH_VALUES
    lines = [
        f"Plan{judged.where}: {diff.counts(plan)}.",
        *diff.listing(plan, judged.verdicts, judged.mask, most=_MOST_LINES, values=values),
    ]
    if plan.changes or plan.outputs:
        outlook = {
            "allow": "The policy allows this plan.",
            "ask": f"Applying it needs a person's approval:\n{decision.reason}",
            "deny": f"The policy would refuse to apply it:\n{decision.reason}",
        }
        lines.append(f"Nothing has been applied yet. {outlook[decision.verdict]}")
    return _with_warnings(lines, stdout)


def applied(judged: JudgedPlan, output: Output) -> str:
    if output.exit_code:
        done = _COMPLETED.findall(output.stdout)
        heading = f"The apply did not finish. Steps completed: {len(done)}."
        return _with_warnings([heading, *done[:_MOST_LINES]], output.stdout)
    ending = _ENDING.search(output.stdout)
    heading, *outputs = filter(None, (ending[0] if ending else "Apply complete!").split("\n"))
    if len(outputs) > _MOST_LINES:
        outputs[_MOST_LINES:] = ["... the action `output` shows the rest"]
    settled = [Decision("allow", "")] * len(judged.verdicts)
    changes = diff.listing(judged.plan, settled, judged.mask, most=_MOST_LINES, values=False)
    return _with_warnings([heading, *(changes or ["No resource needed a change."]), *outputs], output.stdout)


def _with_warnings(lines: list[str], stdout: str) -> str:
    warnings = list(dict.fromkeys(_WARNING.findall(stdout)))
    return "\n".join([*lines, *warnings[:_MOST_LINES], ""])
