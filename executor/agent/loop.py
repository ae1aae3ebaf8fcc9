"""The agent loop: ask the model, run its calls through the door, repeat until it answers."""

import re
from collections.abc import Sequence

from executor.agent.asking import Asker
from executor.agent.attempts import task_text
from executor.agent.briefing import briefing
from executor.agent.budget import Budget
from executor.agent.calls import READING_TOOLS, Caller
from executor.agent.checked import CheckedTask
from executor.agent.conversation import Conversation, clip, rewritten
from executor.agent.dialects import choose_dialect
from executor.agent.history import History
from executor.agent.listener import Listener
from executor.agent.outcome import RunResult, Stop
from executor.agent.prose import claims_a_change
from executor.agent.recovery import Turn
from executor.checkpoints.report import worth_naming
from executor.code.splice import fenced
from executor.errors import ExecutorError, ModelError
from executor.models.base import Model, Reply, Request, UnreadableCall
from executor.session.door import Door
from executor.settings import Settings
from executor.text import path_text
from executor.transcript.events import Message, TaskEnded, TaskStarted, ToolCall

_MAX_UNUSABLE_REPLIES = 4
_RESUMED = "The run goes on in a new sandbox: /tmp and background jobs are gone. Redo nothing.\n\n"
_NO_CHANGE = (
    "You say that you changed something, but no file has changed. Make the change with a "
    "tool, or say that you made none."
)
_ABOUT_FAILING_TESTS = re.compile(
    r"(?is)(?=.*\btests?\b)(?=.*\b(?:fix|repair|make .* (?:pass|green))\b)(?!.*\?\s*$)"
)
_CODE_ARGUMENTS = {"write_file": "content", "replace_function": "code"}


class Agent:
    """One conversation. Each `run` adds a task to it, with limits of its own."""

    def __init__(
        self, door: Door, model: Model, settings: Settings, listener: Listener, history: History
    ) -> None:
        self.model, self._door, self._settings, self._listener = model, door, settings, listener
        self._dialect = choose_dialect(settings.tool_calls, model.info, door.specs())
        self._asker = Asker(model, self._dialect, listener, door, settings)
        self.is_small, self.continues = not self._dialect.runs_repeats, model.info.continues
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

    def run(
        self, task: str, check: str | None = None, shown: Sequence[str] = (), stops_at_once: bool = False
    ) -> RunResult:
        """`shown` comes with the task. Unless it `stops_at_once`, the first Ctrl-C only stops a call."""
        if not task.strip():
            raise ExecutorError("The task is empty. Say what the model should do.")
        if check is None and self._dialect.specs and _ABOUT_FAILING_TESTS.match(task[:2000]):
            check = self._door.policy.environment.test
        door, model, task = self._door, self.model.info, self._door.mask(path_text(task))
        earlier = self._history.attempts if self._resuming and task == self._history.unfinished else []
        self._caller = Caller(door, self._dialect, self._history.unknown, earlier)
        self._budget = budget = Budget(self._settings)
        self._interruptions_allowed, self._asker.temperature = int(not stops_at_once), None
        result, start = RunResult(run_id=door.run_id, status="completed"), door.latest_call
        door.record(TaskStarted(task, model.name, model.digest, model.context_tokens, door.mask(check or "")))
        try:
            with budget.alarm(door.interrupt):
                self._open(task, shown)
                result.answer = self._until_it_passes(task, check, result) if check else self._on_trust()
        except Stop as stop:
            result.status, result.reason = "check_failed" if check else stop.status, str(stop)
        except ModelError as error:
            result.status, result.reason = "model_error", door.mask(str(error))
        except KeyboardInterrupt:
            result.status, result.reason = "interrupted", "Interrupted."
        finally:
            self._listener.reply_ended()
        result.steps, result.seconds = budget.steps, round(budget.seconds, 2)
        result.prompt_tokens, result.reply_tokens = budget.prompt_tokens, budget.reply_tokens
        result.claimed = claims_a_change(result.answer)
        with door.changes() as history:
            result.changed = [door.mask(path_text(each.path)) for each in worth_naming(history.since(start))]
            result.held = bool(history.held())
        door.record(TaskEnded(result.status, result.answer, result.steps))
        return result

    def _open(self, task: str, shown: Sequence[str]) -> None:
        most = self._conversation.room // 2 // max(len(shown), 1)
        self._shown += (parts := [clip(each, most) for each in shown])
        if "list_files" in self._dialect.specs and not self._conversation.messages:
            self._shown += (project := briefing(self._door, task, self._conversation.room))
            parts = project + parts
        self._add(
            Message(role="user", content=_RESUMED * self._resuming + task_text(task, parts)), sets_task=True
        )
        self._resuming = False

    def _on_trust(self) -> str:
        """With no check, an answer stands, unless it claims a change that the record does not have."""
        answer = self.answer("")
        with self._door.changes() as history:
            untouched = not history.since(0) and not self._history.messages
        acted = any(
            each.result.ok and each.call.name not in READING_TOOLS
            for each in self._caller.attempts
            if each.call.name != "bash"
        )
        return (
            self.answer(_NO_CHANGE)
            if self._dialect.specs and untouched and not acted and claims_a_change(answer)
            else answer
        )

    def _until_it_passes(self, task: str, check: str, result: RunResult) -> str:
        with self._door.on_trial():
            checked = CheckedTask(self._door, self, self._listener, self._budget, task, check)
            try:
                answer = checked.pursue(self._settings.attempts)
            finally:
                result.attempts = checked.attempts
            if self._conversation.messages[-1].content != answer:
                self._asker.say(answer)
                self._add(Message(role="assistant", content=answer))
            if not self._door.always_holds and (
                left := self._door.act(
                    "/apply", {}, "controller", lambda workspace, _: workspace.apply_held()
                ).left
            ):
                raise Stop(
                    "check_failed",
                    f"`{check}` passed, but {', '.join(map(path_text, left))} could not be "
                    f"written: {next(iter(left.values()))}.",
                )
        result.verified = self._door.mask(check)
        return answer

    def start_afresh(self, attempt: int) -> None:
        if attempt > 1:
            self._conversation.back_to_task()
            self._caller.attempts.clear()
            self._asker.temperature = 0.7

    def ask_aside(self, request: Request) -> Reply:
        return self._asker.ask_aside(request, self._budget)

    def answer(self, message: str) -> str:
        if message:
            self._add(Message(role="user", content=message))
            self._shown.append(message)
        while (turn := self._next_turn()).calls:
            texts = self._caller.run(turn.calls, self._outputs(), self._conversation.in_view())
            for planned, text in zip(turn.calls, texts, strict=True):
                self._add(Message(role="tool", tool=planned.call.name, content=text))
                self._budget.check_time()
                if self._caller.interruptions > self._interruptions_allowed:
                    raise KeyboardInterrupt
        return turn.text

    def _next_turn(self) -> Turn:
        """The model's next calls or its answer. It is told of a reply that is neither, and asked again."""
        for _ in range(_MAX_UNUSABLE_REPLIES):
            self._budget.take_step()
            try:
                return self._ask()
            except UnreadableCall as error:
                fault = self._door.mask(str(error))
                self._listener.status(f"The model's reply cannot be used: {fault}.")
                self._add(Message(role="user", content=f"Nothing of your reply ran: {fault}. Try again."))
        raise Stop("stuck", f"The model's replies cannot be used: {fault}. Try another model.")

    def _ask(self) -> Turn:
        reply = self._asker.ask(self._conversation, self._caller.attempts, self._budget)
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
            for call in message.tool_calls[-1:]:
                self._add_code(call, message, reply.content)
        finally:
            message = rewritten(message, self._door.mask)
            self._door.record(message)
        self._asker.say(turn.text)
        self._listener.reply_ended()
        if not turn.text and not turn.calls:
            raise UnreadableCall("it held neither an answer nor a call of a tool on offer")
        self._conversation.add(message)
        return Turn(message.content, turn.calls)

    def _add_code(self, call: ToolCall, message: Message, reply: str) -> None:
        """A call that lacks its code gets it from a fence: in the same reply, or in one more."""
        if (argument := _CODE_ARGUMENTS.get(call.name)) and call.arguments.get(argument) is None:
            if not (code := [each for each in fenced(reply) if call.name not in each]):
                request = Message(
                    role="user", content=f"Now write the whole {argument} for that, in one code fence."
                )
                asking = self._conversation.with_more(
                    [Message(role="assistant", content=reply or message.content), request]
                )
                written = self._asker.ask(asking, [], self._budget, for_code=True)
                code = [] if written.cut else fenced(written.content)
            if not code:
                raise UnreadableCall(f"{call.name} needs its {argument}")
            call.arguments[argument] = code[0] if code[0].endswith("\n") else f"{code[0]}\n"

    def _outputs(self) -> list[str]:
        """All that the model has in view of what tools returned."""
        return [*self._shown, *self._conversation.outputs()]

    def _add(self, message: Message, sets_task: bool = False) -> None:
        self._door.record(message)
        self._conversation.add(message, sets_task)
