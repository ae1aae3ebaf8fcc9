"""One copy of the workspace on a volume, and the version of each path that it and the host last agreed on."""

import errno
import stat
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from hashlib import sha256

from msgspec import structs

from executor import progress
from executor.checkpoints.entry import Entry, content_key, same
from executor.checkpoints.tree import GONE
from executor.errors import WorkspaceError
from executor.paths import child, parent, upwards
from executor.policy.files import Access
from executor.sandbox.channel import RunnerError
from executor.sandbox.container import Container
from executor.workspace.index import Folders
from executor.workspace.slots import Slot
from executor.workspace.source import WorkTree
from executor.workspace.volume import Reported, Stamp, Stamps, Volume

_NO_STAMP = (0, 0)
_MANY = 2000


class Copy:
    def __init__(self, slot: Slot, manifest: tuple[Folders, Stamps], source: WorkTree) -> None:
        self.slot, self._source = slot, source
        self._entries, self._stamps = manifest
        self.volume: Volume | None = None
        self.unsettled: dict[str, Reported] = {}
        """What differs in the copy, and has been neither taken nor put back."""
        self.granted: Callable[[str], Access | None] = lambda path: None
        """Access that holds in place of the file rules."""
        self.ignores: Callable[[str], bool] = lambda path: False
        """Paths whose changes stay in the copy."""
        self._stale: set[str] = set()
        self._forced: set[str] = set()
        self._hidden: set[str] = set()
        self._watching = self._unsaved = False
        source.listeners.append(self._hear)

    def base(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        return self._entries.get(folder, {}).get(name)

    def stamp(self, path: str) -> Stamp:
        folder, _, name = path.rpartition("/")
        return self._stamps.get(folder, {}).get(name, _NO_STAMP)

    def paths(self) -> Iterator[str]:
        return (child(folder, name) for folder, entries in self._entries.items() for name in entries)

    def attach(self, container: Container, shadowed: Collection[str] = ()) -> None:
        """Take over from an earlier container. Nothing it left is a change, so a lost file is no deletion."""
        volume, files = Volume(container), self._source.rules.files
        writable = files.writable_below("") or self.granted("") == "write"
        lacking = volume.verify(
            self._stamps, 0o755 if writable else 0o555, {*self._source.shadowed, *shadowed}
        )
        for path in lacking:
            self.agree(path, None)
        self._stale.update(lacking)
        self.volume, self.unsettled, self._watching = volume, {}, False

    def forget(self) -> None:
        self._source.listeners.remove(self._hear)

    def _hear(self, changed: Collection[str], restricted: Collection[str]) -> None:
        self._stale.update(changed)
        self._forced.update(restricted)

    def look_again(self, paths: Iterable[str]) -> None:
        self._stale.update(paths)

    def put_back(self, paths: Iterable[str]) -> None:
        """Have the next `bring_in` send these, whatever the copy is thought to hold."""
        for path in paths:
            self._forced.add(path)
            self.unsettled.pop(path, None)

    def agree(self, path: str, entry: Entry | None, stamp: Stamp = _NO_STAMP, is_open: bool = True) -> None:
        folder, _, name = path.rpartition("/")
        self._unsaved = True
        if entry and entry.is_folder and is_open:
            self._entries.setdefault(path, {})
            self._stamps.setdefault(path, {})
        elif path in self._entries:
            for inner in list(self._entries[path]):
                self.agree(child(path, inner), None)
            del self._entries[path], self._stamps[path]
        if folder in self._entries and entry:
            self._entries[folder][name], self._stamps[folder][name] = entry, stamp
        elif self._entries.get(folder, {}).pop(name, None):
            del self._stamps[folder][name]
        (self._hidden.discard if is_open else self._hidden.add)(path)

    def bring_in(self, only: Callable[[str], bool] | None = None) -> None:
        """Send what the user has changed and what is to be put back."""
        paths = set(filter(only, self._stale | self._forced))
        if paths or not self._watching:
            assert self.volume
            try:
                self._bring_in(self.volume, paths - self.unsettled.keys())
            except BaseException as error:
                # The next container finds out how far it got.
                self.volume.container.channel.close("its copy of the workspace was left incomplete")
                if not isinstance(error, RunnerError):
                    raise
                raise WorkspaceError(
                    f"Cannot copy the workspace into the sandbox: {error.strerror}. Your files are as they "
                    "were. If Docker's disk is full, free some space, run `executor prune`, or have the "
                    "policy hide large folders."
                ) from error

    def _bring_in(self, volume: Volume, paths: set[str]) -> None:
        # What is visible inside a hidden folder decides how that folder is shown.
        for folder in {up for path in paths if self._hidden for up in upwards(path) if up in self._hidden}:
            self._forced.add(folder)
            paths.update([folder], (path for path, _ in self._source.index.below(folder)))
        for path in _with_progress(sorted(paths)):
            self._send(volume, path)
        self._stale -= paths
        self._forced -= paths
        for path, stamp in volume.flush().items():
            folder, _, name = path.rpartition("/")
            if not stamp:  # A job has just removed its folder, so the agent never had this version.
                self.agree(path, None)
                self._stale.add(path)
            elif name in self._stamps.get(folder, ()):
                self._stamps[folder][name] = stamp
        self._source.rules.by_name.cache_clear()
        if not self._watching:
            volume.watch()
            self._watching = True
        if len(paths) > _MANY:
            self.save()

    def _send(self, volume: Volume, path: str) -> None:
        source, base, forced = self._source, self.base(path), path in self._forced
        if parent(path) not in self._entries:
            return
        entry = source.get(path, base)
        if not forced and self._has(path, base, entry):
            return
        try:
            if entry:
                self._put(volume, path, entry, self.granted(path) or source.access(path, entry))
                return
        except OSError as error:
            if entry and error.errno == errno.EACCES:
                self._put(volume, path, entry, "hidden")
                return
            if isinstance(error, RunnerError) or error.errno not in GONE:
                raise
        if path not in source.shadowed:
            volume.put(path, 0)
        self.agree(path, None)

    def _has(self, path: str, base: Entry | None, entry: Entry | None) -> bool:
        if not base or not entry:
            return base is entry
        if entry.content is not None:
            return same(base, entry)
        if base.content is None or (base.mode, base.size, base.mtime) != (
            entry.mode,
            entry.size,
            entry.mtime,
        ):
            return False
        if not (entry.ctime > 0 and (base.ctime, base.inode) == (entry.ctime, entry.inode)):
            try:
                if content_key(self._source.read(path, entry)) != base.content:
                    return False
            except OSError:
                return False
            self.agree(path, structs.replace(entry, content=base.content), self.stamp(path))
        return True

    def _put(self, volume: Volume, path: str, entry: Entry, access: Access) -> None:
        """The mode gives a forbidden write its early error. The host's judgement is the guarantee."""
        mode = entry.mode & ~(stat.S_ISUID | stat.S_ISGID)
        if access == "read_only" and not (entry.is_folder and self._source.rules.may_fill(path)):
            mode &= ~0o222
        if access == "hidden":
            volume.put(path, 0)
            volume.put(path, stat.S_IFDIR if entry.is_folder else stat.S_IFREG, entry.mtime)
        elif entry.is_file:
            digests: list[bytes] = []
            volume.put(path, mode, entry.mtime, _noting(self._source.read(path, entry), digests))
            entry = structs.replace(entry, content=b"".join(digests))
        else:
            volume.put(path, mode, 0, [entry.content or b""])
        self.agree(path, entry, is_open=access != "hidden")

    def shows(self, path: str) -> bool:
        """False for an empty stand-in."""
        return path not in self._hidden

    @property
    def is_attached(self) -> bool:
        return bool(self._watching and self.volume and not self.volume.container.channel.lost)

    def has_news(self) -> bool:
        return bool(self.volume and self.volume.container.changed)

    def collect(self, in_full: bool = False, if_quiet: bool = False) -> bool:
        """Add the runner's report to `unsettled`. False if there was none."""
        found = False
        if self.volume and self.is_attached:
            for report in self.volume.collect(in_full, if_quiet):
                for change in report:
                    earlier = self.unsettled.get(change.path, change)
                    change.how = min(change.how, earlier.how, key=("replaced", "written", "touched").index)
                    self.unsettled[change.path], found = change, True
        return found

    def save(self) -> None:
        """What is hidden, or protected through a link, is left out: each run decides on it afresh."""
        if self._unsaved:
            special = {*self._hidden, *self._source.hidden, *self._source.rules.extra}
            entries = {
                path: listed for path, listed in self._entries.items() if special.isdisjoint(upwards(path))
            }
            for folder in {parent(path) for path in special} & entries.keys():
                entries[folder] = {
                    n: e for n, e in entries[folder].items() if child(folder, n) not in special
                }
            self.slot.save(entries, self._stamps)
            self._unsaved = False


def _noting(chunks: Iterator[bytes], digests: list[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        digests.append(sha256(chunk).digest())
        yield chunk


def _with_progress(paths: list[str]) -> Iterable[str]:
    if len(paths) < _MANY:
        return paths
    from tqdm import tqdm

    redraw_seconds = 0.1 if sys.stderr.isatty() else 2
    progress.clear()
    return tqdm(
        paths, "Copying the workspace", unit=" files", leave=False, delay=0.5, mininterval=redraw_seconds
    )
