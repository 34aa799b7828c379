"""The stored lessons and replies.

A lesson says that an article answers a question, or that it does not. A reply is one that a rep
offered, and that an admin may approve for other customers.
"""

import json
import sqlite3
import threading
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from caselore.core.database import Where
from caselore.core.home import Home
from caselore.core.records import LessonCredit, LessonOrigin
from caselore.state.table import Table

# Triggers note every change, an erasure's too, so that each process can tell that its copy is old.
_CHANGES = [
    "CREATE TABLE lesson_changes (token INTEGER, has_old_votes INTEGER, tickets TEXT)",
    "INSERT INTO lesson_changes VALUES (random(), 1, NULL)",
    *(
        f"CREATE TRIGGER lessons_{event} AFTER {event} ON lessons "
        "BEGIN UPDATE lesson_changes SET token = random(); END"
        for event in ("insert", "update", "delete")
    ),
    """CREATE TRIGGER lessons_revised AFTER UPDATE OF question, doc_id, vector ON lessons
       BEGIN UPDATE lessons SET revision = random() WHERE id = new.id; END""",
]
LESSONS = Table(
    name="lessons",
    tables=("lesson_changes",),
    migrations=[
        [
            """CREATE TABLE lessons (
                id TEXT PRIMARY KEY, revision INTEGER NOT NULL DEFAULT (random()),
                question TEXT NOT NULL, doc_id TEXT NOT NULL, helpful INTEGER NOT NULL,
                origin TEXT NOT NULL, taught_at TEXT NOT NULL, user TEXT, ticket TEXT,
                answer_id TEXT, conversation TEXT, namespaces TEXT NOT NULL,
                article TEXT NOT NULL, encoder TEXT, vector BLOB, ranking BLOB
            )""",
            "CREATE INDEX lessons_by_revision ON lessons (revision)",
            "CREATE INDEX lessons_by_answer ON lessons (answer_id)",
            *_CHANGES,
        ]
    ],
    key="id",
    text=("question",),
    derived=("encoder", "vector", "ranking"),
    customers=("namespaces",),
    users=("user",),
    conversation="conversation",
    answer="answer_id",
    documents=("doc_id", "ticket"),
    time="taught_at",
    json=("namespaces",),
)


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """The fields of `to_dict` are public and stable."""

    id: str
    question: str  # redacted
    doc_id: str
    helpful: bool  # False: it counts against the article
    origin: LessonOrigin
    taught_at: str
    user: str | None = None
    ticket: str | None = None
    answer_id: str | None = None
    title: str | None = None  # of the article; None while it is not in the knowledge
    conversation: str | None = None
    namespaces: tuple[str, ...] = ()
    article: str = ""  # digests by which the article is known again after a rename
    encoder: str | None = None
    vector: bytes | None = field(default=None, repr=False)
    ranking: bytes | None = field(default=None, repr=False)  # what was ranked without lessons

    @property
    def credit(self) -> LessonCredit:
        return LessonCredit(**{own.name: getattr(self, own.name) for own in fields(LessonCredit)})

    def to_dict(self) -> dict[str, Any]:
        names = ("question", "doc_id", "title", "helpful", "answer_id")
        return asdict(self.credit) | {name: getattr(self, name) for name in names}


_COLUMNS = [own.name for own in fields(Lesson) if own.name != "title"]


class LessonStore:
    def __init__(self, home: Home) -> None:
        self._database, self._lock = LESSONS.open(home), threading.Lock()
        self._file = home.state_file
        self._token: int | None = None
        self._by_revision: dict[int, Lesson] = {}
        self._all: tuple[Lesson, ...] = ()

    def all(self) -> tuple[Lesson, ...]:
        """Every lesson, oldest first. It is the same tuple for as long as none changes."""
        with self._lock:
            token = self._database.query("SELECT token FROM lesson_changes")[0][0]
            if token != self._token:
                kept = {row[0] for row in self._database.query("SELECT revision FROM lessons")}
                known = {r: lesson for r, lesson in self._by_revision.items() if r in kept}
                new = Where().among("revision", list(kept - known.keys()))
                rows = self._database.query(
                    f"SELECT * FROM lessons WHERE {new.sql} ORDER BY rowid", new.values
                )
                known |= {row["revision"]: _lesson(row) for row in rows}
                self._token, self._by_revision = token, known
                self._all = tuple(sorted(known.values(), key=lambda lesson: lesson.taught_at))
            return self._all

    def awaits_old_votes(self) -> bool:
        """Whether the log may hold votes from before there were lessons. `put` ends that."""
        sql = "SELECT has_old_votes FROM lesson_changes"
        return self._file.exists() and bool(self._database.query(sql)[0][0])

    def tickets_read(self) -> str | None:
        """The digest of the tickets that were last learned from."""
        digest: str | None = self._database.query("SELECT tickets FROM lesson_changes")[0][0]
        return digest

    def note_tickets_read(self, digest: str) -> None:
        with self._database.transaction() as db:
            db.execute("UPDATE lesson_changes SET tickets = ?", [digest])

    def put(self, lessons: Sequence[Lesson], replacing: Collection[str] = ()) -> None:
        """Store new lessons, and drop those with the given ids, in one step."""
        marks = ", ".join("?" * len(_COLUMNS))
        with self._database.transaction() as db:
            db.execute("UPDATE lesson_changes SET has_old_votes = 0")
            db.executemany("DELETE FROM lessons WHERE id = ?", zip(replacing))
            sql = f"INSERT OR IGNORE INTO lessons ({', '.join(_COLUMNS)}) VALUES ({marks})"
            db.executemany(sql, map(_row, lessons))

    def update(self, lessons: Iterable[Lesson]) -> None:
        """Store what was derived again. A lesson that was erased or reworded meanwhile stays so."""
        names = ("doc_id", "article", "encoder", "vector", "ranking")
        columns = ", ".join(f"{name} = ?" for name in names)
        sql = f"UPDATE lessons SET {columns} WHERE id = ? AND question = ?"
        rows = [[getattr(lesson, n) for n in (*names, "id", "question")] for lesson in lessons]
        with self._database.transaction() as db:
            db.executemany(sql, rows)


def _row(lesson: Lesson) -> list[Any]:
    values = {name: getattr(lesson, name) for name in _COLUMNS}
    return list((values | {"namespaces": json.dumps(lesson.namespaces)}).values())


def _lesson(row: sqlite3.Row) -> Lesson:
    values = {name: row[name] for name in _COLUMNS}
    values |= {"helpful": bool(row["helpful"]), "namespaces": tuple(json.loads(row["namespaces"]))}
    return Lesson(**values)


Status = Literal["offered", "approved", "held"]
REPLIES = Table(
    name="replies",
    migrations=[
        [
            """CREATE TABLE replies (
                id TEXT PRIMARY KEY, question TEXT NOT NULL, text TEXT NOT NULL,
                doc_ids TEXT NOT NULL, articles TEXT NOT NULL, status TEXT NOT NULL, reason TEXT,
                offered_by TEXT, offered_at TEXT NOT NULL, approved_by TEXT, approved_at TEXT,
                answer_id TEXT NOT NULL, conversation TEXT, namespaces TEXT NOT NULL,
                encoder TEXT, vector BLOB
            )"""
        ]
    ],
    key="id",
    text=("question", "text"),
    derived=("encoder", "vector"),
    customers=("namespaces",),
    users=("offered_by", "approved_by"),
    conversation="conversation",
    answer="answer_id",
    documents=("doc_ids",),
    time="offered_at",
    json=("doc_ids", "articles", "namespaces"),
)


@dataclass(frozen=True, kw_only=True)
class Reply:
    """The fields of `to_dict` are public and stable."""

    id: str
    question: str
    text: str  # without greeting, signature, names or the customer's details
    doc_ids: tuple[str, ...]  # the public articles that it rests on
    status: Status = "offered"
    reason: str | None = None  # why it is held
    offered_by: str | None
    offered_at: str
    approved_by: str | None = None
    approved_at: str | None = None
    articles: tuple[str, ...] = ()  # each article's fingerprint when the reply was last judged
    answer_id: str
    conversation: str | None = None
    namespaces: tuple[str, ...] = ()
    encoder: str | None = None
    vector: bytes | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        shown = _REPLY_COLUMNS[: _REPLY_COLUMNS.index("articles")]
        return {name: getattr(self, name) for name in shown} | {"doc_ids": list(self.doc_ids)}


_REPLY_COLUMNS = [own.name for own in fields(Reply)]


class ReplyStore:
    def __init__(self, home: Home) -> None:
        self._database = REPLIES.open(home)

    def find(self, where: Where) -> list[Reply]:
        """The matching replies, newest first."""
        sql = f"SELECT * FROM replies WHERE {where.sql} ORDER BY offered_at DESC, rowid DESC"
        return [_reply(row) for row in self._database.query(sql, where.values)]

    def add(self, reply: Reply) -> None:
        """Store a reply, in place of one that is still waiting for the same answer."""
        values = _values({name: getattr(reply, name) for name in _REPLY_COLUMNS})
        with self._database.transaction() as db:
            waiting = "answer_id = ? AND status = 'offered'"
            db.execute(f"DELETE FROM replies WHERE {waiting}", [reply.answer_id])
            marks = ", ".join("?" * len(values))
            db.execute(
                f"INSERT INTO replies ({', '.join(_REPLY_COLUMNS)}) VALUES ({marks})", values
            )

    def change(self, id: str, **changes: Any) -> None:
        with self._database.transaction() as db:
            sql = f"UPDATE replies SET {', '.join(f'{name} = ?' for name in changes)} WHERE id = ?"
            db.execute(sql, [*_values(changes), id])


def _values(values: dict[str, Any]) -> list[Any]:
    return [json.dumps(value) if name in REPLIES.json else value for name, value in values.items()]


def _reply(row: sqlite3.Row) -> Reply:
    values: dict[str, Any] = {name: row[name] for name in _REPLY_COLUMNS}
    values |= {name: tuple(json.loads(row[name])) for name in REPLIES.json}
    return Reply(**values)
