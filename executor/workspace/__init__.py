"""The run's own copy of the workspace. Containers write only the copy, and never the user's folder."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from msgspec import structs

from executor.checkpoints.apply import apply
from executor.checkpoints.entry import Change, same_content
from executor.checkpoints.history import RunChanges, open_store
from executor.checkpoints.prune import make_room
from executor.checkpoints.store import Author, storage_errors, store_folder
from executor.checkpoints.tree import Tree
from executor.checkpoints.undo import Effects, rewind
from executor.paths import repository_of, upwards
from executor.policy.decision import Decision
from executor.policy.files import FileRules, is_state
from executor.secrets import Masker
from executor.workspace.copy import Copy
from executor.workspace.delivery import Delivered, Delivery
from executor.workspace.judgement import ChangeJudge, Judgement
from executor.workspace.rules import Rules
from executor.workspace.slots import Slot, claim_slot
from executor.workspace.source import WorkTree

# Every value that is masked adds a search to every output.
_SETTINGS_FILES, _SETTINGS_BYTES = 50, 16_384


class Workspace:
    def __init__(
        self,
        root: Path,
        state_dir: Path,
        run_id: str,
        files: FileRules,
        masker: Masker,
        read_only: Iterable[Path] = (),
        shadowed: Collection[str] = (),
        hold: bool = False,
    ) -> None:
        """`read_only` are paths on the host, whatever the rules say. `shadowed` folders are not copied."""
        self.root, self._state_dir, self._masker, self._run_id = str(root), state_dir, masker, run_id
        self._on_trial = False
        self._settings_read: set[str] = set()
        owner = root.stat()
        self._purpose = self.root, owner.st_uid, owner.st_gid, files.sections, sorted(shadowed)
        with ExitStack() as cleanup:
            self.store = store = cleanup.enter_context(open_store(store_folder(state_dir, self.root)))
            with storage_errors(store.folder):
                cleanup.enter_context(store.hold_run(run_id))
                store.add_run(run_id, self.root)
                slot = cleanup.enter_context(closing(claim_slot(state_dir, *self._purpose)))
            manifest, rules = slot.load(), Rules(self.root, files, _paths_within(self.root, read_only))
            self.source = WorkTree(
                Tree(self.root), rules, store, manifest[0], set(shadowed), slot.folder / "git"
            )
            cleanup.callback(self.source.close)
            self.source.holds = self.always_holds = hold
            self.source.listeners.append(self._learn_hidden_values)
            self.copy = Copy(slot, manifest, self.source)
            cleanup.callback(self.copy.save)
            self._judge, self._delivery = (
                ChangeJudge(self.source, store),
                Delivery(self.source, store, run_id),
            )
            self._cleanup = cleanup.pop_all()

    @property
    def warnings(self) -> list[str]:
        return list(self.source.repositories.warnings.values())

    def another_copy(self, name: str) -> Copy:
        """One that the shell cannot reach."""
        slot = self._cleanup.enter_context(closing(claim_slot(self._state_dir, name, *self._purpose)))
        copy = Copy(slot, slot.load(), self.source)
        self._cleanup.callback(copy.save)
        return self._behind(copy)

    @contextmanager
    def scratch_copy(self, slot: Slot) -> Iterator[Copy]:
        """All that is not hidden, writable. Its changes go nowhere."""
        copy = self._behind(Copy(slot, slot.load(), self.source))
        copy.granted = lambda path: None if path and self.source.rules.access(path) == "hidden" else "write"
        try:
            yield copy
        finally:
            copy.forget()

    def _behind(self, copy: Copy) -> Copy:
        """A copy that has not heard of the workspace's files so far."""
        copy.look_again([*copy.paths(), *self.source.repositories.paths(), *self.source.paths()])
        copy.put_back(
            path
            for folder in self.source.rules.extra
            for path, _ in [(folder, None), *self.source.index.below(folder)]
        )
        return copy

    def take_over(self, run_id: str) -> None:
        """Go on from the changes that another run holds. They become this one's."""
        with storage_errors(self.store.folder):
            if held := RunChanges(self.store, run_id, self.root, self.store.steps(run_id)).held():
                self.store.add_step(self._run_id, 0, "held", held)
                self.store.add_step(run_id, 0, "discard", held)
                self._follow_held(held)

    def written_by_agents(self) -> list[Change]:
        """The files that are now as some run's agent left them, each with the version before the agent's."""
        written: dict[str, Change] = {}
        with storage_errors(self.store.folder):
            for run in self.store.runs():
                for step in self.store.steps(run):
                    for change in step.changes if step.author in ("agent", "held", "apply") else ():
                        earlier = written.get(change.path)
                        follows = earlier and same_content(earlier.after, change.before)
                        written[change.path] = (
                            structs.replace(change, before=earlier.before) if earlier and follows else change
                        )
            return [
                change
                for path, change in written.items()
                if change.after and not change.after.is_folder and not repository_of(path)
                if not same_content(change.before, change.after)
                and same_content(self.source.current(path), change.after)
            ]

    def readable_files(self) -> list[str]:
        source = self.source
        source.refresh()
        return sorted(
            path for path in source.paths() - source.hidden if (entry := source.get(path)) and entry.is_file
        )

    def history(self) -> RunChanges:
        return RunChanges(self.store, self._run_id, self.root, self.store.steps(self._run_id), is_own=True)

    def rewind(self, to: int, call: int, paths: Sequence[str] = ()) -> Effects:
        """Take back what this run did after call `to`, as one more of its steps."""
        with storage_errors(self.store.folder):
            effects = rewind(history := self.history(), to, call, paths)
            self._follow_held(history.held())
        return effects

    def apply_held(self) -> Effects:
        with storage_errors(self.store.folder):
            effects = apply(self.history()) if self.history().held() else Effects()
            self._follow_held(self.history().held())
        return effects

    def _follow_held(self, held: list[Change]) -> None:
        self.source.hold_only(held)
        self.source.holds = self.always_holds or self._on_trial or bool(held)

    @contextmanager
    def on_trial(self) -> Iterator[None]:
        """Hold all changes. Afterwards that goes on only while some are held, since later ones build
        on them."""
        self._on_trial = self.source.holds = True
        try:
            yield
        finally:
            self._on_trial = False
            self._follow_held(self.history().held())

    def read(self, path: str, most: int) -> bytes:
        """As the agent would find it. Empty for what is hidden, is no file, or is larger."""
        entry = self.source.get(path)
        if not entry or not entry.is_file or entry.size > most or self.source.access(path, entry) == "hidden":
            return b""
        try:
            return b"".join(self.source.read(path, entry))
        except OSError:
            return b""

    def scan(self) -> None:
        """The slow part of a start, which needs no container."""
        self.source.refresh()
        self.source.refresh_git(busy=())

    def bring_in(self, copy: Copy) -> None:
        self.source.refresh()
        if copy is self.copy:
            self.source.refresh_git(busy={top for path in copy.unsettled if (top := repository_of(path))})
        copy.bring_in()

    def links_on_the_way(self, decision: Decision) -> dict[str, str]:
        """The links that its refused writes go through, each with the path that it leads to."""
        refused = (
            part.subject for part in decision.parts or [decision] if part.verdict == "deny" and not part.rule
        )
        steps = {
            step
            for subject in refused
            if subject.startswith("write ")
            for step in upwards(subject[6:].lstrip("/"))
        }
        if steps:
            self.source.refresh()
        index = self.source.index
        ends = {
            step: self.source.rules.resolve(index, step)[1]
            for step in steps
            if (entry := index.get(step)) and entry.is_link
        }
        return {link: end for link, end in ends.items() if end is not None}

    def judge(self, copy: Copy, with_git: bool) -> Judgement:
        with storage_errors(self.store.folder):
            return self._judge.judge(copy, with_git)

    def apply(self, copy: Copy, judged: Judgement, call: int, final: bool) -> Delivered:
        author: Author = "agent" if copy is self.copy else "terraform"
        with storage_errors(self.store.folder):
            return self._delivery.deliver(copy, judged, call, author, final)

    def close(self) -> None:
        with self._cleanup, storage_errors(self.store.folder):
            make_room(self.store)

    def _learn_hidden_values(self, changed: Collection[str], restricted: Collection[str]) -> None:
        """A hidden file's credentials may turn up by another way, such as a log."""
        for path in sorted(self.source.hidden.intersection([*changed, *restricted]), key=len):
            if not is_state(path) and len(self._settings_read | {path}) <= _SETTINGS_FILES:
                self._settings_read.add(path)
                self._masker.add_settings(
                    self.source.tree.start_of(path)[:_SETTINGS_BYTES].decode(errors="replace")
                )


def _paths_within(root: str, host_paths: Iterable[Path]) -> set[str]:
    """Where files named on the host lie in the workspace: as named, and with their links resolved."""
    paths = set()
    for path in map(Path, map(os.path.abspath, host_paths)):
        paths.add(os.path.realpath(path))
        # The workspace may itself have been named through a link.
        paths.update(f"{root}/{path.relative_to(up)}" for up in path.parents if os.path.realpath(up) == root)
    return {path[len(root) + 1 :] for path in paths if path.startswith(root + "/")}
