"""The verdict on a test's plan or change."""

from pathlib import Path

import msgspec
from msgspec import structs

from executor.errors import PolicyError
from executor.policy.decision import Decision
from executor.policy.terraform.plan import ResourceChange
from executor.policy.terraform.roots import Site
from executor.policy.terraform.rules import ChangeRule, ExampleChange, folder_name
from executor.policy.terraform.values import UNKNOWN, Values, unknown_marks
from executor.policy.terraform.verdicts import Layers, SiteJudge, check_plan


def judge_sample(
    layers: Layers, sample: str | ExampleChange, folder: str, workspace: str, if_allowed: bool
) -> Decision:
    """A text is the path of a plan. The state is taken to be the folder's own."""
    allowed = (ChangeRule(),) * if_allowed
    layers = [structs.replace(rules, roots=(), allow=rules.allow + allowed) for rules in layers]
    try:
        site = Site(folder_name(folder), workspace)
        if isinstance(sample, str):
            return check_plan(layers, Path(sample).read_bytes(), site)
    except ValueError as error:
        raise PolicyError(f"{error}.") from None
    except OSError as error:
        raise PolicyError(
            f"Cannot read the plan {sample}: {error.strerror}. Make one with `terraform show -json`."
        ) from error
    return SiteJudge(layers, site).change(_change(sample))


def _change(sample: ExampleChange) -> ResourceChange:
    implied = "create" if sample.before is None else "delete" if sample.after is None else "update"
    actions = sample.actions or (implied,)
    # YAML has dates, and JSON does not.
    before, after = msgspec.to_builtins([sample.before, sample.after], str_keys=True)
    if not {"create", "update"}.isdisjoint(actions):
        after = after or {}
    region = sample.region or (after or before or {}).get("region")
    return ResourceChange(
        sample.address or f"{sample.type}.example",
        sample.type,
        actions,
        Values(list(actions), before, after, unknown_marks(after)),
        region=None if region == UNKNOWN else region,
    )
