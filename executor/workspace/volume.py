"""Requests about the copy to the runner that has it mounted. All that comes back is untrusted.

A stamp tells one version in the copy from the next: a file's inode and change time, or a folder's negated
inode and its mode. Lists of paths travel as JSON in a frame's body, where a name need not be valid Unicode.
"""

import json
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from executor.checkpoints.entry import CHUNK_BYTES
from executor.checkpoints.tree import MAX_DEPTH
from executor.sandbox.channel import Fields
from executor.sandbox.container import Container
from executor.workspace.index import CACHES

Number = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
Stamp = Sequence[int]
Stamps = dict[str, dict[str, Stamp]]
_Decoded = TypeVar("_Decoded")

_BATCH_BYTES = 4 << 20
_BATCH_FILES = 1000
_SCAN_SECONDS = 900  # For millions of files on a slow disk.


class Reported(Struct, array_like=True, gc=False):
    """A path that differs in the copy."""

    path: str
    mode: Annotated[int, Meta(ge=0, le=0o177777)]
    """0 if it is gone."""
    moved: bool
    stamp: tuple[Number, Number] = (0, 0)
    size: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    mtime: Number = 0
    target: str = ""
    how: Literal["replaced", "written", "touched"] = "replaced"

    def __post_init__(self) -> None:
        names = self.path.split("/")
        if (
            len(names) > MAX_DEPTH + 1
            or "\0" in self.path + self.target
            or not {"", ".", ".."}.isdisjoint(names)
        ):
            raise ValueError("a path leaves the workspace")
        if self.mode and stat.S_IFMT(self.mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
            raise ValueError("a special file")
        for text in (self.path, self.target):
            # Two spellings of one name on the disk would be judged apart.
            if (
                not text.isascii()
                and text.encode(errors="surrogateescape").decode(errors="surrogateescape") != text
            ):
                raise ValueError("a name has another spelling")


class Volume:
    def __init__(self, container: Container) -> None:
        self.container = container
        self._pieces: list[bytes] = []
        self._listing: list[tuple[Any, ...]] = []
        self._size = 0
        self._sent: tuple[list[tuple[Any, ...]], Callable[[float], tuple[Fields, bytes]]] | None = None
        self._stamps: dict[str, Stamp | None] = {}
        self._report: Callable[[float], tuple[Fields, bytes]] | None = None

    def verify(self, stamps: Stamps, mode: int, shadowed: Iterable[str]) -> list[str]:
        """Remove from the copy all that has no stamp here. Returns the paths that it lacks."""
        limits = {"mode": mode, "shadowed": list(shadowed), "caches": CACHES, "depth": MAX_DEPTH}
        _, body = self.container.channel.submit("verify", json.dumps(stamps).encode(), **limits)(
            _SCAN_SECONDS
        )
        return self._decode(body, list[str])

    def put(self, path: str, mode: int, mtime: int = 0, chunks: Iterable[bytes] = ()) -> None:
        """Make or replace a path, or with mode 0 remove it. It is done by the next `flush`."""
        offset, held = 0, b""
        for chunk in chunks:
            if held:
                self._add((path, mode, mtime, offset, len(held), False), held)
            offset, held = offset + len(held), chunk
        self._add((path, mode, mtime, offset, len(held), True), held)

    def flush(self) -> dict[str, Stamp | None]:
        """The stamp of each path that was put, or None if its folder was not there."""
        while self._listing or self._sent:
            self._send()
        stamps, self._stamps = self._stamps, {}
        return stamps

    def _add(self, item: tuple[Any, ...], piece: bytes) -> None:
        self._listing.append(item)
        self._pieces.append(piece)
        self._size += len(piece)
        if self._size > _BATCH_BYTES or len(self._listing) > _BATCH_FILES:
            self._send()

    def _send(self) -> None:
        """The runner writes one batch while the next is read."""
        if self._sent:
            (items, wait), self._sent = self._sent, None
            stamps = self._decode(wait(_SCAN_SECONDS)[0].get("stamps"), list[tuple[Number, Number] | None])
            self._stamps.update(
                (item[0], stamp) for item, stamp in zip(items, stamps, strict=False) if item[1]
            )
        if self._listing:
            listing = json.dumps(self._listing).encode()
            wait = self.container.channel.submit(
                "put", b"".join([listing, *self._pieces]), listing=len(listing)
            )
            self._sent, self._listing, self._pieces, self._size = (self._listing, wait), [], [], 0

    def watch(self) -> None:
        self.container.channel.submit("watch")(_SCAN_SECONDS)

    def collect(self, in_full: bool, if_quiet: bool) -> Iterator[list[Reported]]:
        """What has changed since the last time. `if_quiet` gives nothing while files are being written."""
        if self._report:  # Ctrl-C came before it was read.
            yield self._decode(self._report(_SCAN_SECONDS)[1], list[Reported])
        self.container.changed = False
        self._report = self.container.channel.submit("collect", in_full=in_full, if_quiet=if_quiet)
        body, self._report = self._report(_SCAN_SECONDS)[1], None
        yield self._decode(body, list[Reported])

    def fetch(self, files: Sequence[Reported]) -> Iterator[tuple[Reported, bytes | None]]:
        """Each file's chunks in turn. None for one that is no longer there."""
        batch: list[tuple[Reported, int, int]] = []
        size = 0
        for file in files:
            for offset in range(0, file.size, CHUNK_BYTES):
                batch.append((file, offset, length := min(CHUNK_BYTES, file.size - offset)))
                if (size := size + length) > _BATCH_BYTES or len(batch) > _BATCH_FILES:
                    yield from self._fetch(batch)
                    batch, size = [], 0
        yield from self._fetch(batch) if batch else ()

    def _fetch(self, batch: list[tuple[Reported, int, int]]) -> Iterator[tuple[Reported, bytes | None]]:
        wanted = json.dumps([(file.path, offset, length) for file, offset, length in batch])
        fields, body = self.container.channel.request("fetch", wanted.encode())
        lengths, at = iter(self._decode(fields.get("lengths"), list[int])), 0
        for file, _, length in batch:
            piece = body[at : (at := at + max(next(lengths, 0), 0))]
            yield file, piece if len(piece) == length else None

    def _decode(self, data: object, kind: type[_Decoded]) -> _Decoded:
        try:
            return msgspec.convert(json.loads(data) if isinstance(data, bytes) else data, kind)
        except (ValueError, RecursionError) as error:
            self.container.channel.close(f"it sent a malformed report ({str(error)[:200]})")
            raise self.container.channel.error() from None
