"""Reads a transcript, which may come from anyone, and verifies it in the same pass."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct

from executor.errors import TranscriptError
from executor.transcript import codec, lines
from executor.transcript.events import Event, Header, Seal
from executor.transcript.keys import is_signed

State = Literal["intact", "altered", "unsealed", "unknown signer", "unreadable"]

_MAX_BAD_LINES = 1000  # Past this the file is junk, and reading on only takes time.
_HEADER_START = b'{"type":"transcript",'
_VERSION = re.compile(rb'"version": ?(\d{1,9})\b')


class Verification(Struct, frozen=True):
    state: State
    detail: str
    bad_event: int | None = None
    """The first altered event's number, which is its line number."""
    signer: str | None = None
    """The public key of a valid seal."""
    withheld: tuple[str, ...] = ()
    """What an export leaves out: `content`, and perhaps `command`."""

    def __str__(self) -> str:
        redacted = f" Redacted: {' and '.join(f'{kind}s' for kind in self.withheld)} withheld."
        return self.detail + (redacted if self.withheld else "")


class Reading:
    """One pass over a file. A fault in it raises nothing: `verification` tells it afterwards."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.header: Header | None = None
        self.withheld: tuple[bytes, ...] = ()
        self.damage = ""
        """Why some of the file could not be read."""
        self.tip = b""
        """The hash of the last line that follows on, which stands for all before it."""
        self._events = 0
        self._altered: tuple[int, str] | None = None
        self._signer: str | None = None
        self._cut = False

    def __iter__(self) -> Iterator[Event]:
        """Every event between the header and the seal that can be read, also after an altered one."""
        return (event for _, event in self.entries() if event and type(event) not in (Header, Seal))

    def entries(self) -> Iterator[tuple[bytes, Event | None]]:
        """Every whole line, with its event."""
        bad_lines = 0
        for number, line in enumerate(self._lines(), 1):
            if number == 1:
                line, self.withheld = lines.split_opening(line)
                if self._is_newer(line):
                    return
            event = codec.decode(line, bool(self.withheld))
            if not self._altered:
                self.tip = self._check(number, self.tip, line, event)
            if event is None:
                self.damage = self.damage or f"Line {number} is not an event that this release knows."
                bad_lines += 1
                if bad_lines > _MAX_BAD_LINES:
                    return
            else:
                event.seq = self._events = number
                if number == 1 and isinstance(event, Header):
                    self.header = event
            yield line, event

    def finish(self) -> None:
        """Make the pass for its verification alone."""
        for _ in self.entries():
            pass

    def require_whole(self) -> None:
        found = self.verification({})
        if found.state in ("altered", "unreadable"):
            raise TranscriptError(f"{self.path} is {found.state}. {found.detail} Use an untouched copy.")

    def verification(self, trusted: Mapping[str, str]) -> Verification:
        """What the pass found, given each trusted key's name."""
        withheld = tuple(kind.decode() for kind in self.withheld)
        if self._altered and self._events:
            number, how = self._altered
            return Verification("altered", f"Event {number} (line {number}) {how}.", number, None, withheld)
        if self._altered:
            return Verification("unreadable", "This is not a transcript: no line of it is an event.")
        if self.damage:
            return Verification("unreadable", self.damage, withheld=withheld)
        if self._signer is None:
            end = f"{'in the line ' if self._cut else ''}after event {self._events}"
            detail = (
                f"It ends {end} with no seal: the run is still going, was killed, or its end was cut off."
            )
            return Verification("unsealed", detail, withheld=withheld)
        if self._signer not in trusted:
            detail = f"Signed by {self._signer}. If its owner confirms that key, add it with --trusted-keys."
            return Verification("unknown signer", detail, None, self._signer, withheld)
        detail = f"Signed by {trusted[self._signer]}."
        return Verification("intact", detail, None, self._signer, withheld)

    def _lines(self) -> Iterator[bytes]:
        try:
            if not self.path.is_file():  # A pipe or a device could block for ever.
                self.damage = "It is missing, or not a regular file."
            elif self.path.stat().st_size > lines.MAX_FILE_BYTES:
                self.damage = f"It is larger than a transcript can be ({lines.MAX_FILE_BYTES >> 20} MiB)."
            else:
                with self.path.open("rb", buffering=1 << 16) as file:
                    while (line := file.readline(lines.MAX_LINE_BYTES)).endswith(b"\n"):
                        yield line
                if line:
                    self._note_unfinished(line)
        except OSError as error:
            self.damage = f"It cannot be read: {error.strerror}."

    def _note_unfinished(self, line: bytes) -> None:
        self._cut = True
        openings = (_HEADER_START, *lines.EXPORT_OPENINGS.values())
        if self._signer:
            self._altered = self._altered or (self._events + 1, "was added after the seal")
        elif len(line) == lines.MAX_LINE_BYTES:
            self.damage = f"It has a line longer than an event can be ({lines.MAX_LINE_BYTES >> 20} MiB)."
        elif not self._events and not any(start.startswith(line[: len(start)]) for start in openings):
            self.damage = "This is not a transcript: no line of it is an event."

    def _is_newer(self, first: bytes) -> bool:
        version = _VERSION.search(first) if first.startswith(_HEADER_START) else None
        if version and int(version[1]) > lines.VERSION:
            self.damage = (
                f"It has format version {int(version[1])}, and this release reads up to {lines.VERSION}. "
                "Upgrade executor."
            )
        return bool(self.damage)

    def _check(self, number: int, previous: bytes, line: bytes, event: Event | None) -> bytes:
        """Follow the chain by one line, and return the line's hash."""
        signature = b""
        if isinstance(event, Seal):
            line, signature = lines.split_signature(line)
        digest = lines.follow(previous, line, self.withheld)
        if self._signer:
            self._altered = (number, "was added after the seal")
        elif digest is None or (number == 1 and not isinstance(event, Header)):
            moved = event is not None and event.seq != number
            self._altered = (
                number,
                "is out of place: events were removed, added or moved" if moved else "was changed",
            )
        elif isinstance(event, Seal):
            is_its_own = self.header and self.header.signer in ("", event.key)
            if is_its_own and is_signed(event.key, signature, lines.SIGNED_PREFIX + digest):
                self._signer = event.key
            else:
                self._altered = (number, "is a false seal: it, or the chain before it, was rewritten")
        return digest or b""


def verify(path: Path, trusted: Mapping[str, str]) -> Verification:
    reading = Reading(path)
    reading.finish()
    return reading.verification(trusted)


def read_events(path: Path) -> Iterator[Event]:
    """The events of a sealed or unsealed run, for acting on: an altered or damaged file raises."""
    reading = Reading(path)
    yield from reading
    reading.require_whole()
