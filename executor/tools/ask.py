"""A question for the person at the terminal."""

from collections.abc import Callable

from executor.policy import Policy
from executor.policy.decision import Decision
from executor.sandbox.output import Outcome
from executor.tools.base import Tool, ToolError
from executor.tools.call import Call


class AskUser(Tool):
    """Ask the user something that you cannot find out with the other tools."""

    tool_name = "ask_user"
    role = None
    uses = "person"

    question: str

    def judge(self, policy: Policy) -> Decision:
        return Decision("allow", "ask_user")

    def run(self, call: Call, ask: Callable[[str], str] | None) -> Outcome:
        if ask is None:
            raise ToolError("Nobody is here to answer. Decide for yourself, and say what you assumed.")
        return Outcome(ask(call.mask(self.question)) or "The user gave no answer.")
