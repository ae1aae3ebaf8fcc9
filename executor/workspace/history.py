"""A recorded run's steps, for `diff` and `undo`."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import Struct, msgpack

from executor.errors import WorkspaceError
from executor.transcript.events import Blocked
from executor.workspace.entry import Change, Entry, net
from executor.workspace.recovery import recover
from executor.workspace.store import Step, Store, storage_errors
from executor.workspace.tracker import Setup


class History(Struct):
    store: Store
    run_id: str
    root: str
    steps: list[Step]
    recovered: list[Blocked]
    """Writes of killed runs that broke a rule, and were taken back just now."""

    def changes(self, call: int | None = None) -> list[Change]:
        """What the agent changed in one call, or in the whole run."""
        steps = [step for step in self.steps if step.by_agent and call in (None, step.call)]
        return net(change for step in steps for change in step.changes)

    def read(self, entry: Entry) -> bytes:
        return b"".join(self.store.chunks(entry))


@contextmanager
def open_history(state_dir: Path, run_id: str) -> Iterator[History]:
    """The workspace's path comes from this machine's checkpoints, never from a transcript."""
    for runs in (state_dir / "checkpoints").glob("*/runs"):
        if run_id not in os.listdir(runs):
            continue
        with storage_errors(runs.parent), closing(Store(runs.parent)) as store:
            if setup := store.setup(run_id):
                recovered = recover(store)
                root = os.fsdecode(msgpack.decode(setup, type=Setup).root)
                yield History(store, run_id, root, store.steps(run_id), recovered)
                return
    raise WorkspaceError(
        f"Run {run_id} has no checkpoints here: they were pruned, or it ran on another machine. "
        f"`executor show {run_id}` has the diffs in its transcript."
    )
