"""Who accepted which finding, and why: a file with one signed line for each."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from executor import identity
from executor.errors import TranscriptError
from executor.review.finding import Acknowledgement, Finding
from executor.review.runs import RunReview, review_run
from executor.text import path_text
from executor.transcript.keys import SigningKey, trusted_keys

_MOST_REMEMBERED = 100_000


class Acknowledgements:
    def __init__(self, state_dir: Path, shared: Path | None) -> None:
        self._state_dir, self._own = state_dir, state_dir / "acknowledgements.jsonl"
        self._shared, self._seen_file = shared, state_dir / "findings-seen.json"

    def apply(self, reviews: Sequence[RunReview], trusted: Mapping[str, str]) -> list[str]:
        """Mark the accepted findings. Returns warnings about lines that do not count."""
        findings = {finding.id: finding for review in reviews for finding in review.findings}
        self._remember(reviews)
        if self._shared and not self._shared.exists():
            raise TranscriptError(f"{self._shared} does not exist. `executor acknowledge` makes it.")
        return [
            warning
            for path in filter(None, (self._own, self._shared))
            for warning in _mark(path, findings, trusted)
        ]

    def add(self, ids: Sequence[str], note: str) -> list[Acknowledgement]:
        key, seen, path = SigningKey(self._state_dir), self._seen(), self._shared or self._own
        who = identity.user(), identity.machine(), datetime.now(UTC)
        made = [
            Acknowledgement(each, seen.get(each) or self._title(each), path_text(note), *who).signed_by(key)
            for each in ids
        ]
        try:
            with path.open("ab+") as file:
                file.seek(max(file.tell() - 1, 0))
                file.write(b"\n" * (file.read(1) not in b"\n") + msgspec.json.Encoder().encode_lines(made))
        except OSError as error:
            raise TranscriptError(f"Cannot write {path}: {error.strerror}. Choose another file.") from error
        return made

    def _title(self, finding_id: str) -> str:
        for path in (self._state_dir / "runs").glob("*.jsonl"):
            if path.stem == finding_id.partition("-")[0]:
                for finding in review_run(path, trusted_keys(self._state_dir)).findings:
                    if finding.id == finding_id:
                        return finding.title
        raise TranscriptError(
            f"No finding is called {finding_id!r}. Run `executor review` here, and copy its id."
        )

    def _seen(self) -> dict[str, str]:
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._seen_file.read_bytes(), type=dict[str, str])
        return {}

    def _remember(self, reviews: Sequence[RunReview]) -> None:
        """A cache, so that an id alone finds a finding in somebody else's transcript."""
        own = f"{self._state_dir}/runs/"
        if new := {
            each.id: each.title
            for run in reviews
            if not run.summary.path.startswith(own)
            for each in run.findings
        }:
            with suppress(OSError):
                self._state_dir.mkdir(0o700, parents=True, exist_ok=True)
                draft = self._seen_file.with_suffix(f".{os.getpid()}")
                draft.write_bytes(
                    msgspec.json.encode(dict([*self._seen().items(), *new.items()][-_MOST_REMEMBERED:]))
                )
                draft.replace(self._seen_file)


def _mark(path: Path, findings: Mapping[str, Finding], trusted: Mapping[str, str]) -> Iterator[str]:
    try:
        lines = path.read_text("utf-8-sig", "replace").split("\n") if path.exists() else []
    except OSError as error:
        raise TranscriptError(f"Cannot read {path}: {error.strerror}. Make it readable.") from error
    for number, line in enumerate(lines, 1):
        try:
            each = msgspec.json.decode(line, type=Acknowledgement) if line.strip() else None
        except msgspec.DecodeError:
            yield f"{path}:{number} is no acknowledgement that this release knows, so it does not count."
            continue
        if each and each.finding in findings:
            if each.key in trusted and each.is_authentic():
                findings[each.finding].acknowledged = each
            else:
                yield f"{path}:{number} does not count: it was altered, or its key is not trusted."
