"""Acts on a judgement: writes or holds what may arrive, and has the rest put back in the copy."""

import errno
import stat
import time

from msgspec import Struct, structs

from executor.checkpoints.entry import Change, Entry, chunks_of, same
from executor.checkpoints.quarantine import keep_aside
from executor.checkpoints.store import Author, Store
from executor.checkpoints.writer import Writer, with_folders
from executor.errors import GitError
from executor.paths import child, parent
from executor.policy.decision import Decision
from executor.policy.files import is_state
from executor.workspace.copy import Copy
from executor.workspace.git.commits import for_the_user
from executor.workspace.judgement import NO_ROOM, Judgement, fault_of
from executor.workspace.merge import ARRIVES, Proposal
from executor.workspace.source import WorkTree

_RACED = (errno.ESTALE, errno.EEXIST, errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENOTEMPTY)


class Delivered(Struct):
    changes: list[Change] = []
    stopped: dict[str, Decision] = {}
    """By path, what did not arrive."""


class Delivery:
    def __init__(self, source: WorkTree, store: Store, run_id: str) -> None:
        self._source, self._store, self._run_id = source, store, run_id
        self._writer = Writer(source.tree, store, run_id)
        self._waiting: dict[str, str] = {}

    def deliver(self, copy: Copy, judged: Judgement, call: int, author: Author, final: bool) -> Delivered:
        """Until it is `final`, nothing is put back: a command may need a file that it removes later."""
        delivered, resolved = Delivered(), judged.resolved
        changes = [
            Change(path, each.theirs, each.ours, is_state(path))
            for path, each in judged.proposals.items()
            if resolved[path] == "apply"
        ]
        for top, files in judged.git.items():
            changes += self._commits(copy, top, files, judged, delivered)
        held = [change for change in changes if self._source.holds and not change.secret]
        if held:
            self._store.add_step(self._run_id, call, "held", held)
            self._source.hold(held)
        delivered.changes = held + self._write(
            [c for c in changes if c.secret or not held], judged, delivered, call, author
        )
        arrived = {change.path: change.after for change in delivered.changes}
        copy.look_again(judged.proposals)  # The user may remove a file before any scan has seen it.
        for path, proposal in judged.proposals.items():
            if resolved[path] in ARRIVES:
                copy.agree(path, arrived.get(path, proposal.theirs), copy.unsettled.pop(path).stamp)
            elif final:
                self._stop(copy, judged, proposal, call, delivered)
        self._waiting = {path: why for path, why in self._waiting.items() if path in copy.unsettled}
        return delivered

    def _write(
        self, changes: list[Change], judged: Judgement, delivered: Delivered, call: int, author: Author
    ) -> list[Change]:
        if not changes:
            return []
        if self._source.holds:  # Terraform's state is never held, though its folder may be.
            changes = with_folders(self._source.tree, changes, self._source.new_owner)
        written = self._writer.write(changes, call, author)
        for path, error in written.failed.items():
            if path not in judged.proposals:
                delivered.stopped[path] = Decision("deny", path, f"It was not written: {fault_of(error)}.")
            elif error.errno in _RACED and judged.resolved.get(parent(path)) != "waiting":
                judged.resolved[path] = "kept" if error.errno == errno.ENOTEMPTY else "conflict"
            else:
                judged.resolved[path], judged.faults[path] = "waiting", fault_of(error)
        # Terraform's lock takes an empty file where there was none.
        return [
            structs.replace(c, before=None) if c.secret and c.after and c.before and not c.before.size else c
            for c in written.done
        ]

    def _stop(
        self, copy: Copy, judged: Judgement, proposal: Proposal, call: int, delivered: Delivered
    ) -> None:
        path, resolution, reason = proposal.path, judged.resolved[proposal.path], ""
        if resolution == "waiting":
            if (fault := judged.faults.get(path)) and self._waiting.get(path) != fault:
                self._waiting[path], reason = (
                    fault,
                    f"It is only in the sandbox, as {fault}. Remove it, or tell the user.",
                )
        else:
            copy.put_back([path])
        if resolution == "refused" and parent(path) not in judged.refusals:
            refusal = judged.refusals[path]
            delivered.stopped[path] = structs.replace(
                refusal, reason=f"{refusal.reason} The change was put back."
            )
        elif resolution == "kept" and proposal.names and judged.resolved.get(parent(path)) != "kept":
            if any(child(path, name) not in judged.proposals for name in proposal.names):
                reason = "The folder stays, since the user has files in it."
        elif resolution == "conflict":
            reason = "The user changed it meanwhile, and their version stays. Read it again."
            if proposal.ours and not proposal.ours.is_folder:
                place = keep_aside(
                    self._store,
                    self._run_id,
                    str(call),
                    path,
                    proposal.ours,
                    self._store.chunks(proposal.ours),
                )
                reason += f" Yours is in {place} on the host."
        if reason:
            delivered.stopped[path] = Decision("deny", path, reason)

    def _commits(
        self, copy: Copy, top: str, files: dict[str, Entry | None], judged: Judgement, delivered: Delivered
    ) -> list[Change]:
        """The copy's files are put back either way: its mirror then follows the user's repository."""
        source, changes = self._source, []
        copy.put_back(child(top, name) if name else top for name in files)
        if top in judged.refusals:
            return []
        try:
            if any(entry and entry.content is None for entry in files.values()):
                raise GitError(NO_ROOM)
            for name, content in for_the_user(source.repositories.mirrors[top], files, self._store).items():
                if refusal := source.rules.refusal(path := child(top, name), stat.S_IFREG):
                    raise GitError(refusal.reason.rstrip("."))
                before = source.tree.entry(path, self._store.save)
                if not same(before, after := self._git_file(content, before)):
                    changes.append(Change(path, before, after))
        except (GitError, OSError) as error:
            delivered.stopped[top] = Decision("deny", top, f"What git did here was put back, since {error}.")
            return []
        return with_folders(source.tree, changes, source.new_owner)

    def _git_file(self, content: bytes | Entry | None, before: Entry | None) -> Entry | None:
        if not isinstance(content, bytes):
            return content
        key = self._store.save(chunks_of(content))
        mode, *owner = (
            (before.mode, before.uid, before.gid)
            if before
            else (stat.S_IFREG | 0o644, *self._source.new_owner)
        )
        return Entry(mode, owner[0], owner[1], len(content), time.time_ns(), 0, 0, 1, key)
