"""What became of each answer, without its words, so that counts outlive the query log."""

import json
import sqlite3
from collections import Counter
from contextlib import closing
from typing import Any, Literal

from caselore.core.clock import days_ago, timestamp
from caselore.core.database import Where
from caselore.core.home import Home
from caselore.core.records import Answer
from caselore.state import references
from caselore.state.storage import Storage
from caselore.state.store import Erasure, Record
from caselore.state.table import Table

FrontDoor = Literal["python", "cli", "http", "console", "mcp", "helpdesk"]
DraftOutcome = Literal["dropped", "copied", "edited"]
Grouping = Literal["day", "user", "front_door", "doc_id"]
Groups = dict[str | None, dict[str, int]]

_REPEAT_DAYS = 1 / 24
_MIGRATIONS = [
    [
        # `question_id` is the id of the first answer to the question. The two digests recognise
        # a repeat, and are cleared when it is too late for one.
        """CREATE TABLE usage (
            answer_id TEXT PRIMARY KEY, question_id TEXT NOT NULL, asked_at TEXT NOT NULL,
            user TEXT, front_door TEXT, answered INTEGER NOT NULL, certainty TEXT, doc_id TEXT,
            helpful INTEGER, reviewed INTEGER NOT NULL DEFAULT 0, draft TEXT,
            question_digest TEXT, conversation_digest TEXT
        )""",
        "CREATE INDEX usage_repeatable ON usage (asked_at) WHERE question_digest IS NOT NULL",
        "CREATE INDEX usage_drafts ON usage (question_id) WHERE draft IS NOT NULL",
        "CREATE INDEX usage_rejected ON usage (asked_at) WHERE helpful = 0",
    ]
]
_NO_DIGESTS = "question_digest = NULL, conversation_digest = NULL"
_FIRST = "answer_id = question_id"
_CONDITIONS = {
    "questions": _FIRST,
    "answered": f"{_FIRST} AND answered",
    "declined": f"{_FIRST} AND NOT answered",
    "sure": f"{_FIRST} AND certainty = 'sure'",
    "check": f"{_FIRST} AND certainty = 'check'",
    "helpful": "helpful = 1",
    "not_helpful": "helpful = 0",
    "drafts_copied": "draft = 'copied'",
    "drafts_edited": "draft = 'edited'",
    "drafts_dropped": "draft = 'dropped'",
}
_KEYS: dict[Grouping, str] = {
    "day": "substr(asked_at, 1, 10)",
    "user": "user",
    "front_door": "front_door",
    "doc_id": "doc_id",
}
COUNTS = tuple(_CONDITIONS)
# Before there were counts, the console logged a draft as the same question with no conversation.
_FROM_QUERY_LOG = """
    INSERT OR IGNORE INTO usage (answer_id, question_id, asked_at, user, answered, doc_id, helpful)
    SELECT id, CASE
        WHEN conversation IS NULL AND lag(conversation) OVER same IS NOT NULL
        AND julianday(asked_at) - julianday(lag(asked_at) OVER same) < ?
        THEN lag(id) OVER same ELSE id
    END, asked_at, user, answered, json_extract(cited, '$[0]'), helpful
    FROM query_log WINDOW same AS (PARTITION BY user, question ORDER BY asked_at, rowid)
"""


class _UsageTable(Table):
    """Erasure takes the names out of a row, and leaves it to be counted."""

    def find(self, storage: Storage, erasure: Erasure) -> list[Record]:
        return []

    def erase(self, storage: Storage, erasure: Erasure) -> None:
        if not storage.home.state_file.exists():
            return
        subject = erasure.subject
        with closing(self.open(storage.home)) as database, database.transaction() as db:
            names = db.execute("SELECT DISTINCT user FROM usage") if subject else ()
            users = [n for (n,) in names if subject and subject.covers([], [n], None, None)]
            before = subject.before if subject else None
            emptied = {
                "doc_id = NULL": Where().among("doc_id", erasure.documents),
                "user = NULL": Where().among("user", users).add("asked_at < ?", before),
                _NO_DIGESTS: Where().among("answer_id", erasure.answers),
            }
            for columns, where in emptied.items():
                db.execute(f"UPDATE usage SET {columns} WHERE {where.sql}", where.values)


USAGE = _UsageTable(name="usage", migrations=_MIGRATIONS, key="answer_id")


class UsageCounts:
    """One row for each answer. A draft or a switch of article shares its question's id."""

    def __init__(self, home: Home) -> None:
        self._home, self._database = home, USAGE.open(home)
        self._start_from_query_log()

    def count_answer(
        self,
        answer: Answer,
        *,
        question: str,
        user: str | None,
        conversation: str | None,
        front_door: FrontDoor,
        may_repeat: bool,
        repeat_of: str | None = None,
    ) -> None:
        """Count an answer.

        One that `may_repeat` is no new question if the user asked the same within the hour.
        """
        digests = (
            references.digest(user, front_door, question),
            conversation and references.digest(conversation),
        )
        with self._database.transaction() as db:
            db.execute(
                f"UPDATE usage SET {_NO_DIGESTS} "
                "WHERE question_digest IS NOT NULL AND asked_at < ?",
                [days_ago(_REPEAT_DAYS)],
            )
            first = repeat_of or (may_repeat and _asked_lately(db, *digests)) or answer.id
            outcome = (answer.answered, answer.certainty, _article_of(answer))
            db.execute(
                "REPLACE INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, 0, NULL, ?, ?)",
                [answer.id, first, timestamp(), user, front_door, *outcome, *digests],
            )

    def count_vote(self, answer_id: str, helpful: bool | None) -> None:
        """Replace the vote on an answer. None takes it back."""
        sql = "UPDATE usage SET helpful = ?, reviewed = 0 WHERE answer_id = ?"
        self._database.execute(sql, [helpful, answer_id])

    def count_draft(self, question_id: str, answer_id: str, outcome: DraftOutcome) -> None:
        """Keep one outcome for each question. Its draft counts as dropped until one is copied."""
        with self._database.transaction() as db:
            sent = "SELECT 1 FROM usage WHERE question_id = ? AND draft != 'dropped'"
            if outcome == "dropped" and db.execute(sent, [question_id]).fetchone():
                return
            clear = "UPDATE usage SET draft = NULL WHERE question_id = ? AND draft IS NOT NULL"
            db.execute(clear, [question_id])
            db.execute("UPDATE usage SET draft = ? WHERE answer_id = ?", [outcome, answer_id])

    def count_fate(self, answer_id: str, outcome: DraftOutcome) -> None:
        """Record what a rep made of a note's draft."""
        self._database.execute(
            "UPDATE usage SET draft = ? WHERE answer_id = ?", [outcome, answer_id]
        )

    def grouped(self, since: str) -> dict[Grouping, Groups]:
        """The counts of each day, user, front door and article, from a UTC date on."""
        # One scan that hands over whole columns takes half the time of four GROUP BY queries,
        # and their totals cannot disagree. A row's bits say which counts it belongs to.
        bits = " + ".join(
            f"CASE WHEN {test} THEN {1 << n} ELSE 0 END"
            for n, test in enumerate(_CONDITIONS.values())
        )
        columns = ", ".join(f"json_group_array({column})" for column in (bits, *_KEYS.values()))
        # On a connection of its own, so that no question waits for the lead's page.
        with closing(USAGE.open(self._home)) as reader:
            (row,) = reader.query(f"SELECT {columns} FROM usage WHERE asked_at >= ?", [since])
        kinds, *keys = map(json.loads, row)
        return {by: _tally(names, kinds) for by, names in zip(_KEYS, keys, strict=True)}

    def rejected(self, *, limit: int, offset: int) -> tuple[list[dict[str, Any]], int]:
        """A page of the answers voted down and not reviewed, newest first, and their number.

        The questions come from the query log, so one that was pruned or erased is not listed.
        """
        if not self._has_query_log():
            return [], 0
        waiting = (
            "FROM usage JOIN query_log ON id = usage.answer_id "
            "WHERE usage.helpful = 0 AND NOT reviewed"
        )
        rows = self._database.query(
            "SELECT usage.answer_id, usage.asked_at, usage.user, question, outsider, "
            f"usage.answered, usage.certainty, usage.doc_id, right_doc_id {waiting} "
            "ORDER BY usage.asked_at DESC, usage.rowid DESC LIMIT ? OFFSET ?",
            [limit, offset],
        )
        return [dict(row) for row in rows], self._database.query(f"SELECT count(*) {waiting}")[0][0]

    def is_voted_down(self, source: str, since: str) -> bool:
        """Whether a rep's vote against an answer that cites the source waits for the lead."""
        sql = """SELECT 1 FROM usage JOIN query_log ON id = usage.answer_id
                 WHERE usage.helpful = 0 AND NOT reviewed AND NOT outsider AND usage.asked_at >= ?
                 AND ? IN (SELECT value FROM json_each(cited))"""
        return self._has_query_log() and bool(self._database.query(sql, [since, source]))

    def review(self, answer_id: str) -> bool:
        """Take a rejected answer off the queue. False if there is no such answer."""
        sql = "UPDATE usage SET reviewed = 1 WHERE answer_id = ? AND helpful = 0"
        return self._database.execute(sql, [answer_id]) > 0

    def _start_from_query_log(self) -> None:
        """A home of release 0.1 had no counts, and starts with what its log still holds."""
        if not self._database.query("SELECT 1 FROM usage LIMIT 1") and self._has_query_log():
            with self._database.transaction() as db:
                db.execute(_FROM_QUERY_LOG, [_REPEAT_DAYS])
                cited = db.execute("SELECT DISTINCT doc_id FROM usage WHERE doc_id IS NOT NULL")
                memories = [(name,) for (name,) in cited if not references.is_document(name)]
                db.executemany("UPDATE usage SET doc_id = NULL WHERE doc_id = ?", memories)

    def _has_query_log(self) -> bool:
        return bool(self._database.query("SELECT 1 FROM sqlite_master WHERE name = 'query_log'"))


def _tally(names: list[str | None], kinds: list[int]) -> Groups:
    groups: Groups = {}
    for (name, bits), rows in Counter(zip(names, kinds, strict=True)).items():
        if bits:
            counts = groups.setdefault(name, dict.fromkeys(COUNTS, 0))
            for n, count in enumerate(COUNTS):
                if bits & (1 << n):
                    counts[count] += rows
    return groups


def _asked_lately(db: sqlite3.Connection, question: str, conversation: str | None) -> str | None:
    row = db.execute(
        "SELECT question_id FROM usage WHERE question_digest = ?1 "
        "AND ifnull(conversation_digest = ?2, true) ORDER BY asked_at DESC, rowid DESC LIMIT 1",
        [question, conversation],
    ).fetchone()
    return row[0] if row else None


def _article_of(answer: Answer) -> str | None:
    """The first document that an answer cites. A memory is private, and so is never named."""
    cited = (answer.sources[n - 1] for sentence in answer.sentences for n in sentence.citations)
    return next((hit.doc_id for hit in cited if hit.kind != "memory"), None)
