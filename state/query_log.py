"""What was asked, what was retrieved, and what the rep thought of it.

It holds redacted questions and the ids of documents, never the documents' text.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from caselore.core.clock import days_ago, timestamp
from caselore.core.database import Where
from caselore.core.errors import NotFoundError
from caselore.core.home import Home
from caselore.core.records import Answer
from caselore.core.settings.serving import LogSettings
from caselore.core.text import valid_text
from caselore.state import references
from caselore.state.revisions import note_revised
from caselore.state.rows import Rows

_MIGRATIONS = [
    [
        """CREATE TABLE query_log (
            id TEXT PRIMARY KEY, asked_at TEXT NOT NULL, user TEXT, conversation TEXT,
            namespaces TEXT NOT NULL, outsider INTEGER NOT NULL, question TEXT NOT NULL,
            snapshot TEXT, answered INTEGER NOT NULL, notice TEXT, confidence REAL NOT NULL,
            retrieved TEXT NOT NULL, cited TEXT NOT NULL, helpful INTEGER, right_doc_id TEXT
        )""",
        "CREATE INDEX query_log_by_time ON query_log (asked_at)",
    ],
    # The length finds a question that was asked again, and is no second copy of its words.
    ["CREATE INDEX query_log_by_conversation ON query_log (conversation, length(question))"],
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
    helpful: bool | None = None
    right_doc_id: str | None = None


class QueryLog:
    def __init__(self, home: Home, settings: LogSettings) -> None:
        self._rows = Rows(home, "query_log", _MIGRATIONS, LogEntry)
        self._home, self._settings = home, settings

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
        entry = LogEntry(
            id=answer.id,
            asked_at=timestamp(),
            user=user,
            conversation=conversation,
            namespaces=list(namespaces),
            outsider=outsider,
            question=valid_text(question),
            snapshot=answer.snapshot,
            answered=answer.answered,
            notice=answer.notice.code if answer.notice else None,
            confidence=answer.confidence,
            retrieved=list(dict.fromkeys(hit.doc_id for hit in answer.sources)),
            cited=list(dict.fromkeys(answer.sources[n - 1].doc_id for n in cited)),
        )
        with self._rows.transaction():
            self._rows.add(entry)
            self._rows.remove(Where().add("asked_at < ?", self._oldest_kept()))

    def get(self, answer_id: str, user: str | None) -> LogEntry:
        if entry := self._rows.first(Where(id=valid_text(answer_id), user=user)):
            return entry
        raise NotFoundError("The log holds no answer of yours with that id; ask again first.")

    def set_feedback(
        self, answer_id: str, user: str | None, *, helpful: bool | None, doc_id: str | None
    ) -> None:
        entry = self.get(answer_id, user)
        note_revised(self._home, references.of_vote(entry.id))
        self._rows.change(Where(id=entry.id), helpful=helpful, right_doc_id=doc_id)

    def entries(self) -> list[LogEntry]:
        """Every entry within the retention period, oldest first."""
        return self.find(Where().add("asked_at >= ?", self._oldest_kept()))

    def find(self, where: Where) -> list[LogEntry]:
        """The matching entries, expired or not, oldest first."""
        return self._rows.find(where, order="asked_at, rowid")

    def remove(self, where: Where) -> list[str]:
        """Remove the matching entries, and return their ids."""
        if ids := [entry.id for entry in self.find(where)]:
            self._rows.remove(Where().among("id", ids))
        return ids

    def remove_expired(self) -> list[str]:
        return self.remove(Where().add("asked_at < ?", self._oldest_kept()))

    def unlink(self, gone: Collection[str]) -> None:
        """Take sources out of every entry. The question and the feedback stay."""
        end = "'$[' || json_array_length(retrieved) || ']'"  # SQLite before 3.31 has no short form
        where = Where().overlaps(f"json_insert(retrieved, {end}, right_doc_id)", gone)
        if not self.find(where):
            return
        with self._rows.transaction():
            for entry in self.find(where):
                self._rows.change(
                    Where(id=entry.id),
                    retrieved=[name for name in entry.retrieved if name not in gone],
                    cited=[name for name in entry.cited if name not in gone],
                    right_doc_id=None if entry.right_doc_id in gone else entry.right_doc_id,
                )

    def refile(
        self, user: str | None, conversation: str, renamed: Callable[[list[str]], list[str]]
    ) -> list[str]:
        """Give other customers to a conversation's entries, and return their ids."""
        with self._rows.transaction():
            for entry in (entries := self.find(Where(user=user, conversation=conversation))):
                self._rows.change(Where(id=entry.id), namespaces=renamed(entry.namespaces))
        return [entry.id for entry in entries]

    def rewrite(self, redact: Callable[[str], str]) -> None:
        """Redact every question again."""
        rows = self._rows.query("SELECT id, question FROM query_log")
        changed = [(text, id) for id, old in rows if (text := redact(old)) != old]
        self._rows.execute_many("UPDATE query_log SET question = ? WHERE id = ?", changed)

    def _oldest_kept(self) -> str:
        return days_ago(self._settings.retention_days)
