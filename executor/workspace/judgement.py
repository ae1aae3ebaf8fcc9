"""Judges what differs in a copy: by the file rules, the room on the disks and the user's version."""

import errno
import os
import shutil
import stat
import time
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from msgspec import Struct, structs

from executor.checkpoints.entry import CHUNK_BYTES, Entry, content_key, is_folder, same
from executor.checkpoints.store import DISK_RESERVE_BYTES, Store
from executor.checkpoints.tree import MAX_DEPTH
from executor.checkpoints.writer import DRAFT_PREFIX
from executor.paths import is_dot_git, parent, repository_of, upwards
from executor.policy.decision import Decision
from executor.policy.files import is_state
from executor.workspace.copy import Copy
from executor.workspace.git.commits import is_history
from executor.workspace.index import CACHE_TAG
from executor.workspace.merge import Proposal, Resolution, resolve
from executor.workspace.source import WorkTree
from executor.workspace.volume import Reported

NO_ROOM = "there is no space left for it on the host's disk"


class Judgement(Struct):
    proposals: dict[str, Proposal] = {}
    resolved: dict[str, Resolution] = {}
    refusals: dict[str, Decision] = {}
    faults: dict[str, str] = {}
    """Why a path has to wait."""
    git: dict[str, dict[str, Entry | None]] = {}
    """For each mirrored `.git`, what git has written in it."""


class ChangeJudge:
    def __init__(self, source: WorkTree, store: Store) -> None:
        self._source, self._store = source, store
        self._fetched: dict[str, tuple[Reported, bytes]] = {}

    def judge(self, copy: Copy, with_git: bool) -> Judgement:
        self._source.refresh()
        judged, reports = Judgement(), self._worth_judging(copy)
        for path, report in list(reports.items()):
            if refusal := self._refusal(copy, report):
                judged.refusals[path] = refusal
            elif not with_git and repository_of(path):
                del reports[path]
        for path in self._rewritten_as_they_were(copy, judged.refusals):
            copy.put_back([path])
            del reports[path], judged.refusals[path]
        wanted = [
            report
            for path, report in reports.items()
            if stat.S_ISREG(report.mode) and path not in judged.refusals
        ]
        contents = self._fetch(copy, wanted, judged.faults)
        origins = {copy.stamp(path)[0]: path for path, report in reports.items() if report.moved}
        git: dict[str, dict[str, Entry | None]] = defaultdict(dict)
        for path, report in reports.items():
            ours = self._entry(report, copy.base(path), contents.get(path))
            proposal = Proposal(
                path, copy.base(path), ours, source=origins.get(report.stamp[0]) if ours else None
            )
            top = repository_of(path) or ""
            if path in judged.refusals or proposal.source in judged.refusals:
                proposal.obstacle = "refused" if path in judged.refusals else "dropped"
            elif top in self._source.repositories.mirrors:
                git[top][path[len(top) + 1 :]] = ours
                continue
            elif ours and ours.content is None:
                proposal.obstacle = "waiting"
            elif same(ours, proposal.base):
                copy.agree(path, proposal.base, copy.unsettled.pop(path).stamp)
                continue
            judged.proposals[path] = proposal
        self._compare_with_user(judged, reports)
        self._store.commit()
        judged.resolved, judged.git = resolve(judged.proposals.values()), dict(git)
        return judged

    def _worth_judging(self, copy: Copy) -> dict[str, Reported]:
        source = self._source
        is_private = cache(
            lambda folder: any(
                up in source.shadowed or (up in source.index.opaque and not is_dot_git(up))
                for up in upwards(folder)
            )
        )
        for path, report in list(copy.unsettled.items()):
            base, name = copy.base(path), path.rpartition("/")[2]
            stays = copy.ignores(path) or name == CACHE_TAG or name.startswith(DRAFT_PREFIX)
            # Git sets the time of a pack that it finds an object in.
            only_touched = (
                base
                and report.how == "touched"
                and report.mode in (base.mode, base.mode & ~0o222, stat.S_IFREG)
            )
            if (
                stays
                or is_private(path if report.mode & stat.S_IFDIR else parent(path))
                or path in source.shadowed
                or not (base or report.mode)
                or (only_touched and (repository_of(path) or self._refusal(copy, report)))
            ):
                del copy.unsettled[path]
        return dict(sorted(copy.unsettled.items()))

    def _refusal(self, copy: Copy, report: Reported) -> Decision | None:
        path, base, rules = report.path, copy.base(report.path), self._source.rules
        if copy.granted(path) == "write":
            return None
        # A folder that merely leads to writable paths may be made, and not changed.
        for mode in filter(None, (report.mode, base.mode if base else 0)):
            if refusal := rules.refusal(path, mode, is_new=not base):
                return refusal
        top = repository_of(path) or ""
        if stat.S_ISDIR(report.mode) and path.count("/") >= MAX_DEPTH:
            reason = (
                f"Folders may be nested {MAX_DEPTH} deep, and those in {path.partition('/')[0]} go deeper."
            )
        elif base and not copy.shows(path):
            reason = f"{path} stands in for something that the sandbox cannot be given."
        elif top in self._source.repositories.mirrors:
            if is_history(path[len(top) + 1 :]) and (path != top or stat.S_ISDIR(report.mode)):
                return None
            reason = f"Only commits, references and the index leave the sandbox's {top}."
        elif top in self._source.index.opaque:
            reason = f"The user has a {top} that the sandbox cannot be given."
        else:
            return None
        return Decision("deny", f"write {path}", reason)

    def _rewritten_as_they_were(self, copy: Copy, refused: Iterable[str]) -> list[str]:
        """Git does that to its settings, and a formatter to any file. It is no attempt to change one."""
        alike = [
            report
            for report in map(copy.unsettled.__getitem__, refused)
            if (base := copy.base(report.path)) and report.mode | 0o222 == base.mode | 0o222
            if base.is_file and report.size == base.size <= CHUNK_BYTES
        ]
        assert copy.volume
        return [
            report.path
            for report, chunk in copy.volume.fetch(alike)
            if (base := copy.base(report.path)) and content_key([chunk or b""]) == base.content
        ]

    def _fetch(self, copy: Copy, files: list[Reported], faults: dict[str, str]) -> dict[str, bytes]:
        """Store these files' content, and return the keys of those that came whole."""
        self._fetched = {
            path: found for path, found in self._fetched.items() if copy.unsettled.get(path) is found[0]
        }
        room, fitting = self._store.room(), []
        for file in files:
            if file.path in self._fetched:
                continue
            if file.size > max(room, 0):
                faults[file.path] = NO_ROOM
            else:
                room -= file.size
                fitting.append(file)
        keys: dict[str, list[bytes | None]] = {file.path: [] for file in fitting}
        assert copy.volume
        for file, chunk in copy.volume.fetch(fitting):
            try:
                keys[file.path].append(chunk and self._store.save([chunk]))
            except OSError:
                keys[file.path].append(None)
                faults[file.path] = NO_ROOM
        for file in fitting:
            if None not in keys[file.path]:
                self._fetched[file.path] = file, b"".join(filter(None, keys[file.path]))
        return {path: key for path, (_, key) in self._fetched.items()}

    def _entry(self, report: Reported, base: Entry | None, content: bytes | None) -> Entry | None:
        if not report.mode:
            return None
        mode, size = stat.S_IFMT(report.mode) | report.mode & 0o777, report.size
        if stat.S_ISLNK(mode):
            content = os.fsencode(report.target)
            mode, size = base.mode if base and base.is_link else mode, len(content)
        elif stat.S_ISDIR(mode):
            mode, content = mode | (base.mode & 0o7000 if base and base.is_folder else 0), b""
        uid, gid = (base.uid, base.gid) if base else self._source.new_owner
        return Entry(mode, uid, gid, size, min(report.mtime, time.time_ns()), 0, 0, 1, content)

    def _compare_with_user(self, judged: Judgement, reports: dict[str, Reported]) -> None:
        source, proposals = self._source, judged.proposals
        has_folder = cache(lambda folder: not folder or is_folder(source.current(folder)))
        gone = {
            path.casefold() for path, each in proposals.items() if not each.ours and not is_folder(each.base)
        }
        for path, proposal in proposals.items():
            if proposal.obstacle:
                continue
            try:
                proposal.has_folder = has_folder(parent(path))
                theirs = proposal.theirs = (
                    source.current(path, self._store.save) if proposal.has_folder else None
                )
            except OSError as error:
                proposal.obstacle, judged.faults[path] = "waiting", fault_of(error)
                continue
            if is_folder(theirs) and not is_folder(proposal.ours):
                proposal.names = source.names(path)
            elif proposal.ours and theirs:
                in_place = (
                    reports[path].how != "replaced" or is_state(path) or os.geteuid() not in (0, theirs.uid)
                )
                inode, links = (theirs.inode, theirs.links) if in_place else (0, 1)
                proposal.ours = structs.replace(
                    proposal.ours, uid=theirs.uid, gid=theirs.gid, inode=inode, links=links
                )
            elif (
                proposal.ours
                and proposal.has_folder
                and path.casefold() not in gone
                and source.is_taken(path)
            ):
                proposal.obstacle = "conflict"
        room = shutil.disk_usage(source.tree.root).free - DISK_RESERVE_BYTES
        for path, proposal in proposals.items():
            size = (
                proposal.ours.size if proposal.ours and proposal.ours.is_file and not proposal.obstacle else 0
            )
            if size > max(room, 1 << 16) and not source.holds:
                proposal.obstacle, judged.faults[path] = "waiting", NO_ROOM
            else:
                room -= size


def fault_of(error: OSError) -> str:
    return NO_ROOM if error.errno in (errno.ENOSPC, errno.EDQUOT) else f"the host reports: {error.strerror}"
