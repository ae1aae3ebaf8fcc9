"""A stopped run's conversation, rebuilt from its transcript."""

from collections.abc import Iterable

from executor.agent.attempts import Attempt, report
from executor.result import Result
from executor.transcript import events as e

UNDO, CLEAR, AFRESH = "/undo", "/clear", "/afresh"
_UNKNOWN = (
    "The run was cut off during this call, so its outcome is unknown. Check what it did; do not repeat it."
)


class History:
    def __init__(self, recorded: Iterable[e.Event] = ()) -> None:
        self.messages: list[tuple[e.Message, bool]] = []
        """Each message, and whether it sets a task."""
        self.unknown: list[e.ToolCall] = []
        """Calls that were started and never seen to end."""
        self.unfinished = ""
        """The last task, unless it was completed."""
        self.attempts: list[Attempt] = []
        """The calls made for that task."""
        self._running: dict[int, e.CallRequested] = {}
        self._unanswered: list[e.ToolCall] = []
        self._unreported = ""
        self._task_is_next = False
        for event in recorded:
            self._take(event)
        self._end_run()

    def _take(self, event: e.Event) -> None:
        match event:
            case e.RunStarted():
                self._end_run()
            case e.TaskStarted():
                if event.task != self.unfinished:
                    self.attempts = []
                self.unfinished, self._task_is_next, self._unanswered = event.task, True, []
            case e.TaskEnded(status="completed"):
                self.unfinished = ""
            case e.Message(role="user" | "assistant" | "tool", aside=False):
                if (
                    event.role == "user"
                    and not self._task_is_next
                    and self.messages
                    and self.messages[-1][0].role == "assistant"
                ):
                    self.messages.pop()  # The reply was unusable, and the loop left it out too.
                self.messages.append((event, self._task_is_next))
                self._task_is_next, self._unreported = False, ""
                self._unanswered = self._unanswered[1:] if event.role == "tool" else event.tool_calls
            case e.CallRequested(by="user" | "controller"):
                tasks = [index for index, (_, sets_task) in enumerate(self.messages) if sets_task]
                if event.tool == CLEAR or (
                    event.tool == UNDO and event.arguments.get("conversation") and tasks
                ):
                    del self.messages[tasks[-1] if event.tool == UNDO else 0 :]
                    self.unfinished, self.attempts = "", []
                elif event.tool == AFRESH and tasks:
                    del self.messages[tasks[-1] + 1 :]
                    self.attempts = []
            case e.CallRequested(verdict="allow" | "ask"):
                self._running[event.call] = event
                if event.parent is None:
                    self._unreported = _UNKNOWN
            case e.CallFinished() if request := self._running.pop(event.call, None):
                if request.parent is None and self._unanswered:
                    self._finish(request, event)

    def _finish(self, request: e.CallRequested, end: e.CallFinished) -> None:
        result = Result(
            verdict=request.verdict,
            ok=end.ok,
            output=end.output,
            exit_code=end.exit_code,
            denied=end.denied,
            changed=end.changed,
        )
        self.attempts.append(Attempt(e.ToolCall(request.tool, request.arguments), result))
        self._unreported = report(result)

    def _end_run(self) -> None:
        """A run may have died in a call, or between a call's end and telling the model."""
        self.unknown += [e.ToolCall(request.tool, request.arguments) for request in self._running.values()]
        if self._unanswered and self._unreported:
            result = e.Message(role="tool", tool=self._unanswered[0].name, content=self._unreported)
            self.messages.append((result, False))
        self._running, self._unanswered = {}, []
