"""`executor chat`."""

import sys
from typing import Any

import click

from executor.cli.agent import EXIT_CODES, agent_options, open_run, settings_from
from executor.cli.options import hold_option, workspace_option


@click.command("chat")
@workspace_option
@hold_option
@agent_options
def chat_command(workspace: str, hold: bool, **flags: Any) -> None:
    """Hold a conversation on one sandbox. The limits apply to each message, and /help lists the commands.

    \b
    Examples:
      executor chat
      executor chat -w ~/infra -p terraform
    """
    from executor.cli.chat.session import Chat
    from executor.transcript.events import Event

    settings, events = settings_from(flags), list[Event]()
    with open_run(workspace, flags["policy"], settings, hold, events=events) as (executor, display):
        status = Chat(executor, display, settings, events).converse()
    sys.exit(EXIT_CODES[status])
