"""The stored lessons and replies.

A lesson is one voice's word on a question: that an article answers it, or what was wrong with
the answer. A reply is the team's own words, which other customers get once they are approved.
"""

import json
import sqlite3
import threading
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from caselore.core.database import Where
from caselore.core.home import Home
from caselore.core.records import Hit, LessonCredit, LessonOrigin, ReplyCredit, Wrong
from caselore.core.text import first_words
from caselore.state import references
from caselore.state.repeats import Repeats
from caselore.state.rows import NOT_STORED
from caselore.state.storage import Storage
from caselore.state.store import Erasure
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
        ],
        [
            "ALTER TABLE lessons ADD COLUMN wrong TEXT",
            "ALTER TABLE lessons ADD COLUMN section TEXT",
            "ALTER TABLE lessons ADD COLUMN confirmed_at TEXT",
            # Only `lessons add` made a correction that came from no answer.
            "UPDATE lessons SET confirmed_at = taught_at "
            "WHERE origin = 'correction' AND answer_id IS NULL",
            """CREATE TRIGGER lessons_confirmed AFTER UPDATE OF confirmed_at ON lessons
               BEGIN UPDATE lessons SET revision = random() WHERE id = new.id; END""",
        ],
        ["CREATE INDEX lessons_by_conversation ON lessons (conversation)"],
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
    helpful: bool  # whether the article answers the question
    wrong: Wrong | None = None  # for "not_covered", the article is the one that came first
    section: str | None = None  # the heading of the part that answers
    confirmed_at: str | None = None  # when the lead taught or confirmed it
    origin: LessonOrigin
    taught_at: str
    user: str | None = None
    ticket: str | None = None
    answer_id: str | None = None
    title: str | None = field(default=None, metadata=NOT_STORED)  # None if the article has gone
    conversation: str | None = None
    namespaces: tuple[str, ...] = ()
    article: str = ""  # digests by which the article is known again after a rename
    encoder: str | None = None
    vector: bytes | None = field(default=None, repr=False)
    ranking: bytes | None = field(default=None, repr=False)  # what was ranked without lessons

    @property
    def is_complaint(self) -> bool:
        """Whether it finds fault and gives no remedy. That lapses when the article changes."""
        is_mended = self.helpful and (self.section or not self.wrong)
        return not is_mended and self.wrong != "not_covered"

    @property
    def credit(self) -> LessonCredit:
        return LessonCredit(**{own.name: getattr(self, own.name) for own in fields(LessonCredit)})

    def to_dict(self) -> dict[str, Any]:
        names = ("question", "doc_id", "title", "helpful", "wrong", "section", "answer_id")
        return asdict(self.credit) | {name: getattr(self, name) for name in names}


Status = Literal["offered", "imported", "approved", "held"]


def _name_origins(db: sqlite3.Connection) -> None:
    """Earlier releases did not record that a reply was made of another, so its words must tell."""
    repeats, origins = Repeats(db), dict[str, set[str]]()
    sql = "SELECT id, text, offered_at FROM replies WHERE origin = 'offered' ORDER BY 3, rowid"
    for id, text, offered_at in db.execute(sql).fetchall():
        earlier = repeats.within(text, offered_at) & origins.keys()
        found = origins[references.of_reply(id)] = earlier.union(*(origins[r] for r in earlier))
        db.execute("UPDATE replies SET origins = ? WHERE id = ?", [json.dumps(sorted(found)), id])


class _ReplyTable(Table):
    def erase(self, storage: Storage, erasure: Erasure) -> None:
        """Those that were made of a reply, and outlast it, stay within its customers' reach."""
        with closing(self.rows(storage.home, Reply)) as replies:
            for id, gone in self.reached(storage.home, erasure).items():
                customers = {*map(references.of_namespace, gone["namespaces"])}
                for heir in offered_from(storage.home, {references.of_reply(str(id))}):
                    replies.change(Where(id=heir.id), origins=sorted({*heir.origins, *customers}))
        super().erase(storage, erasure)


REPLIES = _ReplyTable(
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
        ],
        [
            "ALTER TABLE replies ADD COLUMN applies TEXT NOT NULL DEFAULT ''",
            "ALTER TABLE replies ADD COLUMN origin TEXT NOT NULL DEFAULT 'offered'",
            "ALTER TABLE replies ADD COLUMN macro TEXT",
            "ALTER TABLE replies ADD COLUMN addresses TEXT NOT NULL DEFAULT '[]'",
        ],
        [
            "ALTER TABLE replies ADD COLUMN origins TEXT NOT NULL DEFAULT '[]'",
            "CREATE INDEX replies_by_conversation ON replies (conversation)",
            "CREATE INDEX replies_by_answer ON replies (answer_id)",
            _name_origins,
        ],
    ],
    key="id",
    text=("question", "text", "applies"),
    derived=("encoder", "vector"),
    customers=("namespaces",),
    users=("offered_by", "approved_by"),
    conversation="conversation",
    answer="answer_id",
    documents=("doc_ids", "macro"),
    time="offered_at",
    json=("doc_ids", "articles", "namespaces", "origins"),
)


@dataclass(frozen=True, kw_only=True)
class Reply:
    """The fields of `to_dict` are public and stable."""

    id: str
    question: str  # of a macro, its title
    text: str  # without the customer's name and details
    applies: str = ""  # when it is true, in the lead's words
    doc_ids: tuple[str, ...] = ()  # any public articles that it rests on
    status: Status = "offered"
    reason: str | None = None  # why it is held
    origin: Literal["offered", "written", "macro"] = "offered"
    offered_by: str | None = None
    offered_at: str = ""
    approved_by: str | None = None
    approved_at: str | None = None
    articles: tuple[str, ...] = ()  # each article's fingerprint when the reply was last judged
    macro: str | None = None  # the id of its document in the snapshot
    addresses: tuple[str, ...] = ()  # the team's own, which the stored text only points to
    origins: tuple[str, ...] = ()  # the replies behind its draft, and the customers of deleted ones
    answer_id: str = ""
    conversation: str | None = None
    namespaces: tuple[str, ...] = ()
    encoder: str | None = None
    vector: bytes | None = field(default=None, repr=False)

    @property
    def doc_id(self) -> str:
        """Its name among an answer's sources."""
        return self.macro or f"reply:{self.id}"

    @property
    def is_in_use(self) -> bool:
        """An imported macro is used for reps, though nobody has approved it."""
        return self.status in ("approved", "imported")

    @property
    def hit(self) -> Hit:
        """It as a source. The question is another customer's, so it is never the title."""
        title = self.question if self.macro else self.applies
        return Hit(
            doc_id=self.doc_id,
            chunk_id=self.doc_id,
            title=title or f"Saved reply: {first_words(self.text, 8)}",
            text=self.text,
            kind="reply",
            audience="public",
        )

    @property
    def credit(self) -> ReplyCredit:
        when = self.approved_at or ""
        return ReplyCredit(id=self.id, approved_by=self.approved_by, approved_at=when)

    def to_dict(self) -> dict[str, Any]:
        names = [own.name for own in fields(self)]
        shown = names[: names.index("articles")]
        return {name: getattr(self, name) for name in shown} | {"doc_ids": list(self.doc_ids)}


def offered_from(home: Home, origins: Collection[str]) -> list[Reply]:
    with closing(REPLIES.rows(home, Reply)) as replies:
        return replies.find(Where().overlaps("origins", origins)) if origins else []


def names_a_reply(doc_id: str) -> bool:
    """Whether a source's id has the form of a saved reply's, or of a macro's."""
    return doc_id.startswith("reply:") or ":reply:" in doc_id


class LessonStore:
    def __init__(self, home: Home) -> None:
        self._rows, self._lock = LESSONS.rows(home, Lesson), threading.Lock()
        self._file = home.state_file
        self._token: int | None = None
        self._by_revision: dict[int, Lesson] = {}
        self._all: tuple[Lesson, ...] = ()

    def all(self) -> tuple[Lesson, ...]:
        """Every lesson, oldest first. It is the same tuple for as long as none changes."""
        with self._lock:
            token = self._rows.query("SELECT token FROM lesson_changes")[0][0]
            if token != self._token:
                kept = {row[0] for row in self._rows.query("SELECT revision FROM lessons")}
                known = {r: lesson for r, lesson in self._by_revision.items() if r in kept}
                new = Where().among("revision", list(kept - known.keys()))
                rows = self._rows.query(
                    f"SELECT * FROM lessons WHERE {new.sql} ORDER BY rowid", new.values
                )
                known |= {row["revision"]: self._rows.parse(row) for row in rows}
                self._token, self._by_revision = token, known
                self._all = tuple(sorted(known.values(), key=lambda lesson: lesson.taught_at))
            return self._all

    def of_answer(self, answer_id: str) -> list[Lesson]:
        return self._rows.find(Where(answer_id=answer_id), order="taught_at, rowid")

    def awaits_old_votes(self) -> bool:
        """Whether the log may hold votes from before there were lessons. `put` ends that."""
        sql = "SELECT has_old_votes FROM lesson_changes"
        return self._file.exists() and bool(self._rows.query(sql)[0][0])

    def tickets_read(self) -> str | None:
        """The digest of the tickets that were last learned from."""
        digest: str | None = self._rows.query("SELECT tickets FROM lesson_changes")[0][0]
        return digest

    def note_tickets_read(self, digest: str) -> None:
        self._rows.execute("UPDATE lesson_changes SET tickets = ?", [digest])

    def put(self, lessons: Sequence[Lesson], replacing: Collection[str] = ()) -> None:
        """Store new lessons, and drop those with the given ids, in one step."""
        with self._rows.transaction() as db:
            db.execute("UPDATE lesson_changes SET has_old_votes = 0")
            self._rows.remove(Where().among("id", replacing))
            for lesson in lessons:
                if not self._rows.first(Where(id=lesson.id)):
                    self._rows.add(lesson)

    def confirm(self, id: str, when: str) -> None:
        self._rows.change(Where(id=id), confirmed_at=when)

    def update(self, lessons: Iterable[Lesson]) -> None:
        """Store what was derived again. A lesson that was erased or reworded meanwhile stays so."""
        with self._rows.transaction():
            for lesson in lessons:
                derived = {n: getattr(lesson, n) for n in ("doc_id", "article", *LESSONS.derived)}
                self._rows.change(Where(id=lesson.id, question=lesson.question), **derived)
