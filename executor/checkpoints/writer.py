"""Writes changes to the user's folder without ever replacing a version that it was not told of.

The changes are journalled first, with the content on both sides, so the next command can finish them.
"""

import ctypes
import errno
import fcntl
import os
import signal
import stat
import sys
import zlib
from contextlib import suppress

from msgspec import Struct, structs

from executor.checkpoints.entry import Change, Entry, entry_of, is_folder, same, same_content
from executor.checkpoints.quarantine import keep_aside
from executor.checkpoints.store import Author, Step, Store
from executor.checkpoints.tree import Place, Tree, read_chunks, read_entry, set_mode, status
from executor.paths import parent, repository_of, upwards
from executor.policy.files import is_state

DRAFT_PREFIX = ".executor-draft"
_libc = ctypes.CDLL(None, use_errno=True)
_RENAME, _NO_REPLACE, _EXCHANGE = ("renameatx_np", 4, 2) if sys.platform == "darwin" else ("renameat2", 1, 2)
_OVERWRITE_NS = 10**9  # A file that was written later than this after its draft was written by the user.
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP)


class Written(Struct):
    done: list[Change] = []
    """With each path as it is on the disk now."""
    failed: dict[str, OSError] = {}


def _changed_meanwhile() -> OSError:
    return OSError(errno.ESTALE, "It was changed meanwhile, or a program has it open for writing")


def _order(change: Change) -> tuple[bool, str]:
    """A folder goes ahead of what is in it, and git's objects ahead of the references to them."""
    refers = repository_of(change.path) and "/objects/" not in change.path and not is_folder(change.after)
    return bool(refers), change.path


def with_folders(tree: Tree, changes: list[Change], owner: tuple[int, int]) -> list[Change]:
    """The changes, and the making of each folder that they need."""
    needed = {folder for change in changes if change.after for folder in upwards(parent(change.path))}
    folder, missing = (
        Entry(stat.S_IFDIR | 0o755, *owner, 0, 0, 0, 0, 1, b""),
        needed - {c.path for c in changes},
    )
    return changes + [Change(path, None, folder) for path in missing if not tree.status(path)]


class Writer:
    def __init__(self, tree: Tree, store: Store, run_id: str) -> None:
        self._tree, self._store, self._run_id = tree, store, run_id

    def write(self, changes: list[Change], call: int, author: Author) -> Written:
        step = self._store.add_step(self._run_id, call, author, changes, finished=False)
        try:
            return self._carry_out(step, changes, [])
        except (KeyboardInterrupt, SystemExit):
            self.finish(step)
            raise

    def finish(self, step: Step) -> None:
        """Go on with a step that was cut short. What the user has changed since is left."""
        done, left = [], []
        for change in step.changes:
            with suppress(OSError):
                under_way = is_folder(change.before) != is_folder(change.after)
                with suppress(OSError), self._tree.locate(change.path, to_change=True) as place:
                    under_way |= self._tidy(place, change)
                current = self._tree.entry(change.path)
                if same_content(current, change.after) and not (
                    same(current, change.before) or is_folder(current)
                ):
                    done.append(structs.replace(change, after=current))
                elif same(current, change.before) or (
                    is_folder(change.after) if is_folder(current) else under_way and not current
                ):
                    left.append(structs.replace(change, before=current))
        self._carry_out(step, left, done)

    def _carry_out(self, step: Step, changes: list[Change], done: list[Change]) -> Written:
        written, keep_time = Written(done), step.author in ("agent", "terraform")
        planned = {change.path: change for change in step.changes}
        unmade: set[str] = set()
        deletions = sorted((c for c in changes if not c.after), key=lambda c: c.path, reverse=True)
        for change in [*deletions, *sorted((c for c in changes if c.after), key=_order)]:
            try:
                # Its folder's name may have led to another one, on a file system that ignores case.
                if unmade and change.after and not unmade.isdisjoint(upwards(change.path)):
                    raise OSError(errno.ENOENT, "Its folder could not be made")
                with self._tree.locate(change.path, to_change=True) as place:
                    written.done.append(
                        structs.replace(planned[change.path], after=self._change(place, change, keep_time))
                    )
            except OSError as error:
                written.failed[change.path] = error
                unmade.update([change.path] if change.after else ())
        self._tree.forget_names()
        written.done.sort(key=lambda change: change.path)
        self._store.finish_step(step.id, written.done)
        return written

    def _drafts(self, place: Place) -> tuple[Place, Place]:
        """Where a new version is made, and where an old one waits to be compared."""
        name = f"{DRAFT_PREFIX}-{zlib.crc32(os.fsencode(self._run_id + place[1])):08x}"
        return (place[0], f"{name}-new"), (place[0], f"{name}-old")

    def _change(self, place: Place, change: Change, keep_time: bool) -> Entry | None:
        before, after, (new, old) = change.before, change.after, self._drafts(place)
        if same(before, after):
            return before
        if after and after.is_folder:
            if not is_folder(before):
                self._take_away(place, old, change)
                os.mkdir(place[1], 0o700, dir_fd=place[0])
            _set_owner_and_mode(place, after)
            return entry_of(status(place), b"")
        if not after:
            self._take_away(place, old, change)
            return None
        try:
            made = self._create(new, after, keep_time)
            if _keeps_inode(change):
                if not same(read_entry(place), before):
                    raise _changed_meanwhile()
                return self._overwrite(place, after)
            if before and before.is_file and after.is_file:
                _copy_attributes(place, new)
            if before and not before.is_folder and _rename(new, place, _EXCHANGE):
                self._check_exchange(new, place, change)
            else:
                self._take_away(place, old, change)
                _rename_to_free(new, place)
            return made
        finally:
            if not isinstance(sys.exception(), KeyboardInterrupt | SystemExit):  # `finish` needs it then.
                with suppress(FileNotFoundError):
                    os.unlink(new[1], dir_fd=new[0])

    def _check_exchange(self, new: Place, place: Place, change: Change) -> None:
        if _is_untouched(new, change.before):
            return
        _rename(new, place, _EXCHANGE)
        if not same_content(read_entry(new), change.after):
            self._set_aside(new, change.path)
        raise _changed_meanwhile()

    def _take_away(self, place: Place, old: Place, change: Change) -> None:
        if is_folder(change.before):
            os.rmdir(place[1], dir_fd=place[0])
        elif change.before:
            os.rename(place[1], old[1], src_dir_fd=place[0], dst_dir_fd=place[0])
            if not _is_untouched(old, change.before):
                self._give_back(old, place, change.path)
                raise _changed_meanwhile()
            os.unlink(old[1], dir_fd=old[0])

    def _give_back(self, old: Place, place: Place, path: str) -> None:
        try:
            _rename_to_free(old, place)
        except FileExistsError:
            self._set_aside(old, path)
            os.unlink(old[1], dir_fd=old[0])

    def _set_aside(self, place: Place, path: str) -> None:
        if entry := read_entry(place):
            keep_aside(self._store, self._run_id, "yours", path, entry, read_chunks(place))

    def _tidy(self, place: Place, change: Change) -> bool:
        """Deal with the drafts of a change, and say whether it was under way."""
        new, old = self._drafts(place)
        if read_entry(old):
            self._give_back(old, place, change.path)
        if not (draft := read_entry(new)) or not change.after:
            return False
        current = read_entry(place)
        torn = current and not same(current, change.before) and not same_content(current, change.after)
        if (
            current
            and torn
            and _keeps_inode(change)
            and same_content(draft, change.after)
            and current.mtime < abs(draft.ctime) + _OVERWRITE_NS
        ):
            self._set_aside(place, change.path)
            self._overwrite(place, change.after)
        elif change.before and same_content(current, change.after):
            with suppress(OSError):
                self._check_exchange(new, place, change)
        elif change.before and current and not any(same(each, change.before) for each in (current, draft)):
            self._set_aside(new, change.path)
        os.unlink(new[1], dir_fd=new[0])
        return True

    def _create(self, place: Place, entry: Entry, keep_time: bool) -> Entry:
        if entry.is_link:
            os.symlink(entry.content or b"", place[1], dir_fd=place[0])
        elif entry.is_file:
            self._fill(os.open(place[1], os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=place[0]), entry)
            if keep_time:
                os.utime(place[1], ns=(entry.mtime, entry.mtime), dir_fd=place[0], follow_symlinks=False)
        else:
            os.mknod(place[1], entry.mode, dir_fd=place[0])
        _set_owner_and_mode(place, entry)
        return entry_of(status(place), entry.content)

    def _overwrite(self, place: Place, entry: Entry) -> Entry:
        self._fill(os.open(place[1], os.O_WRONLY | os.O_NOFOLLOW, dir_fd=place[0]), entry)
        _set_owner_and_mode(place, entry)
        return entry_of(status(place), entry.content)

    def _fill(self, descriptor: int, entry: Entry) -> None:
        with open(descriptor, "wb") as file:
            was_empty = not os.fstat(descriptor).st_size
            for chunk in self._store.chunks(entry):
                if was_empty and not chunk.strip(b"\0"):
                    file.seek(len(chunk), os.SEEK_CUR)
                else:
                    file.write(chunk)
            file.truncate()


def _keeps_inode(change: Change) -> bool:
    """A rename would cost such a file its other names, its owner or Terraform's lock on it."""
    before, after = change.before, change.after
    if not (before and after and before.is_file and after.is_file and before.inode == after.inode):
        return False
    return before.links > 1 or os.geteuid() not in (0, before.uid) or is_state(change.path)


def _is_untouched(place: Place, expected: Entry | None) -> bool:
    if sys.platform == "linux" and expected and expected.is_file:
        # The kernel grants no lease on a file that is open for writing, and whose next write would be lost.
        with (
            suppress(OSError),
            open(os.open(place[1], os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=place[0])) as file,
        ):
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return False
    with suppress(OSError):
        return same(read_entry(place), expected)
    return False


def _rename(source: Place, target: Place, flag: int) -> bool:
    """False where the file system cannot do it."""
    rename = getattr(_libc, _RENAME, None)
    if rename and rename(source[0], os.fsencode(source[1]), target[0], os.fsencode(target[1]), flag) == 0:
        return True
    if rename and (number := ctypes.get_errno()) not in _UNSUPPORTED:
        raise OSError(number, os.strerror(number))
    return False


def _rename_to_free(source: Place, target: Place) -> None:
    if not _rename(source, target, _NO_REPLACE):
        if os.access(target[1], os.F_OK, dir_fd=target[0], follow_symlinks=False):
            raise OSError(errno.EEXIST, os.strerror(errno.EEXIST))
        os.rename(source[1], target[1], src_dir_fd=source[0], dst_dir_fd=target[0])


def _copy_attributes(source: Place, target: Place) -> None:
    """Extended attributes, among them access control lists."""
    if sys.platform == "linux":
        old, new = (f"/proc/self/fd/{folder}/{name}" for folder, name in (source, target))
        with suppress(OSError):
            for name in set(os.listxattr(old, follow_symlinks=False)) - {"security.capability"}:
                os.setxattr(new, name, os.getxattr(old, name, follow_symlinks=False), follow_symlinks=False)


def _set_owner_and_mode(place: Place, entry: Entry) -> None:
    with suppress(OSError):  # Only root can give a file away, and some file systems have no owners.
        os.chown(place[1], entry.uid, entry.gid, dir_fd=place[0], follow_symlinks=False)
    if not entry.is_link:
        with suppress(PermissionError):
            set_mode(place, entry.mode)
