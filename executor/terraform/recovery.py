"""After an apply was cut off: free the lock, save the state, and name what may be lost."""

import re

from executor.policy.decision import Decision
from executor.sandbox.output import Outcome
from executor.terraform.command_line import CommandLine, parse_command_line
from executor.terraform.memory import Memory
from executor.terraform.output import Stopped
from executor.terraform.project import Project
from executor.terraform.screening import shown
from executor.terraform.state import ERRORED, keep_copy
from executor.terraform.tool import TerraformCall
from executor.tools.call import Call

_LOCK = re.compile(r"^Lock Info:\n\s+ID:\s+(\S+)\n(?:[ \t]+.*\n)*", re.MULTILINE)


class Recover(TerraformCall):
    """Only the user can call this, and is asked before each step."""

    tool_name = "recover"

    dir: str
    workspace: str
    flags: list[str]
    creating: list[str]
    """What the apply may have been making."""

    def command_line(self) -> CommandLine:
        return parse_command_line(
            None, ["init", *self.flags], f"/workspace/{self.dir}", {"TF_WORKSPACE": self.workspace}
        )

    def run(self, call: Call, memory: Memory) -> Outcome:
        said: list[str] = []
        try:
            project = Project(call, memory, self.command_line())
            project.prepare()
            said += [
                f"The state is {project.site}.",
                _unlock(project),
                _push(project),
                self._untracked(project),
            ]
        except Stopped as stopped:
            return Outcome("\n".join(said), ok=False, errors=stopped.output.stderr, note=stopped.output.note)
        return Outcome("\n".join(filter(None, said)))

    def _untracked(self, project: Project) -> str:
        tracked = project.run("state", "list", *project.variables, may_fail=True).stdout.splitlines()
        if missing := [address for address in self.creating if address not in tracked]:
            return (
                "These were to be created and are not in the state. Look for each in the cloud before "
                "you apply again, and `import` any that exists:\n"
                + "\n".join(f"  {address}" for address in missing)
            )
        return "All that was to be created is in the state." * bool(self.creating)


def _unlock(project: Project) -> str:
    # It takes the lock, needs no variables, and changes nothing.
    probe = project.run("untaint", "-no-color", "-allow-missing", "executor_probe.none", may_fail=True)
    if not (lock := _LOCK.search(probe.stderr)):
        if "acquiring the state lock" in probe.stderr:
            raise Stopped(probe)
        return "It is not locked."
    reason = "Unlock it only if the Terraform that holds this lock is gone."
    project.call.require(Decision("ask", f"force-unlock {project.site}", reason), lock[0].strip(), once=True)
    project.run("force-unlock", "-force", *project.variables, lock[1])
    return f"Its lock {lock[1]} is released."


def _push(project: Project) -> str:
    path, memory = f"{project.folder}/{ERRORED}", project.memory
    if not (state := project.container.read_in_workspace(path)):
        return ""
    reason = "It holds what the apply could not save. Terraform refuses it if the state has moved on since."
    project.call.require(Decision("ask", f"push {shown(path)} to {project.site}", reason), once=True)
    project.back_up_state(project.workspace)
    keep_copy(state, kept := memory.state_dir / "terraform" / memory.run_id / ERRORED)
    with project.changing_state():
        project.run("state", "push", *project.variables, ERRORED)
        project.container.remove(path)
    return f"{shown(path)} is pushed, and moved to {kept}."
