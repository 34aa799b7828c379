"""The tickets that wait for a note, and how each ended. It holds ids and times, and no words."""

import json
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from caselore.core.clock import timestamp
from caselore.core.database import Where
from caselore.core.home import Home
from caselore.state.table import Table

_KEPT_SECONDS = 90 * 86400  # after that, the note in the ticket itself prevents a second one

NOTE_QUEUE = Table(
    name="note_queue",
    migrations=[
        [
            """CREATE TABLE note_queue (
                doc_id TEXT PRIMARY KEY, source TEXT NOT NULL, ticket TEXT NOT NULL,
                events INTEGER NOT NULL DEFAULT 0, version TEXT, announced INTEGER NOT NULL,
                due_at REAL, failures INTEGER NOT NULL DEFAULT 0,
                writing INTEGER NOT NULL DEFAULT 0, noted TEXT,
                outcome TEXT, reason TEXT, changed_at REAL NOT NULL
            )""",
            "CREATE INDEX note_queue_due ON note_queue (due_at) WHERE due_at IS NOT NULL",
        ],
        ["ALTER TABLE note_queue ADD COLUMN since TEXT"],
        [
            "ALTER TABLE note_queue ADD COLUMN draft TEXT",
            "ALTER TABLE note_queue ADD COLUMN drafted_for TEXT",
        ],
    ],
    key="doc_id",
    documents=("doc_id",),
    survives_restore=True,
)
NOTE_SOURCES = Table(
    name="note_sources",
    migrations=[
        [
            """CREATE TABLE note_sources (
                source TEXT PRIMARY KEY, url TEXT NOT NULL, since TEXT NOT NULL,
                position TEXT NOT NULL DEFAULT '{}', polled_at TEXT, poll_error TEXT
            )"""
        ]
    ],
    key="source",
    survives_restore=True,
)


@dataclass(frozen=True)
class Job:
    """One ticket to look at. However many events it had, it is looked at once."""

    doc_id: str
    source: str
    ticket: str
    events: int  # so far; one that arrives during the work makes the ticket wait again
    announced: bool  # a webhook named it
    failures: int
    writing: bool  # a write was begun, and how it ended is not known
    noted: str | None  # the reference of the last note that was written
    draft: str | None  # the id of a draft that no rep has replied after yet
    drafted_for: str | None  # the reference of its note
    since: str | None  # when its source's notes began, if they were turned off while it waited


def doc_id_of(source: str, ticket: str) -> str:
    return f"{source}:ticket:{ticket}"


class Queue:
    def __init__(self, home: Home) -> None:
        self._tickets, self._sources = NOTE_QUEUE.rows(home, Job), NOTE_SOURCES.open(home)

    def turn_on(self, urls: dict[str, str]) -> None:
        """Record when these sources' notes began. The others keep their queues."""
        rows = self._sources.query("SELECT source, url FROM note_sources")
        if (before := {row["source"]: row["url"] for row in rows}) == urls:
            return
        # Under another address, a poll's position means nothing.
        off = [(name,) for name, url in before.items() if urls.get(name) != url]
        if off:  # else the home may have no table note_sources yet
            self._tickets.execute_many(
                """UPDATE note_queue SET since = (SELECT since FROM note_sources WHERE source = ?1)
                   WHERE source = ?1 AND due_at IS NOT NULL AND since IS NULL""",
                off,
            )
        with self._sources.transaction() as db:
            db.executemany("DELETE FROM note_sources WHERE source = ?", off)
            sql = "INSERT OR IGNORE INTO note_sources (source, url, since) VALUES (?, ?, ?)"
            db.executemany(sql, [(name, url, timestamp()) for name, url in urls.items()])

    def source(self, name: str) -> dict[str, Any] | None:
        """`since`, `position`, `polled_at` and `poll_error`, or None if its notes never began."""
        rows = self._sources.query("SELECT * FROM note_sources WHERE source = ?", [name])
        return {**rows[0], "position": json.loads(rows[0]["position"])} if rows else None

    def polled(self, name: str, position: dict[str, Any], error: str | None = None) -> None:
        self._sources.execute(
            "UPDATE note_sources SET position = ?, polled_at = ?, poll_error = ? WHERE source = ?",
            (json.dumps(position), timestamp(), error, name),
        )

    def add(self, source: str, ticket: str, *, version: str | None = None) -> None:
        """Queue a ticket that a webhook named, or that a poll found in a `version` not yet seen."""
        self._tickets.execute(
            """INSERT INTO note_queue
                   (doc_id, source, ticket, version, announced, due_at, changed_at)
               VALUES (?1, ?2, ?3, ?4, ?4 IS NULL, ?5, ?5)
               ON CONFLICT (doc_id) DO UPDATE
               SET events = events + 1, version = ifnull(?4, version),
                   announced = announced OR ?4 IS NULL, due_at = ifnull(due_at, ?5)
               WHERE ?4 IS NULL OR ?4 IS NOT version""",
            (doc_id_of(source, ticket), source, ticket, version, time.time()),
        )

    def next(self, source: str, *, besides: Collection[str] = ()) -> Job | None:
        """The source's ticket that has waited longest, of those that are due."""
        due = Where(source=source).add("due_at <= ?", time.time())
        due.add("doc_id NOT IN (SELECT value FROM json_each(?))", json.dumps([*besides]))
        return self._tickets.first(due, order="due_at")

    def job(self, doc_id: str, *, due: bool = False) -> Job | None:
        latest = time.time() if due else None
        return self._tickets.first(Where(doc_id=doc_id).add("due_at <= ?", latest))

    def set_draft(self, job: Job, draft: str | None, reference: str | None = None) -> None:
        self._update(job, "draft = ?1, drafted_for = ?2", draft, reference)

    def begin_write(self, job: Job) -> None:
        self._update(job, "writing = 1")

    def finish(self, job: Job, outcome: str, reason: str | None, noted: str | None) -> None:
        """Record the outcome, which a later look that finds nothing to do does not replace."""
        self._update(
            job,
            """due_at = CASE WHEN events = ?1 THEN NULL ELSE ?2 END, changed_at = ?2,
               outcome = CASE WHEN ?3 = 'skipped' AND outcome IN ('written', 'declined')
                              THEN outcome ELSE ?3 END,
               reason = ?4, noted = ifnull(?5, noted), failures = 0, writing = 0, since = NULL""",
            *(job.events, time.time(), outcome, reason, noted),
        )

    def postpone(self, job: Job, seconds: float, reason: str) -> None:
        now = time.time()
        changes = "due_at = ?1, reason = ?2, changed_at = ?3, failures = failures + 1, writing = 0"
        self._update(job, changes, now + seconds, reason, now)

    def prune(self) -> None:
        self._tickets.remove(Where(due_at=None).add("changed_at < ?", time.time() - _KEPT_SECONDS))

    def counts(self, source: str) -> dict[str, int]:
        """How many tickets wait, and how many ended in each way."""
        sql = """SELECT CASE WHEN due_at IS NULL THEN outcome ELSE 'waiting' END, count(*)
                 FROM note_queue WHERE source = ? GROUP BY 1"""
        return {row[0]: row[1] for row in self._tickets.query(sql, [source])}

    def problems(self, source: str, limit: int = 10) -> list[dict[str, str]]:
        """The latest tickets that failed, or wait to be tried again, each with its reason."""
        sql = """SELECT ticket, reason FROM note_queue
                 WHERE source = ? AND (failures > 0 OR outcome = 'failed')
                 ORDER BY changed_at DESC LIMIT ?"""
        return [dict(row) for row in self._tickets.query(sql, [source, limit])]

    def _update(self, job: Job, changes: str, *values: object) -> None:
        sql = f"UPDATE note_queue SET {changes} WHERE doc_id = ?{len(values) + 1}"
        self._tickets.execute(sql, (*values, job.doc_id))
