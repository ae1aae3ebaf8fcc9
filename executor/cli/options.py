"""Options that several commands share. Left out, each falls back to the settings."""

from pathlib import Path

import click

workspace_option = click.option(
    "-w",
    "--workspace",
    default=".",
    type=click.Path(file_okay=False, exists=True),
    help="The folder to work in.  [default: .]",
)
policy_option = click.option(
    "-p",
    "--policy",
    metavar="NAME|FILE",
    help="A shipped policy or a policy file.  [default: the one from `init`, or workspace]",
)
model_option = click.option("-m", "--model", metavar="NAME", help="The model.  [default: qwen3.5]")
hold_option = click.option("--hold", is_flag=True, help="Keep the changes back until `executor apply`.")
trusted_option = click.option(
    "--trusted-keys",
    "key_files",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A file of public keys, one a line, or a folder of .pub files. This machine's key needs none.",
)
