"""`executor doctor` and `executor image build`."""

import sys

import click

from executor import progress
from executor.cli.options import model_option, policy_option
from executor.text import visible

_MARKS = {True: ("ok", "green"), False: ("FAIL", "red"), None: ("skip", "yellow")}


@click.command("doctor")
@policy_option
@model_option
def doctor_command(policy: str | None, model: str | None) -> None:
    """Check the engine, the image, the limits, the exec gate, Ollama and the model.

    It builds the image if need be, and downloads no model. The exit code is 1 if a check fails.

    \b
    Examples:
      executor doctor
      executor doctor -p policy.yaml -m gemma4
    """
    from executor.basics import policy_here
    from executor.doctor import examine
    from executor.policy import load_policy
    from executor.settings import load_settings

    settings = load_settings(policy=policy or policy_here(), model=model)
    failed = False
    for check in examine(settings, load_policy(settings.policy)):
        progress.clear()
        mark, colour = _MARKS[check.passed]
        detail = visible(check.detail).replace("\n", "\n" + " " * 17)
        click.echo(f"{click.style(f'{mark:4}', fg=colour)}  {check.name:9}  {detail}")
        failed |= check.passed is False
    sys.exit(failed)


@click.group("image")
def image_command() -> None:
    """Build the sandbox image."""


@image_command.command("build")
@policy_option
def build_command(policy: str | None) -> None:
    """Build the image that a policy needs, unless it is there, and print its tag.

    A run does the same on first use.

    \b
    Examples:
      executor image build
      executor image build -p policy.yaml
    """
    from executor.basics import policy_here
    from executor.environment import image_for
    from executor.policy import load_policy
    from executor.sandbox.engine import connect

    image = image_for(load_policy(policy or policy_here()), connect())
    progress.clear()
    click.echo(image.tag)
