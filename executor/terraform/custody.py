"""Keeps local state locked on the host while Terraform changes its copy, and brings it home whatever dies."""

import fcntl
import os
import stat
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from executor.checkpoints.entry import Change, Entry, chunks_of
from executor.checkpoints.history import open_store
from executor.checkpoints.quarantine import keep_aside
from executor.checkpoints.store import Store, store_folder
from executor.checkpoints.tree import Tree
from executor.checkpoints.writer import Writer, with_folders
from executor.errors import WorkspaceError
from executor.sandbox.engine import connect, engine_errors
from executor.sandbox.leftovers import janitor
from executor.sandbox.volumes import opened, read_file
from executor.terraform.output import failure
from executor.workspace.slots import UNSAVED_STATE, Slot

_GRACE_SECONDS = 660


class UnsavedState(Struct):
    """All that another process needs to fetch the state from the volume."""

    root: bytes
    run_id: str
    call: int
    volume: str
    image: str
    container: str
    paths: list[str]


class _Version(Struct):
    lineage: str
    serial: int


@contextmanager
def host_lock(tree: Tree, paths: list[str]) -> Iterator[list[int]]:
    """The locks that Terraform on the host would take."""
    with ExitStack() as held:
        descriptors = []
        for path in paths:
            try:
                descriptors.append(_lock(tree, path, held))
            except FileNotFoundError:
                continue  # Nobody can be using a folder that is not there yet.
            except BlockingIOError:
                raise failure(f"Another Terraform holds the state lock on {path}. Try again later.") from None
            except OSError as error:
                raise failure(
                    f"Nothing was changed: the host cannot write {path} ({error.strerror})."
                ) from None
        yield descriptors


def _lock(tree: Tree, path: str, held: ExitStack) -> int:
    """Like Terraform, this makes an empty file if there is none."""
    with tree.locate(path) as (folder, name):
        file = os.open(name, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600, dir_fd=folder)
    held.callback(os.close, file)
    if sys.platform == "linux":  # Unlike lockf's, this lock outlasts our other uses of the file.
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 0, 0))
    else:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    held.callback(_remove_if_empty, tree, path)
    if not os.getuid() and not os.fstat(file).st_size:
        os.chown(file, os.stat(tree.root).st_uid, os.stat(tree.root).st_gid)
    return file


def _remove_if_empty(tree: Tree, path: str) -> None:
    with suppress(OSError), tree.locate(path) as (folder, name):
        if not os.lstat(name, dir_fd=folder).st_size:
            os.unlink(name, dir_fd=folder)


@contextmanager
def in_custody(slot: Slot, unsaved: UnsavedState, locks: list[int]) -> Iterator[Path]:
    """The state is fetched afterwards, even if we are killed, unless the block removes the note."""
    note = slot.folder / UNSAVED_STATE
    try:
        with note.open("wb") as file:
            file.write(msgspec.json.encode(unsaved))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        note.unlink(missing_ok=True)
        raise failure(f"Nothing was changed, as {note} cannot be written: {error.strerror}.") from None
    with janitor(__name__, note, [slot.lock, *locks]):
        try:
            yield note
        finally:
            if note.exists():
                bring_home(note, wait=False)


def bring_all_home(state_dir: Path) -> list[str]:
    """After a crash of the machine, or a full disk. Returns what to tell the user."""
    said = []
    for note in state_dir.glob(f"copies/*/{UNSAVED_STATE}"):
        with suppress(BlockingIOError), ExitStack() as held:
            held.callback(Slot(note.parent).close)
            said += bring_home(note, wait=True) if note.exists() else []
    return said


def bring_home(note: Path, wait: bool) -> list[str]:
    unsaved, said = msgspec.json.decode(note.read_bytes(), type=UnsavedState), []
    tree = Tree(os.fsdecode(unsaved.root))
    with (
        engine_errors("fetch Terraform's state from its volume"),
        connect() as client,
        opened(client, unsaved.volume, unsaved.image, unsaved.run_id) as container_id,
        open_store(store_folder(note.parents[2], tree.root)) as store,
    ):
        with suppress(OSError):
            if wait:
                client.wait(unsaved.container, timeout=_GRACE_SECONDS, condition="removed")
        for path in unsaved.paths:
            state = read_file(client, container_id, path)
            try:
                if state and (place := _save(store, tree, unsaved, path, state)):
                    said.append(f"Run {unsaved.run_id} left another version of {path}. It is in {place}.")
            except OSError as error:
                raise WorkspaceError(
                    f"Cannot save Terraform's state {path}: {error.strerror}. It is kept in the Docker "
                    f"volume {unsaved.volume}. Free some space; the next run then saves it."
                ) from error
            _remove_if_empty(tree, path)
        note.unlink()
    return said


def _save(store: Store, tree: Tree, unsaved: UnsavedState, path: str, state: bytes) -> Path | None:
    """Returns where it went instead, if it does not follow on from the user's."""
    theirs = tree.entry(path, store.save)
    known = b"".join(store.chunks(theirs)) if theirs else b""
    if state == known:
        return None
    owner = os.stat(tree.root)
    new = theirs or Entry(stat.S_IFREG | 0o600, owner.st_uid, owner.st_gid, 0, 0, 0, 0, 1, None)
    new = structs.replace(new, content=store.save(chunks_of(state)), size=len(state), mtime=time.time_ns())
    changes = with_folders(tree, [Change(path, theirs, new, secret=True)], (owner.st_uid, owner.st_gid))
    if (
        _supersedes(state, known)
        and not Writer(tree, store, unsaved.run_id).write(changes, unsaved.call, "terraform").failed
    ):
        return None
    return keep_aside(store, unsaved.run_id, str(unsaved.call), path, new, [state])


def _supersedes(state: bytes, known: bytes) -> bool:
    try:
        new = msgspec.json.decode(state, type=_Version)
        old = msgspec.json.decode(known, type=_Version) if known else new
    except msgspec.DecodeError:
        return False
    return new.lineage == old.lineage and new.serial >= old.serial


if __name__ == "__main__":
    bring_home(Path(sys.argv[1]), wait=True)
