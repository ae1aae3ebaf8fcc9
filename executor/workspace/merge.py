"""The three-way decision on what a container changed. It does no I/O."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from executor.checkpoints.entry import Entry, is_folder, same
from executor.paths import child, parent

Resolution = Literal[
    "apply",
    "agreed",  # The user's folder has it already.
    "refused",  # By the file rules.
    "conflict",  # The user changed it too, or took its folder away.
    "kept",  # A move whose target did not arrive, or a folder that is not empty.
    "dropped",  # Along with the folder around it, or with all that was in it.
    "waiting",  # For room on a disk.
]
ARRIVES = ("apply", "agreed")


class Proposal(Struct, gc=False):
    path: str
    base: Entry | None
    """The version that both sides last agreed on."""
    ours: Entry | None
    """The container's."""
    theirs: Entry | None = None
    """The user's, now."""
    obstacle: Resolution | None = None
    source: str | None = None
    """Where it was moved from."""
    has_folder: bool = True
    """The user has the folder around it."""
    names: list[str] = []
    """What the user has in it, if it is a folder that is to go."""


def resolve(proposals: Iterable[Proposal]) -> dict[str, Resolution]:
    by_path = {proposal.path: proposal for proposal in sorted(proposals, key=lambda proposal: proposal.path)}
    resolved = {path: _alone(proposal) for path, proposal in by_path.items()}
    inside: dict[str, list[str]] = defaultdict(list)
    for path in by_path:
        inside[parent(path)].append(path)
    earlier = None
    while resolved != earlier:
        earlier = dict(resolved)
        for proposal in by_path.values():
            _follow_folder(proposal, by_path.get(parent(proposal.path)), resolved)
        for path, proposal in by_path.items():
            source = by_path.get(proposal.source or "")
            if (
                source
                and not source.ours
                and resolved[path] not in ARRIVES
                and resolved[source.path] == "apply"
            ):
                resolved[source.path] = "waiting" if resolved[path] == "waiting" else "kept"
        for path, proposal in reversed(by_path.items()):
            if resolved[path] == "apply":
                resolved[path] = _by_content(proposal, inside[path], resolved)
    return resolved


def _alone(proposal: Proposal) -> Resolution:
    if proposal.obstacle:
        return proposal.obstacle
    if same(proposal.ours, proposal.theirs):
        return "agreed"
    if same(proposal.theirs, proposal.base):
        return "apply"
    return "agreed" if is_folder(proposal.ours) and is_folder(proposal.theirs) else "conflict"


def _follow_folder(proposal: Proposal, folder: Proposal | None, resolved: dict[str, Resolution]) -> None:
    if not proposal.ours or proposal.has_folder or resolved[proposal.path] != "apply":
        return
    around = resolved[folder.path] if folder and is_folder(folder.ours) else "conflict"
    if around not in ARRIVES:
        resolved[proposal.path] = "dropped" if around == "refused" else around


def _by_content(proposal: Proposal, inside: list[str], resolved: dict[str, Resolution]) -> Resolution:
    if not is_folder(proposal.ours):
        staying = {resolved.get(child(proposal.path, name)) for name in proposal.names} - set(ARRIVES)
        if staying:
            return "waiting" if "waiting" in staying else "conflict" if proposal.ours else "kept"
    elif inside and not proposal.base and all(resolved[path] in ("refused", "dropped") for path in inside):
        return "dropped"
    return "apply"
