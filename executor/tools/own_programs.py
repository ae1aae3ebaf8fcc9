"""The gate's verdict for a script that a tool wrote itself."""

from executor.launch import Launch
from executor.policy.commands.launches import LaunchDecision
from executor.policy.decision import Decision
from executor.tools.supervisor import CheckLaunch


def only(*names: str) -> CheckLaunch:
    """Lets these programs of the image start, whatever the command rules say, and no others."""

    def check(launch: Launch, parent: LaunchDecision | None) -> LaunchDecision:
        if len(launch.programs) == 1 and not set(names).isdisjoint(launch.programs[0].names):
            return LaunchDecision(Decision("allow", launch.programs[0].path, "The tool is made of it."), ())
        return LaunchDecision(Decision("deny", "a program", f"This tool starts only {', '.join(names)}."), ())

    return check
