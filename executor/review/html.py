"""The report as one page. Transcripts go in as JSON, and its script makes only text nodes of them."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from string import Template
from typing import Any

import msgspec

from executor.review.runs import RunReview, group_findings, review_run
from executor.text import visible
from executor.transcript import events as e
from executor.transcript.describe import describe
from executor.transcript.gaps import Gap

_SOURCES = Path(__file__).with_name("page")
_SCRIPTS = ("dom.js", "timeline.js", "details.js", "views.js", "overview.js", "main.js")
# A browser has to hold the page. `executor show --event N` has what these leave out.
_MAX_TEXT = 100_000
_MAX_RUN_BYTES = 32 << 20


class _Timeline:
    def __init__(self) -> None:
        self.rows: list[str] = []
        self._size = 0

    def add(self, event: e.Event) -> None:
        if self._size < _MAX_RUN_BYTES:
            self.rows.append(_embedded(_row(event)))
            self._size += len(self.rows[-1])


class Page:
    def __init__(self) -> None:
        self._timelines: dict[int, _Timeline] = {}

    def review(self, path: Path, trusted: Mapping[str, str]) -> RunReview:
        """Review a run and keep its timeline, from one reading: what is shown is what was verified."""
        timeline = _Timeline()
        review = review_run(path, trusted, timeline.add)
        self._timelines[id(review)] = timeline
        return review

    def render(self, ranked: list[RunReview], gaps: Sequence[Gap] = ()) -> Iterator[str]:
        """The page, in pieces."""
        style, script = _source("page.css"), "\n".join(map(_source, _SCRIPTS))
        parts = {"style": style, "style_hash": _hash(style), "script": script, "script_hash": _hash(script)}
        start, end = (Template(half).substitute(parts) for half in _source("page.html").split("$data"))
        yield start
        overview = msgspec.to_builtins({"runs": ranked, "groups": group_findings(ranked), "gaps": gaps})
        yield from _block("overview", [_embedded(overview)])
        # A block for each run, so that only the run on screen is parsed.
        for position, review in enumerate(ranked):
            yield from _block(f"events-{position}", self._timelines[id(review)].rows)
        yield end


def _block(name: str, items: list[str]) -> Iterator[str]:
    yield f'<script type="application/json" id="{name}">['
    yield from (f",{item}" if index else item for index, item in enumerate(items))
    yield "]</script>\n"


def _row(event: e.Event) -> dict[str, Any]:
    row = msgspec.structs.asdict(describe(event))
    row |= {"seq": event.seq, "type": event.__struct_config__.tag, "time": event.time.isoformat()}
    for name in ("call", "launch", "parent", "connection", "bytes_sent", "bytes_received"):
        row[name] = getattr(event, name, None)
    if isinstance(event, e.PlanJudged):
        row["changes"] = msgspec.to_builtins(event.changes)
    row["redacted"] = bool(event.redacted)
    return {name: value for name, value in row.items() if value}


def _shown(value: Any) -> Any:
    if isinstance(value, str):
        if (left_out := len(value) - _MAX_TEXT) > 0:
            half = _MAX_TEXT // 2
            value = f"{value[:half]}\n... {left_out:,} characters left out of this page ...\n{value[-half:]}"
        return visible(value.replace("\r\n", "\n"))
    if isinstance(value, dict):
        return {_shown(name): _shown(item) for name, item in value.items()}
    return [_shown(item) for item in value] if isinstance(value, list | tuple) else value


def _embedded(value: Any) -> str:
    """JSON that cannot end its script element or open a comment in it."""
    return msgspec.json.encode(_shown(value)).decode().replace("<", "\\u003c")


def _source(name: str) -> str:
    return (_SOURCES / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return b64encode(sha256(source.encode()).digest()).decode()
