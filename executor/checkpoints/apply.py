"""Brings a run's held changes to the user's folder, or drops them."""

from collections.abc import Callable, Sequence

from msgspec import structs

from executor.checkpoints.entry import Change, chunks_of, is_folder, same_content
from executor.checkpoints.history import RunChanges, is_chosen
from executor.checkpoints.undo import Effects
from executor.checkpoints.writer import Writer
from executor.errors import WorkspaceError
from executor.paths import is_within, parent, repository_of, upwards

_EDITED = "you have changed it since; `executor diff` shows the run's version"
_REPOSITORY = "git has been used here since, or not all files were applied; commit them yourself"

Pick = Callable[[Change], bool | bytes]
"""Answers whether to apply a change, or with the content that a part of it gives."""


def apply(run: RunChanges, paths: Sequence[str] = (), pick: Pick | None = None) -> Effects:
    with run.sole_use() as tree:
        held, effects, plan = _held(run), Effects(), {}
        for change in held:
            if not is_chosen(repository_of(change.path) or change.path, paths):
                continue
            current = tree.entry(change.path)
            if same_content(current, change.after) and not same_content(change.before, change.after):
                plan[change.path] = Change(change.path, current, current)
            elif not run.is_still(tree, change.path, current, change.before):
                effects.left[change.path] = _EDITED
            elif repository_of(change.path) or (picked := pick(change) if pick else True) is True:
                run.keep(tree, change.path, current)
                plan[change.path] = structs.replace(change, before=current)
            elif isinstance(picked, bytes) and change.after:
                key = run.store.save(chunks_of(picked))
                run.store.commit()
                plan[change.path] = Change(
                    change.path, current, structs.replace(change.after, content=key, size=len(picked))
                )
        _keep_whole(held, plan, effects)
        if plan:
            last_call = max(step.call for step in run.steps)
            effects.add(Writer(tree, run.store, run.run_id).write(list(plan.values()), last_call, "apply"))
        return effects


def _keep_whole(held: list[Change], plan: dict[str, Change], effects: Effects) -> None:
    """Add the new folders that the plan needs. A commit goes only with all else that the run did."""
    needed = {folder for path, change in plan.items() if change.after for folder in upwards(parent(path))}
    for change in held:
        if change.path in needed and change.path not in effects.left and is_folder(change.after):
            plan.setdefault(change.path, change)
    if any(
        change.path not in plan or not same_content(plan[change.path].after, change.after) for change in held
    ):
        for repository in {each for path in (*plan, *effects.left) if (each := repository_of(path))}:
            for found in (plan, effects.left):
                for path in [path for path in found if is_within(path, repository)]:
                    del found[path]
            effects.left[repository] = _REPOSITORY


def discard(run: RunChanges) -> list[Change]:
    with run.sole_use():
        return run.store.add_step(run.run_id, 0, "discard", _held(run)).changes


def _held(run: RunChanges) -> list[Change]:
    if held := run.held():
        return held
    raise WorkspaceError(f"Run {run.run_id} holds no changes. Only a run with --hold keeps them back.")
