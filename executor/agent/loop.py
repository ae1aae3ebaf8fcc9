"""The agent loop: ask the model, run its calls through the door, repeat until it answers."""

from collections.abc import Sequence

from executor.agent.asking import Asker
from executor.agent.attempts import task_text
from executor.agent.briefing import briefing
from executor.agent.budget import Budget
from executor.agent.calls import Caller
from executor.agent.conversation import Conversation, clip, rewritten
from executor.agent.dialects import choose_dialect
from executor.agent.history import History
from executor.agent.listener import Listener
from executor.agent.outcome import RunResult, Stop
from executor.agent.recovery import Turn
from executor.errors import ExecutorError, ModelError
from executor.models.base import Model, UnreadableCall
from executor.session.door import Door
from executor.settings import Settings
from executor.text import path_text
from executor.transcript.events import Message, TaskEnded, TaskStarted

_MAX_UNUSABLE_REPLIES = 4
_RESUMED = "The run goes on in a new sandbox: /tmp and background jobs are gone. Redo nothing.\n\n"


class Agent:
    """One conversation. Each `run` adds a task to it, with limits of its own."""

    def __init__(
        self, door: Door, model: Model, settings: Settings, listener: Listener, history: History
    ) -> None:
        self._door = door
        self.model = model
        self._settings = settings
        self._listener = listener
        self._dialect = choose_dialect(settings.tool_calls, model.info, door.specs())
        self._asker = Asker(model, self._dialect, listener, door.mask, settings.stall_seconds)
        self.recall(history)
        self._resuming = bool(history.messages)
        door.record(self._dialect.preamble[0])

    def recall(self, history: History) -> None:
        """Go on from this conversation."""
        self._history = history
        self._shown: list[str] = []
        self._conversation = Conversation(self.model.info.context_tokens, self._dialect.rules_tokens())
        for message, sets_task in history.messages:
            self._conversation.add(message, sets_task)

    def run(self, task: str, shown: Sequence[str] = (), stops_at_once: bool = False) -> RunResult:
        """`shown` comes with the task. Unless it `stops_at_once`, the first Ctrl-C only stops a call."""
        if not task.strip():
            raise ExecutorError("The task is empty. Say what the model should do.")
        task = self._door.mask(path_text(task))
        model, budget = self.model.info, Budget(self._settings)
        earlier = self._history.attempts if self._resuming and task == self._history.unfinished else []
        caller = Caller(self._door, self._dialect, self._history.unknown, earlier)
        result = RunResult(run_id=self._door.run_id, status="completed")
        self._door.record(TaskStarted(task, model.name, model.digest, model.context_tokens))
        try:
            with budget.alarm(self._door.interrupt):
                self._open(task, shown)
                result.answer = self._work(caller, budget, int(not stops_at_once))
        except Stop as stop:
            result.status, result.reason = stop.status, str(stop)
        except ModelError as error:
            result.status, result.reason = "model_error", self._door.mask(str(error))
        except KeyboardInterrupt:
            result.status, result.reason = "interrupted", "Interrupted."
        finally:
            self._listener.reply_ended()
        result.steps, result.seconds = budget.steps, round(budget.seconds, 2)
        result.prompt_tokens, result.reply_tokens = budget.prompt_tokens, budget.reply_tokens
        result.changed = sorted({path for attempt in caller.attempts for path in attempt.result.changed})
        self._door.record(TaskEnded(result.status, result.answer, result.steps))
        return result

    def _open(self, task: str, shown: Sequence[str]) -> None:
        most = self._conversation.room // 2 // max(len(shown), 1)
        self._shown += (parts := [clip(each, most) for each in shown])
        if "list_files" in self._dialect.specs and not self._conversation.messages:
            self._shown += (project := briefing(self._door, self._conversation.room))
            parts = project + parts
        text = task_text(task, parts)
        self._add(Message(role="user", content=_RESUMED * self._resuming + text), sets_task=True)
        self._resuming = False

    def _work(self, caller: Caller, budget: Budget, interruptions_allowed: int) -> str:
        while True:
            turn = self._next_turn(caller, budget)
            if not turn.calls:
                return turn.text
            texts = caller.run(turn.calls, self._outputs(), self._conversation.in_view())
            for planned, text in zip(turn.calls, texts, strict=True):
                self._add(Message(role="tool", tool=planned.call.name, content=text))
                budget.check_time()
                if caller.interruptions > interruptions_allowed:
                    raise KeyboardInterrupt

    def _next_turn(self, caller: Caller, budget: Budget) -> Turn:
        """The model's next calls or its answer. It is told of a reply that is neither, and asked again."""
        for _ in range(_MAX_UNUSABLE_REPLIES):
            budget.take_step()
            try:
                return self._ask(caller, budget)
            except UnreadableCall as error:
                fault = self._door.mask(str(error))
                self._listener.status(f"The model's reply cannot be used: {fault}.")
                self._add(Message(role="user", content=f"Nothing of your reply ran: {fault}. Try again."))
        raise Stop("stuck", f"The model's replies cannot be used: {fault}. Try another model.")

    def _ask(self, caller: Caller, budget: Budget) -> Turn:
        reply = self._asker.ask(self._conversation, caller.attempts, budget)
        message = Message(
            role="assistant",
            content=reply.content,
            thinking=reply.thinking,
            prompt_tokens=reply.prompt_tokens,
            reply_tokens=reply.reply_tokens,
        )
        try:
            turn = self._dialect.read(reply, self._outputs())
            message.content, message.tool_calls = turn.text, [planned.call for planned in turn.calls]
        finally:
            message = rewritten(message, self._door.mask)
            self._door.record(message)
        self._asker.say(turn.text)
        self._listener.reply_ended()
        if not turn.text and not turn.calls:
            raise UnreadableCall("it held neither an answer nor a call of a tool on offer")
        self._conversation.add(message)
        return Turn(message.content, turn.calls)

    def _outputs(self) -> list[str]:
        """All that the model has in view of what tools returned."""
        return [*self._shown, *self._conversation.outputs()]

    def _add(self, message: Message, sets_task: bool = False) -> None:
        self._door.record(message)
        self._conversation.add(message, sets_task)
