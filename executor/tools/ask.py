"""A question for the person at the terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from executor.policy.decision import Decision
from executor.tools.base import Outcome, Tool, ToolError

if TYPE_CHECKING:
    from executor.policy import Policy
    from executor.tools.call import Call


class AskUser(Tool):
    """Ask the user something that you cannot find out with the other tools."""

    tool_name = "ask_user"
    role = None

    question: str

    def judge(self, policy: Policy) -> Decision:
        return Decision("allow", "ask_user")

    def run(self, call: Call) -> Outcome:
        if call.run.ask is None:
            raise ToolError("Nobody is here to answer. Decide for yourself, and say what you assumed.")
        return Outcome(call.run.ask(call.mask(self.question)) or "The user gave no answer.")
