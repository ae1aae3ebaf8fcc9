"""Finds a run to go on with, and what it ran under."""

from pathlib import Path

from msgspec import Struct

from executor.agent.history import History
from executor.errors import PolicyError, TranscriptError
from executor.policy import Policy, load_policy
from executor.policy.policy import own_rules
from executor.transcript.events import Event, RunStarted, TaskStarted
from executor.transcript.reader import read_events
from executor.transcript.store import find_runs, is_running


class StoppedRun(Struct):
    start: RunStarted
    model: str
    events: list[Event]
    """Its events, after those of the runs that it resumed."""

    @property
    def check(self) -> str:
        return [event.check for event in self.events if isinstance(event, TaskStarted)][-1]

    def unfinished_task(self) -> str:
        if task := History(self.events).unfinished:
            return task
        run_id = self.start.run_id
        raise TranscriptError(
            f'Run {run_id} has completed. Give it more to do: executor resume {run_id} "TASK"'
        )

    def policy(self) -> Policy:
        policy = load_policy(self.start.policy_source)
        if own_rules(policy.resolved) != own_rules(self.start.policy):
            raise PolicyError(
                f"The policy has changed since run {self.start.run_id}. "
                f"To go on under it as it is now, add: -p {self.start.policy_source}"
            )
        return policy


def find_stopped_run(state_dir: Path, reference: str) -> StoppedRun:
    events = _verified_events(state_dir, reference)
    models = [event.model for event in events if isinstance(event, TaskStarted)]
    if not models:
        raise TranscriptError(f"Run {reference} gave no model a task, so there is nothing to resume.")
    return StoppedRun([event for event in events if isinstance(event, RunStarted)][-1], models[-1], events)


def _verified_events(state_dir: Path, reference: str) -> list[Event]:
    [path] = find_runs(state_dir, reference, local_only=True)
    if is_running(path):
        raise TranscriptError(f"Run {path.stem} is still going. Stop it before you resume it.")
    events = list(read_events(path))
    resumes = next((event.resumes for event in events if isinstance(event, RunStarted)), None)
    return [*_verified_events(state_dir, resumes), *events] if resumes else events
