"""A recorded run's changes, for `diff`, `apply` and `undo`."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from executor.checkpoints.entry import Change, Entry, net, same, same_content
from executor.checkpoints.git_index import same_staging
from executor.checkpoints.store import VERSION, Step, Store, private_folder, storage_errors
from executor.checkpoints.tree import Tree
from executor.checkpoints.writer import Writer
from executor.errors import WorkspaceError
from executor.locks import exclusive
from executor.paths import is_within


class RunChanges(Struct):
    store: Store
    run_id: str
    root: str
    steps: list[Step]
    is_own: bool = False
    """This process is making the run, and so has it to itself."""

    def changes(self, call: int | None = None) -> list[Change]:
        """Those of one call. For the whole run: what is held, or else what reached the user's folder."""
        if call is None:
            return self.held() or net(change for step in self.steps if step.landed for change in step.changes)
        steps = [
            step for step in self.steps if step.author in ("agent", "terraform", "held") and step.call == call
        ]
        return net(change for step in steps for change in step.changes)

    def since(self, call: int) -> list[Change]:
        """What the later calls come to, be it held or not."""
        steps = (
            step for step in self.steps if step.call > call and step.author in ("agent", "terraform", "held")
        )
        return net(change for step in steps for change in step.changes)

    def held(self) -> list[Change]:
        """What `apply` has left to do. Undoing an `apply` adds to it again."""
        held: dict[str, Change] = {}
        for step in self.steps:
            for change in step.changes:
                path, earlier = change.path, held.get(change.path)
                if step.author == "held":
                    held[path] = Change(path, (earlier or change).before, change.after, change.secret)
                elif step.author == "discard":
                    held.pop(path, None)
                elif earlier:
                    done = step.author == "apply" and same_content(change.after, earlier.after)
                    held[path] = Change(
                        path, change.after, change.after if done else earlier.after, earlier.secret
                    )
        return [change for _, change in sorted(held.items()) if not same(change.before, change.after)]

    def read(self, entry: Entry) -> bytes:
        return b"".join(self.store.chunks(entry))

    def is_still(self, tree: Tree, path: str, current: Entry | None, version: Entry | None) -> bool:
        """Whether the user has left this version of a path as it is."""
        if same(current, version):
            return True
        if not (f"/{path}".endswith("/.git/index") and current and version and current.is_file):
            return False
        return same_staging(self.read(version), b"".join(tree.read(path)))

    def keep(self, tree: Tree, path: str, current: Entry | None) -> None:
        """Store a version that is about to be replaced."""
        if current and current.is_file and not self.store.has(current):
            self.store.save(tree.read(path))

    @contextmanager
    def sole_use(self) -> Iterator[Tree]:
        if not _is_in_place(self.root):
            raise WorkspaceError(f"The workspace {self.root} is no longer there. Put it back and try again.")
        with exclusive(self.store.folder / "undo.lock"), ExitStack() as held:
            try:
                if not self.is_own:
                    held.enter_context(self.store.hold_run(self.run_id))
            except BlockingIOError:
                raise WorkspaceError(f"Run {self.run_id} is still going. Stop it, then try again.") from None
            self.steps = self.store.steps(self.run_id)
            yield Tree(self.root)


def is_chosen(path: str, paths: Sequence[str]) -> bool:
    """No paths choose everything."""
    return not paths or any(is_within(path, chosen) for chosen in paths)


def _is_in_place(root: str) -> bool:
    return os.path.isdir(root) and os.path.realpath(root) == root


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """The store in today's format, with every write that was cut short finished."""
    with storage_errors(folder), exclusive(private_folder(folder) / "upgrade.lock"):
        if (store := Store(folder)).version < VERSION:
            from executor.checkpoints.migration import migrate

            with closing(store):
                migrate(store)
            store = Store(folder)
    with closing(store):
        with storage_errors(folder):
            _finish_writes(store)
        yield store


def _finish_writes(store: Store) -> None:
    for run_id in store.unfinished_runs():
        with suppress(BlockingIOError), store.hold_run(run_id):
            if (root := store.root(run_id)) and _is_in_place(root):
                for step in store.steps(run_id):
                    if not step.finished:
                        Writer(Tree(root), store, run_id).finish(step)


@contextmanager
def open_history(state_dir: Path, run_id: str) -> Iterator[RunChanges]:
    """The workspace's path comes from this machine's checkpoints, never from a transcript."""
    for runs in (state_dir / "checkpoints").glob("*/runs"):
        if run_id in os.listdir(runs):
            with open_store(runs.parent) as store, storage_errors(runs.parent):
                if root := store.root(run_id):
                    yield RunChanges(store, run_id, root, store.steps(run_id))
                    return
    raise WorkspaceError(
        f"Run {run_id} has no checkpoints here: they were pruned, or it ran on another machine. "
        f"`executor show {run_id}` has the diffs in its transcript."
    )
