"""Which paths need a mount of their own for the file rules to hold in the container."""

from collections import Counter
from collections.abc import Iterable

from executor.errors import WorkspaceError
from executor.policy.files import Access, is_state
from executor.text import path_text
from executor.workspace.entry import Entry, child, is_folder, parent, upwards
from executor.workspace.index import Index
from executor.workspace.rules import OwnState, Rules, is_git_pointer, stricter

# Each mount slows a container's start, and this many add over a second.
MAX_COVERS = 5000

# Each path to mount, with how. A `write` inside a `write` is a pin: a mount point cannot be renamed.
Covers = dict[str, Access]


def access_under(covers: Covers, path: str) -> Access:
    """What the innermost mount around a path allows."""
    return next((covers[folder] for folder in upwards(path) if folder in covers), "write")


class Planner:
    def __init__(self, index: Index, rules: Rules) -> None:
        self._index, self._rules = index, rules
        self.borders: Covers = {}
        """The paths whose access differs from their folder's. With these, no plan needs a full walk."""
        self.own: set[str] = set()
        """Sockets and FIFOs that the container made. Any other could lead to a process on the host."""

    def note(self, paths: Iterable[str]) -> bool:
        """Take in changed paths. False if they cannot have changed the plan."""
        matters = False
        for path in paths:
            was_border = self.borders.pop(path, None)
            around = self._rules.by_name(parent(path)) if path else "write"
            entry = self._index.get(path)
            if entry and (access := self._access(path, entry)) != around:
                self.borders[path] = access
            matters = (
                matters
                or bool(was_border)
                or path in self.borders
                or path in self._index.unusual
                or self._rules.access(path) != "write"
            )
        return matters

    def _access(self, path: str, entry: Entry) -> Access:
        access = self._rules.by_name(path)
        if (
            entry.content is None
        ):  # What cannot be restored must not change, nor what cannot be checked be seen.
            return stricter(access, "hidden" if entry.is_folder else "read_only")
        return stricter(access, "read_only") if is_git_pointer(path, entry) else access

    def plan(self, own_state: OwnState | None) -> Covers:
        wanted: Covers = {"": "write", **self.borders}
        self._reveal_exceptions(wanted)
        for folder in [path for path, access in wanted.items() if access == "read_only"]:
            self._open_up(wanted, folder)
        if own_state:
            wanted = {
                path: access for path, access in wanted.items() if not (is_state(path) and own_state(path))
            }
            wanted.update(dict.fromkeys(self._index.opaque, "hidden"))
        self._add_extras(wanted)
        covers = self._fewest(wanted)
        if len(covers) > MAX_COVERS:
            raise self._too_many(covers)
        if odd := [path_text(path) for path in covers if path_text(path) != path]:
            raise WorkspaceError(f"Docker cannot protect {odd[-1]}, whose name is not UTF-8. Rename it.")
        return covers

    def _cover_children(self, wanted: Covers, folder: str, access: Access) -> None:
        for path, _ in self._index.children(folder):
            wanted.setdefault(path, access)

    def _reveal_exceptions(self, wanted: Covers) -> None:
        """A hidden folder with something visible in it has its other entries hidden one by one."""
        for visible in [path for path, access in wanted.items() if path and access != "hidden"]:
            for folder in upwards(parent(visible)):
                if self._rules.by_name(folder) == "hidden":
                    wanted[folder] = "read_only"
                    self._cover_children(wanted, folder, "hidden")

    def _open_up(self, wanted: Covers, folder: str) -> None:
        """A folder that is not writable must still let a writable file in it be created or replaced."""
        files = self._rules.files
        if not is_folder(self._index.get(folder)) or not files.writable_below(folder):
            return
        if self._rules.by_name(folder) == "hidden":
            return
        names = files.writable_names(folder)
        if names is None or not all(is_folder(self._index.get(child(folder, name))) for name in names):
            wanted[folder] = "write"
            self._cover_children(wanted, folder, "read_only")
        for path, entry in self._index.children(folder):
            if entry.is_folder and wanted.get(path, "read_only") == "read_only":
                wanted[path] = "read_only"
                self._open_up(wanted, path)

    def _add_extras(self, wanted: Covers) -> None:
        extras = dict(self._rules.extra)
        for path in self._index.unusual - self.own:
            if (entry := self._index.get(path)) and entry.is_special:
                extras[path] = "hidden"
        for path in extras.keys() - wanted.keys():
            wanted[path] = access_under(wanted, path)
        for path, access in wanted.items():
            wanted[path] = stricter(access, *(extras.get(folder, "write") for folder in upwards(path)))

    def _fewest(self, wanted: Covers) -> Covers:
        covers: Covers = {"": wanted[""]}
        for path, access in sorted(wanted.items()):
            entry, around = self._index.get(path), access_under(covers, path)
            # The engine would follow a link, and would create a missing path.
            if entry and not entry.is_link and around not in (access, "hidden"):
                covers[path] = access
        for path in [*(path for path, access in covers.items() if access != "write"), *self._index.opaque]:
            for folder in upwards(parent(path)):
                if is_folder(self._index.get(folder)) and access_under(covers, folder) == "write":
                    covers[folder] = "write"
        return dict(sorted(covers.items()))

    def _too_many(self, covers: Covers) -> WorkspaceError:
        unsaved = [path for path in covers if self.is_unsaved(path)]
        if len(unsaved) > len(covers) // 2:
            return WorkspaceError(
                f"{len(unsaved)} files cannot be checkpointed, such as {path_text(unsaved[0])}, and that is "
                "too many to protect. Free disk space, run `executor prune`, or make their folder read_only "
                "in the policy."
            )
        [(worst, _)] = Counter(path.partition("/")[0] for path in covers if path).most_common(1)
        return WorkspaceError(
            f"The file rules need {len(covers)} mounts here, the most under {path_text(worst)}, and the "
            f"limit is {MAX_COVERS}. Have the policy name whole folders rather than scattered files, or use "
            "a smaller workspace."
        )

    def is_unsaved(self, path: str) -> bool:
        """Whether the policy lets this path change, but it could not be checkpointed."""
        entry = self._index.get(path)
        return entry is not None and entry.content is None and self._rules.by_name(path) == "write"
