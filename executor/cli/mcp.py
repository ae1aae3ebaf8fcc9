"""`executor mcp`."""

import signal
from importlib.util import find_spec

import click

from executor.cli.options import policy_option, workspace_option
from executor.errors import ExecutorError
from executor.text import one_line


@click.command("mcp")
@workspace_option
@policy_option
def mcp_command(workspace: str, policy: str | None) -> None:
    """Offer the guarded tools to another agent, as an MCP server on stdio.

    The session is one run, with its transcript and undo. What the policy asks about goes to the client's
    user; if the client cannot ask, the call is refused.

    \b
    Examples:
      executor mcp -w ~/project
      executor mcp -w ~/infrastructure -p terraform
    """
    if find_spec("mcp") is None:
        raise ExecutorError("The MCP SDK is not installed. Install the extra: sandboxed-executor[mcp].")
    from executor.api import Executor
    from executor.cli.mcp_server import McpServer

    # Clients stop a server with SIGTERM; the run should still end cleanly.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    server = McpServer()
    with Executor(workspace, policy, server.approve) as executor:
        click.echo(f"Serving MCP on stdio as run {executor.run_id}.", err=True)
        for warning in executor.warnings:
            click.echo(f"Warning: {one_line(warning)}", err=True)
        server.serve(executor.door)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
