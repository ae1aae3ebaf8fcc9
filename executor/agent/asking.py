"""One reply from the model: fitted to the context, streamed to the listener, retried if the server slips."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing

from executor.agent.attempts import Attempt
from executor.agent.budget import Budget
from executor.agent.conversation import Conversation, estimate
from executor.agent.dialects.native import Dialect
from executor.agent.listener import Listener
from executor.errors import ModelError
from executor.models.base import ContextOverflow, Model, PassingError, Reply, Request

_RETRY_SECONDS = (0.25, 1, 4)


class Asker:
    def __init__(
        self,
        model: Model,
        dialect: Dialect,
        listener: Listener,
        mask: Callable[[str], str],
        stall_seconds: float,
    ) -> None:
        self._model = model
        self._dialect = dialect
        self._listener = listener
        self._mask = mask
        self._stall_seconds = stall_seconds
        self._spoken = ""

    def ask(self, conversation: Conversation, attempts: Sequence[Attempt], budget: Budget) -> Reply:
        pauses = list(_RETRY_SECONDS)
        while True:
            if conversation.fit():
                self._listener.status("Shortened old results to fit the context.")
            room = min(conversation.reply_room, budget.tokens_left)
            try:
                reply = self._stream(self._dialect.request(conversation.messages, attempts, room), budget)
            except ModelError as error:
                budget.check_time()
                if not pauses or not isinstance(error, PassingError | ContextOverflow):
                    raise
                if isinstance(error, ContextOverflow):
                    conversation.overflowed()
                self._listener.status(f"{error} Trying again.")
                time.sleep(pauses.pop(0))
            else:
                conversation.measured(reply.prompt_tokens)
                budget.prompt_tokens += reply.prompt_tokens
                budget.reply_tokens += reply.reply_tokens or estimate(reply.content + reply.thinking)
                return reply

    def say(self, text: str) -> None:
        """Pass on whatever of `text` the listener has not had from this reply."""
        text = self._mask(text)
        if not self._spoken.startswith(text):
            self._listener.text(text[len(self._spoken) :] if text.startswith(self._spoken) else f"\n{text}")
            self._spoken = text

    def _stream(self, request: Request, budget: Budget) -> Reply:
        reply = Reply()
        self._spoken = ""
        self._listener.reply_started()
        timeout = max(min(self._stall_seconds, budget.seconds_left), 0.01)
        with closing(self._model.stream(request, timeout)) as pieces:
            for piece in pieces:
                reply.extend(piece)
                if piece.thinking:
                    self._listener.thinking(piece.thinking)
                else:
                    self._listener.writing()
                speech = self._dialect.speech(reply.content)
                # The last word may yet turn into a keyword, or a secret.
                self.say(speech[: max(speech.rfind(" "), speech.rfind("\n"), 0)].strip())
                budget.check_time()
        if not reply.done:
            raise PassingError("The model server ended its reply early. Check its log.")
        return reply
