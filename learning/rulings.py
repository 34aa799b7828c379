"""What the lead has overruled or dismissed, applied to the votes and tickets that reports read."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace

from caselore.core.clock import timestamp
from caselore.core.database import Where
from caselore.core.home import Home
from caselore.core.text.ticket import question_in
from caselore.learning.store import LESSONS, Lesson
from caselore.learning.tickets import PastTicket
from caselore.learning.wording import wording_of
from caselore.state.query_log import LogEntry
from caselore.state.references import digest
from caselore.state.table import Table

DISMISSALS = Table(
    name="dismissals",
    migrations=[
        [
            """CREATE TABLE dismissals (
                id TEXT PRIMARY KEY, answer_id TEXT, ticket TEXT, wording TEXT,
                dismissed_at TEXT NOT NULL
            )"""
        ]
    ],
    key="id",
    answer="answer_id",
    documents=("ticket",),
    time="dismissed_at",
    survives_restore=True,
)


@dataclass(frozen=True, kw_only=True)
class Dismissal:
    """An answer or a ticket whose lesson was deleted, or whose gap was dismissed."""

    answer_id: str | None = None
    ticket: str | None = None
    wording: str | None = None  # for a gap, a digest by which the question is known again
    id: str = ""
    dismissed_at: str = ""


def key_of(question: str) -> str:
    return digest(*wording_of(question_in(question)))


def dismiss(home: Home, dismissals: Iterable[Dismissal]) -> None:
    with closing(DISMISSALS.rows(home, Dismissal)) as rows, rows.transaction():
        for each in dismissals:
            id = digest(each.answer_id, each.ticket, each.wording)
            rows.remove(Where(id=id))
            rows.add(replace(each, id=id, dismissed_at=timestamp()))


def reopen(home: Home, answer_id: str) -> None:
    """A new vote on an answer is a new word, whatever became of the last."""
    with closing(DISMISSALS.rows(home, Dismissal)) as rows:
        rows.remove(Where(answer_id=answer_id, wording=None))


class Rulings:
    def __init__(self, home: Home) -> None:
        dismissals: list[Dismissal] = []
        lessons: list[Lesson] = []
        if home.state_file.exists():
            with closing(DISMISSALS.rows(home, Dismissal)) as rows:
                dismissals = rows.find(Where())
            with closing(LESSONS.rows(home, Lesson)) as taught:
                said = Where().add("(confirmed_at > ? OR wrong IS NOT NULL)", "")
                lessons = taught.find(said, order="confirmed_at")
        self._deleted = {d.answer_id or d.ticket for d in dismissals if not d.wording}
        self.dismissed = {d.wording for d in dismissals if d.wording}
        self.wrong = {x.answer_id: x.wrong for x in lessons if x.wrong}
        self._lead = {
            name: lesson
            for lesson in lessons
            if lesson.confirmed_at and (lesson.helpful or lesson.wrong == "not_covered")
            for name in (lesson.answer_id, lesson.ticket, key_of(lesson.question))
        }

    def entries(self, entries: Iterable[LogEntry]) -> list[LogEntry]:
        """The log with the lead's word in place of a rep's, less the votes that were deleted."""
        kept = []
        for entry in entries:
            if entry.helpful is not None and (word := self._word(entry.id, entry.question)):
                right = word.doc_id if word.helpful else None
                helpful = bool(entry.helpful) and right in entry.cited
                if helpful or right not in entry.cited or entry.id not in self._deleted:
                    kept.append(replace(entry, helpful=helpful, right_doc_id=right))
            elif entry.id not in self._deleted:
                kept.append(entry)
        return kept

    def tickets(self, tickets: Iterable[PastTicket]) -> list[PastTicket]:
        """The tickets with the lead's article in place of their links, less deleted lessons."""
        kept = []
        for ticket in tickets:
            if ticket.articles and (word := self._word(ticket.doc_id, ticket.question)):
                kept.append(replace(ticket, articles=(word.doc_id,) if word.helpful else ()))
            elif ticket.doc_id not in self._deleted:
                kept.append(ticket)
        return kept

    def _word(self, origin: str, question: str) -> Lesson | None:
        return (self._lead.get(key_of(question)) or self._lead.get(origin)) if self._lead else None
