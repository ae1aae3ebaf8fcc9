"""The commands for writing policies. None needs Docker or a model."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec
import yaml

from executor.basics import load_basics, policy_here
from executor.cli.options import policy_option
from executor.cli.runs import named_runs
from executor.errors import PolicyError
from executor.policy.decision import Decision
from executor.policy.examples import judge_example
from executor.policy.loader import Policy, load_policy, try_policy
from executor.policy.schema import Example, NetworkUser, json_schema
from executor.text import one_line, visible

_COLOURS = {"allow": "green", "ask": "yellow", "deny": "red"}
_EXIT_CODES = {"allow": 0, "ask": 75, "deny": 77}
_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_runs_argument = click.argument("references", metavar="RUN...", nargs=-1, required=True)


@click.group("policy")
def policy_command() -> None:
    """Check, test and draft policies.

    \b
    Examples:
      executor policy check 'git push'
      executor policy test team.yaml
      executor policy draft last
    """


@policy_command.command("check", context_settings={"ignore_unknown_options": True})
@click.argument("command", required=False)
@click.option("--read", metavar="PATH", help="Judge reading this path.")
@click.option("--write", metavar="PATH", help="Judge writing this path.")
@click.option("--host", metavar="HOST[:PORT]", help="Judge a connection; the port defaults to 443.")
@click.option("--by", type=click.Choice(["bash", "terraform", "setup"]), default="bash", help="Who connects.")
@click.option("--tool", metavar="NAME", help="Judge one of the operator's tools.")
@click.option("--plan", metavar="FILE", help="Judge the output of `terraform show -json PLAN`.")
@click.option("--dir", "folder", default=".", help="The plan's folder, from the workspace's root.")
@click.option("--terraform-workspace", "workspace", default="default", help="The plan's Terraform workspace.")
@policy_option
@_json_option
def check(
    policy: str | None, as_json: bool, by: NetworkUser, folder: str, workspace: str, **subjects: Any
) -> None:
    """Explain a verdict part by part. Exits with 0 for allow, 75 for ask and 77 for deny.

    \b
    Examples:
      executor policy check 'make test && git push'
      executor policy check --write .git/config
      executor policy check -p team.yaml --host api.example.com
      executor policy check -p terraform --plan plan.json
    """
    if sum(value is not None for value in subjects.values()) != 1:
        raise click.UsageError(
            "Give one COMMAND in quotes, or one of --read, --write, --host, --tool, --plan."
        )
    loaded = _load(policy)
    decision = judge_example(loaded, Example("allow", by=by, dir=folder, workspace=workspace, **subjects))
    if subjects["plan"] and any(layer.terraform.rego for layer in loaded.layers):
        click.echo(
            "This leaves out terraform.rego, which needs a container. `terraform plan` has it.", err=True
        )
    if as_json:
        _print_json(decision)
    else:
        click.secho(decision.verdict, fg=_COLOURS[decision.verdict], bold=True)
        for part in decision.parts or (decision,):
            click.echo(f"  {_verdict(part.verdict)}  {one_line(part.subject)}")
            for line in _evidence(part):
                click.echo(f"         {line}")
    sys.exit(_EXIT_CODES[decision.verdict])


@policy_command.command("test")
@click.argument("references", metavar="[POLICY]...", nargs=-1)
@policy_option
def test(references: tuple[str, ...], policy: str | None) -> None:
    """Run a policy's own tests, and report rules that cannot match or are wider than they look.

    \b
    Examples:
      executor policy test team.yaml
      executor policy test workspace terraform
    """
    failed = 0
    for reference in references or (policy or policy_here(),):
        loaded, outcomes = try_policy(reference)
        _warn(loaded)
        failures = [outcome for outcome in outcomes if not outcome.passed]
        for outcome in failures:
            click.echo(one_line(outcome.describe()))
        click.echo(f"{one_line(loaded.name)}: {len(outcomes) - len(failures)} passed, {len(failures)} failed")
        failed += len(failures)
    sys.exit(1 if failed else 0)


@policy_command.command("show")
@click.argument("reference", metavar="[POLICY]", required=False)
@policy_option
@_json_option
def show(reference: str | None, policy: str | None, as_json: bool) -> None:
    """Print the policy in force, with the origin of each rule.

    \b
    Examples:
      executor policy show
      executor policy show -p team.yaml --json
    """
    loaded = _load(reference or policy)
    if as_json:
        _print_json(loaded.resolved)
    else:
        click.echo(f"# {one_line(loaded.name)}, sha256 {loaded.hash}")
        click.echo(visible("\n".join(policy_lines(loaded.resolved))))


@policy_command.command("schema")
def schema() -> None:
    """Print a JSON Schema of the policy format, for editors.

    \b
    Example:
      executor policy schema > policy.schema.json
    """
    _print_json(json_schema())


@policy_command.command("replay")
@_runs_argument
@policy_option
@_json_option
def replay_runs(references: tuple[str, ...], policy: str | None, as_json: bool) -> None:
    """Show which recorded verdicts a policy would change. Nothing runs.

    \b
    Examples:
      executor policy replay last -p stricter.yaml
      executor policy replay handed-over/ -p team.yaml
    """
    from executor.review.replay import replay

    loaded = _load(policy)
    items = [(path.stem, item) for path in _transcripts(references) for item in replay(path, loaded)]
    changed = [(run, item) for run, item in items if item.recorded != item.decision.verdict]
    if as_json:
        rows = [
            {"run_id": run, "call": i.call, "recorded": i.recorded, "now": i.decision} for run, i in changed
        ]
        _print_json({"replayed": len(items), "changed": rows})
        return
    for run, item in changed:
        change = f"{_verdict(item.recorded)} -> {_verdict(item.decision.verdict)}"
        click.echo(f"{one_line(run)} call {item.call}: {change}  {one_line(item.decision.subject)}")
        for line in _evidence(item.decision):
            click.echo(f"    {line}")
    click.echo(f"{len(changed)} of {len(items)} recorded verdicts would change.")


@policy_command.command("draft")
@_runs_argument
@click.option("-p", "--policy", metavar="NAME|FILE", help="The policy to extend.  [default: the first run's]")
def draft_rules(references: tuple[str, ...], policy: str | None) -> None:
    """Print the narrowest rules, with tests, for what runs were refused. It changes nothing.

    \b
    Example:
      executor policy draft last > wider.yaml
    """
    from executor.review.draft import draft
    from executor.review.replay import replay
    from executor.transcript.events import RunStarted
    from executor.transcript.reader import read_events

    paths = _transcripts(references)
    starts = (event for path in paths for event in read_events(path) if isinstance(event, RunStarted))
    try:
        base = _load(policy or next((start.policy_source for start in starts), None))
    except PolicyError as error:
        raise PolicyError(f"{error} Name the policy to extend with -p.") from error
    items = (item for path in paths for item in replay(path, base))
    click.echo(
        draft((item for item in items if item.recorded == item.decision.verdict == "deny"), base), nl=False
    )


def _load(reference: str | None) -> Policy:
    policy = load_policy(reference or policy_here())
    _warn(policy)
    return policy


def _warn(policy: Policy) -> None:
    for warning in policy.warnings:
        click.secho(f"Warning: {one_line(warning)}", fg="yellow", err=True)


def _transcripts(references: tuple[str, ...]) -> list[Path]:

    state_dir = load_basics().state_dir
    return list(dict.fromkeys(path for reference in references for path in named_runs(state_dir, reference)))


def _verdict(verdict: str) -> str:
    return click.style(f"{verdict:5}", fg=_COLOURS[verdict])


def _evidence(decision: Decision) -> Iterator[str]:
    if decision.rule:
        yield one_line(f"rule `{decision.rule}`" + (f" at {decision.origin}" if decision.origin else ""))
    if decision.reason:
        yield one_line(decision.reason)


def _print_json(data: object) -> None:
    click.echo(json.dumps(msgspec.to_builtins(data), indent=2))


def policy_lines(section: dict[str, Any], indent: str = "") -> Iterator[str]:
    """YAML with one rule a line, and its origin in a comment."""
    for key, value in section.items():
        if isinstance(value, dict) and value:
            yield f"{indent}{key}:"
            yield from policy_lines(value, indent + "  ")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            yield f"{indent}{key}:"
            for item in value:
                rule = {name: each for name, each in item.items() if name not in ("origin", "folder")}
                short = len(rule) == 1 and next(iter(rule)) in ("command", "path", "host", "tool")
                line = f"{indent}  - {_inline(next(iter(rule.values())) if short else rule)}"
                yield f"{line:48}  # {one_line(item['origin'])}" if "origin" in item else line
        else:
            yield f"{indent}{key}: {_inline(value)}"


def _inline(value: object) -> str:
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=2**30).strip()[1:-1]
