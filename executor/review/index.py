"""Finds runs by what they did. Its database is only a cache: a transcript that has changed is read again."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct

from executor import progress
from executor.text import path_text
from executor.transcript.reader import Reading
from executor.transcript.store import is_running
from executor.transcript.summary import Summary
from executor.version import __version__

_TABLES = """
CREATE TABLE IF NOT EXISTS runs (
  id INTEGER PRIMARY KEY, path BLOB UNIQUE, stamp TEXT, started REAL, workspace TEXT, user TEXT,
  summary BLOB);
CREATE TABLE IF NOT EXISTS facts (
  subject TEXT, value TEXT, verdict TEXT, run INTEGER, PRIMARY KEY (subject, value, verdict, run)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS facts_by_run ON facts (run);
"""
_BATCH = 200
_decode = msgspec.json.Decoder(Summary).decode


class Query(Struct, frozen=True, kw_only=True):
    """Every part has to hold. Names may have wildcards."""

    files: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    verdict: str | None = None
    """Of the named file, host or program; with none, of anything."""
    workspace: str | None = None
    user: str | None = None
    since: datetime | None = None
    until: datetime | None = None


def search_runs(state_dir: Path, paths: Iterable[str], query: Query) -> list[Summary]:
    """The latest first."""
    wanted, file = {os.fsencode(os.path.abspath(path)): path for path in paths}, state_dir / "index.sqlite"
    with suppress(OSError, sqlite3.Error):
        file.touch(0o600)
        try:
            return _search(file, wanted, query)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                file.unlink()
    return _search(":memory:", wanted, query)


def _search(file: Path | str, wanted: dict[bytes, str], query: Query) -> list[Summary]:
    with closing(sqlite3.connect(file, timeout=30)) as database:
        database.executescript(f"PRAGMA secure_delete = ON; {_TABLES}")
        _refresh(database, wanted)
        conditions = list(_conditions(query))
        where = " AND ".join(["1", *(sql for sql, _ in conditions)])
        values = [value for _, values in conditions for value in values]
        rows = database.execute(f"SELECT path, summary FROM runs WHERE {where} ORDER BY started DESC", values)
        return [_as_it_is_now(_decode(summary), wanted[path]) for path, summary in rows if path in wanted]


def _as_it_is_now(summary: Summary, path: str) -> Summary:
    summary.path = path_text(path)
    if summary.status in ("running", "killed"):
        summary.status = "running" if is_running(Path(path)) else "killed"
    return summary


def _stamp(path: bytes) -> str:
    try:
        info = os.stat(path)
    except OSError:
        return ""
    return f"{__version__} {info.st_ino} {info.st_size} {info.st_ctime_ns}"


def _refresh(database: sqlite3.Connection, wanted: dict[bytes, str]) -> None:
    known = dict(database.execute("SELECT path, stamp FROM runs"))
    stamps = {path: _stamp(path) for path in wanted.keys() | known.keys()}
    # Nothing of a deleted transcript stays behind.
    stale = [path for path, stamp in stamps.items() if stamp != known.get(path)]
    for number, path in enumerate(stale, 1):
        database.execute("DELETE FROM facts WHERE run = (SELECT id FROM runs WHERE path = ?)", [path])
        database.execute("DELETE FROM runs WHERE path = ?", [path])
        if path in wanted:
            _add(database, path, stamps[path])
        if not number % _BATCH:
            database.commit()
            progress.detail(f"Reading transcripts: {number:,} of {len(stale):,}")
    database.commit()
    progress.clear()


def _add(database: sqlite3.Connection, path: bytes, stamp: str) -> None:
    from executor.review.facts import RunFacts

    reading = Reading(Path(os.fsdecode(path)))
    summary, found = Summary.of(reading.path), RunFacts()
    for event in reading:
        summary.add(event)
        found.add(event)
    summary.finish(reading)
    started = summary.started.timestamp() if summary.started else 0
    row = path, stamp, started, summary.workspace, summary.user, msgspec.json.encode(summary)
    run = database.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
    # A file is also found by its place on the host.
    on_host = [
        (subject, f"{summary.workspace}/{value}", verdict)
        for subject, value, verdict in found.facts
        if subject == "file" and not value.startswith("/")
    ]
    database.executemany(
        "INSERT OR IGNORE INTO facts VALUES (?, ?, ?, ?)", [(*each, run) for each in (*found.facts, *on_host)]
    )


def _conditions(query: Query) -> Iterator[tuple[str, list[object]]]:
    verdict = query.verdict or "*"
    for name in map(_pattern, map(os.path.normpath, query.files)):
        yield _fact("file", [name, f"{name}/*"], verdict)
    for name in map(_pattern, map(str.lower, query.hosts)):
        yield _fact("host", [name, f"{name}:*"], verdict)
    yield from (_fact("program", [_pattern(name)], verdict) for name in query.programs)
    yield from (_fact("secret", [_pattern(name)], "*") for name in query.secrets)
    if query.verdict:
        yield _fact("any", [""], verdict)
    if query.workspace:
        yield "workspace || '/' GLOB ?", [f"{_pattern(query.workspace.rstrip('/'))}/*"]
    if query.user:
        yield "user GLOB ?", [_pattern(query.user)]
    if query.since:
        yield "started >= ?", [query.since.timestamp()]
    if query.until:
        yield "started < ?", [query.until.timestamp()]


def _fact(subject: str, patterns: list[str], verdict: str) -> tuple[str, list[object]]:
    each = "SELECT run FROM facts WHERE subject = ? AND value GLOB ? AND verdict GLOB ?"
    values: list[object] = [value for pattern in patterns for value in (subject, pattern, verdict)]
    return f"id IN ({' UNION '.join([each] * len(patterns))})", values


def _pattern(text: str) -> str:
    """Brackets are part of many file names."""
    return path_text(text).replace("[", "[[]")
