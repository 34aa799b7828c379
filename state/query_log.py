"""What was asked, what was retrieved, and what the rep thought of it.

It holds redacted questions and the ids of documents, never the documents' text.
"""

import json
import sqlite3
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from caselore.core.clock import days_ago, timestamp
from caselore.core.database import Database, Where
from caselore.core.errors import NotFoundError
from caselore.core.home import Home
from caselore.core.records import Answer
from caselore.core.settings.serving import LogSettings
from caselore.core.text import valid_text

_MIGRATIONS = [
    [
        """CREATE TABLE query_log (
            id TEXT PRIMARY KEY, asked_at TEXT NOT NULL, user TEXT, conversation TEXT,
            namespaces TEXT NOT NULL, outsider INTEGER NOT NULL, question TEXT NOT NULL,
            snapshot TEXT, answered INTEGER NOT NULL, notice TEXT, confidence REAL NOT NULL,
            retrieved TEXT NOT NULL, cited TEXT NOT NULL, helpful INTEGER, right_doc_id TEXT
        )""",
        "CREATE INDEX query_log_by_time ON query_log (asked_at)",
    ]
]


@dataclass(frozen=True, kw_only=True)
class LogEntry:
    id: str
    asked_at: str
    user: str | None
    conversation: str | None
    namespaces: list[str]
    outsider: bool  # asked with a public key, so its feedback never becomes a label
    question: str
    snapshot: str | None
    answered: bool
    notice: str | None
    confidence: float
    retrieved: list[str]
    cited: list[str]
    helpful: bool | None
    right_doc_id: str | None


class QueryLog:
    def __init__(self, home: Home, settings: LogSettings) -> None:
        self._database = Database(home.state_file, "query_log", _MIGRATIONS)
        self._settings = settings

    def record(
        self,
        answer: Answer,
        *,
        question: str,
        user: str | None = None,
        conversation: str | None = None,
        namespaces: Sequence[str] = (),
        outsider: bool = False,
    ) -> None:
        """Log an answer to a question that is already redacted, and drop expired entries."""
        if not self._settings.enabled:
            return
        cited = sorted({number for sentence in answer.sentences for number in sentence.citations})
        row = (
            answer.id,
            timestamp(),
            user,
            conversation,
            json.dumps(list(namespaces)),
            outsider,
            valid_text(question),
            answer.snapshot,
            answer.answered,
            answer.notice and answer.notice.code,
            answer.confidence,
            json.dumps(list(dict.fromkeys(hit.doc_id for hit in answer.sources))),
            json.dumps(list(dict.fromkeys(answer.sources[n - 1].doc_id for n in cited))),
        )
        with self._database.transaction() as db:
            db.execute(f"INSERT INTO query_log VALUES ({'?, ' * len(row)}NULL, NULL)", row)
            db.execute("DELETE FROM query_log WHERE asked_at < ?", [self._oldest_kept()])

    def get(self, answer_id: str, user: str | None) -> LogEntry:
        sql = "SELECT * FROM query_log WHERE id = ? AND user IS ?"
        if rows := self._database.query(sql, [valid_text(answer_id), user]):
            return _entry(rows[0])
        raise NotFoundError("The log holds no answer of yours with that id; ask again first.")

    def set_feedback(
        self, answer_id: str, user: str | None, *, helpful: bool | None, doc_id: str | None
    ) -> None:
        entry = self.get(answer_id, user)
        with self._database.transaction() as db:
            sql = "UPDATE query_log SET helpful = ?, right_doc_id = ? WHERE id = ?"
            db.execute(sql, [helpful, doc_id, entry.id])

    def entries(self) -> list[LogEntry]:
        """Every entry within the retention period, oldest first."""
        return self.find(Where().add("asked_at >= ?", self._oldest_kept()))

    def find(self, where: Where) -> list[LogEntry]:
        """The matching entries, expired or not, oldest first."""
        sql = f"SELECT * FROM query_log WHERE {where.sql} ORDER BY asked_at, rowid"
        return [_entry(row) for row in self._database.query(sql, where.values)]

    def remove(self, where: Where) -> list[str]:
        """Remove the matching entries, and return their ids."""
        rows = self._database.query(f"SELECT id FROM query_log WHERE {where.sql}", where.values)
        if ids := [row["id"] for row in rows]:
            with self._database.transaction() as db:
                db.executemany("DELETE FROM query_log WHERE id = ?", zip(ids))
        return ids

    def remove_expired(self) -> list[str]:
        return self.remove(Where().add("asked_at < ?", self._oldest_kept()))

    def unlink(self, gone: Collection[str]) -> None:
        """Take sources out of every entry. The question and the feedback stay."""
        where = Where().overlaps("json_insert(retrieved, '$[#]', right_doc_id)", gone)
        if not self.find(where):
            return
        with self._database.transaction() as db:
            rows = db.execute(f"SELECT * FROM query_log WHERE {where.sql}", where.values)
            for entry in map(_entry, rows.fetchall()):
                db.execute(
                    "UPDATE query_log SET retrieved = ?, cited = ?, right_doc_id = ? WHERE id = ?",
                    [
                        json.dumps([name for name in entry.retrieved if name not in gone]),
                        json.dumps([name for name in entry.cited if name not in gone]),
                        None if entry.right_doc_id in gone else entry.right_doc_id,
                        entry.id,
                    ],
                )

    def rewrite(self, redact: Callable[[str], str]) -> None:
        """Redact every question again."""
        rows = self._database.query("SELECT id, question FROM query_log")
        changed = [(text, id) for id, old in rows if (text := redact(old)) != old]
        with self._database.transaction() as db:
            db.executemany("UPDATE query_log SET question = ? WHERE id = ?", changed)

    def _oldest_kept(self) -> str:
        return days_ago(self._settings.retention_days)


def _entry(row: sqlite3.Row) -> LogEntry:
    fields = dict(row)
    fields |= {name: json.loads(row[name]) for name in ("namespaces", "retrieved", "cited")}
    flags = ("outsider", "answered", "helpful")
    fields |= {name: bool(row[name]) for name in flags if row[name] is not None}
    return LogEntry(**fields)
