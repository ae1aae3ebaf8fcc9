"""One reply from the model: fitted to the context, streamed to the listener, retried if the server slips."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing

from msgspec.structs import replace

from executor.agent.attempts import Attempt
from executor.agent.budget import Budget
from executor.agent.conversation import Conversation, estimate
from executor.agent.dialects.native import Dialect
from executor.agent.listener import Listener
from executor.errors import ModelError
from executor.models.base import ContextOverflow, Model, PassingError, Reply, Request
from executor.session.door import Door
from executor.settings import Settings
from executor.transcript.events import Message

_RETRY_SECONDS = (0.25, 1, 4)


class Asker:
    def __init__(
        self, model: Model, dialect: Dialect, listener: Listener, door: Door, settings: Settings
    ) -> None:
        self._model, self._dialect, self._listener, self._settings = model, dialect, listener, settings
        self._mask, self._record = door.mask, door.record
        self._spoken = self._last_aside = ""
        self.temperature: float | None = None
        """In place of the dialect's own."""

    def ask(
        self, conversation: Conversation, attempts: Sequence[Attempt], budget: Budget, for_code: bool = False
    ) -> Reply:
        """With `for_code` the reply is free text, whatever the dialect."""

        def request() -> Request:
            if conversation.fit():
                self._listener.status("Shortened old results to fit the context.")
            asked = self._dialect.request(
                conversation.messages, attempts, min(conversation.reply_room, budget.tokens_left)
            )
            asked.think = self._dialect.thinks if self._settings.think is None else self._settings.think
            asked.temperature = self.temperature or asked.temperature
            return replace(asked, schema=None, think=False, stop=["\n```\n"]) if for_code else asked

        reply = self._persist(request, budget, conversation.overflowed, speaks=not for_code)
        conversation.measured(reply.prompt_tokens)
        return reply

    def ask_aside(self, request: Request, budget: Budget) -> Reply:
        budget.check_time()
        prompt = request.messages[1].content
        if prompt != self._last_aside:
            self._record(Message(role="user", content=prompt, aside=True))
            self._last_aside = prompt
        reply = self._persist(lambda: request, budget, lambda: None, speaks=False)
        started = "".join(message.content.rpartition("\n")[2] for message in request.messages[2:])
        self._record(
            Message(
                role="assistant",
                content=self._mask(started + reply.content),
                aside=True,
                prompt_tokens=reply.prompt_tokens,
                reply_tokens=reply.reply_tokens,
            )
        )
        return reply

    def _persist(
        self, request: Callable[[], Request], budget: Budget, overflowed: Callable[[], None], speaks: bool
    ) -> Reply:
        pauses = list(_RETRY_SECONDS)
        while True:
            asked = request()
            try:
                reply = self._stream(asked, budget, speaks)
            except ModelError as error:
                budget.check_time()
                if not pauses or not isinstance(error, PassingError | ContextOverflow):
                    raise
                if isinstance(error, ContextOverflow):
                    overflowed()
                self._listener.status(f"{error} Trying again.")
                time.sleep(pauses.pop(0))
            else:
                budget.prompt_tokens += reply.prompt_tokens
                budget.reply_tokens += reply.reply_tokens or estimate(reply.content + reply.thinking)
                return reply

    def say(self, text: str) -> None:
        """Pass on whatever of `text` the listener has not had from this reply."""
        text = self._mask(text)
        if not self._spoken.startswith(text):
            self._listener.text(text[len(self._spoken) :] if text.startswith(self._spoken) else f"\n{text}")
            self._spoken = text

    def _stream(self, request: Request, budget: Budget, speaks: bool) -> Reply:
        reply, thoughts = Reply(), 0
        self._spoken = ""
        self._listener.reply_started()
        timeout = max(min(self._settings.stall_seconds, budget.seconds_left), 0.01)
        with closing(self._model.stream(request, timeout)) as pieces:
            for piece in pieces:
                reply.extend(piece)
                if piece.thinking:
                    self._listener.thinking(piece.thinking)
                    if request.think and (thoughts := thoughts + 1) > self._settings.thinking_tokens:
                        break
                else:
                    self._listener.writing()
                speech = self._dialect.speech(reply.content) if speaks else ""
                # The last word may yet turn into a keyword, or a secret.
                self.say(speech[: max(speech.rfind(" "), speech.rfind("\n"), 0)].strip())
                budget.check_time()
        if thoughts > self._settings.thinking_tokens:
            return self._after_thinking(request, reply.thinking, budget, speaks)
        if not reply.done:
            raise PassingError("The model server ended its reply early. Check its log.")
        return reply

    def _after_thinking(self, request: Request, thinking: str, budget: Budget, speaks: bool) -> Reply:
        """A model that thinks on and on is given its own notes, and has to act."""
        notes = Message(
            role="user",
            content=f"Your notes so far:\n{thinking[-2000:]}\n\nThink no further. Go on from there.",
        )
        reply = self._stream(
            replace(request, messages=[*request.messages, notes], think=False), budget, speaks
        )
        reply.thinking, reply.reply_tokens = (
            thinking + reply.thinking,
            reply.reply_tokens + self._settings.thinking_tokens,
        )
        return reply
