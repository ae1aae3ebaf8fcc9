"""The agent: a model that works on a task through the door."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from executor import progress
from executor.agent.listener import Listener
from executor.agent.outcome import RunResult

if TYPE_CHECKING:
    from executor.agent.loop import Agent
    from executor.session.door import Door
    from executor.settings import Settings
    from executor.transcript.events import Event

__all__ = ["Listener", "RunResult", "open_agent"]


@contextmanager
def open_agent(
    door: Door, settings: Settings, listener: Listener | None = None, history: Sequence[Event] = ()
) -> Iterator[Agent]:
    """An agent on the model that `settings` name. `history` holds the events of the runs that it resumes."""
    from executor.agent.history import History
    from executor.agent.loop import Agent
    from executor.models.connect import open_model

    listener = listener or Listener()
    with open_model(settings, progress.step) as model:
        progress.clear()
        yield Agent(door, model, settings, listener, History(history))
