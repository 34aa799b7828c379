"""The open conversations, turn by turn. Each belongs to one user."""

import json
import sqlite3
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from caselore.core.clock import timestamp
from caselore.core.database import Database, Where
from caselore.core.home import Home
from caselore.core.records import Turn
from caselore.memory.records import Conversation
from caselore.state import references

_MIGRATIONS = [
    [
        """CREATE TABLE conversations (
            key TEXT PRIMARY KEY, id TEXT NOT NULL, user TEXT, namespaces TEXT NOT NULL,
            updated_at TEXT NOT NULL, summary TEXT NOT NULL, summarised_to INTEGER NOT NULL
        )""",
        """CREATE TABLE turns (
            number INTEGER PRIMARY KEY AUTOINCREMENT, conversation TEXT NOT NULL,
            role TEXT NOT NULL, text TEXT NOT NULL, said_at TEXT NOT NULL,
            drawn_from TEXT NOT NULL, encoder TEXT, vectors BLOB
        )""",
        "CREATE INDEX turns_in_order ON turns (conversation, number)",
    ]
]
_FORGET_SUMMARY = "UPDATE conversations SET summary = '', summarised_to = 0 WHERE key = ?"


@dataclass(frozen=True)
class StoredTurn:
    number: int
    turn: Turn
    said_at: str
    drawn_from: tuple[str, ...]
    summarised: bool
    encoder: str | None
    vectors: bytes | None  # one for each of its statements


class Conversations:
    """A conversation's key is `references.of_conversation(user, id)`, so it scopes every query."""

    def __init__(self, home: Home) -> None:
        self._database = Database(home.state_file, "conversations", _MIGRATIONS)

    def append(
        self,
        conversation: str,
        user: str | None,
        namespaces: Sequence[str],
        turns: Sequence[tuple[Turn, Collection[str]]],
    ) -> None:
        """Add redacted turns, each with the references of what it drew on."""
        key, now = references.of_conversation(user, conversation), timestamp()
        with self._database.transaction() as db:
            db.execute(
                "INSERT OR IGNORE INTO conversations VALUES (?, ?, ?, '[]', ?, '', 0)",
                [key, conversation, user, now],
            )
            known = db.execute("SELECT namespaces FROM conversations WHERE key = ?", [key])
            tied = references.distinct([*json.loads(known.fetchone()[0]), *namespaces])
            db.execute(
                "UPDATE conversations SET namespaces = ?, updated_at = ? WHERE key = ?",
                [json.dumps(tied), now, key],
            )
            db.executemany(
                "INSERT INTO turns VALUES (NULL, ?, ?, ?, ?, ?, NULL, NULL)",
                [(key, t.role, t.text, now, json.dumps(sorted(drawn))) for t, drawn in turns],
            )

    def refile(self, key: str, renamed: Callable[[Sequence[str]], list[str]]) -> None:
        if conversation := self.get(key):
            sql = "UPDATE conversations SET namespaces = ? WHERE key = ?"
            self._database.execute(sql, [json.dumps(renamed(conversation.namespaces)), key])

    def get(self, key: str) -> Conversation | None:
        return next(iter(self.find(Where().add("key = ?", key)).values()), None)

    def find(self, where: Where) -> dict[str, Conversation]:
        """Conversations by key, newest first, without their turns."""
        sql = f"SELECT * FROM conversations WHERE {where.sql} ORDER BY updated_at DESC, rowid DESC"
        return {row["key"]: _conversation(row) for row in self._database.query(sql, where.values)}

    def turns(self, key: str) -> list[StoredTurn]:
        rows = self._database.query(
            "SELECT number, role, text, said_at, drawn_from, number <= summarised_to, encoder, "
            "vectors FROM turns JOIN conversations ON key = conversation WHERE key = ? "
            "ORDER BY number",
            [key],
        )
        return [
            StoredTurn(number, Turn(role, text), at, tuple(json.loads(drawn)), bool(old), *vectors)
            for number, role, text, at, drawn, old, *vectors in rows
        ]

    def set_summary(self, key: str, summary: str, turns: Sequence[StoredTurn]) -> None:
        """Store the summary of the first turns, unless one was erased while it was written."""
        self._database.execute(
            "UPDATE conversations SET summary = ?1, summarised_to = ?2 WHERE key = ?3 AND "
            "?4 = (SELECT count(*) FROM turns WHERE conversation = ?3 AND number <= ?2)",
            [summary, turns[-1].number, key, len(turns)],
        )

    def set_vectors(self, encoder: str, vectors: dict[int, bytes]) -> None:
        sql = "UPDATE turns SET encoder = ?, vectors = ? WHERE number = ?"
        self._database.execute_many(sql, [(encoder, blob, n) for n, blob in vectors.items()])

    def find_turns(self, where: Where) -> dict[str, dict[str, str | None]]:
        """The matching turns as an export shows them, by their references."""
        rows = self._database.query(
            "SELECT number, id, user, role, text, said_at FROM turns "
            f"JOIN conversations ON key = conversation WHERE {where.sql} ORDER BY number",
            where.values,
        )
        names = ("conversation", "user", "role", "text", "said_at")
        return {references.of_turn(n): dict(zip(names, rest, strict=True)) for n, *rest in rows}

    def remove_turns(self, where: Where) -> None:
        """Remove turns, the summaries of their conversations, and conversations left empty."""
        sql = f"SELECT number, conversation FROM turns WHERE {where.sql}"
        if not self._database.query(f"{sql} LIMIT 1", where.values):
            return
        with self._database.transaction() as db:
            rows = db.execute(sql, where.values).fetchall()
            db.execute(f"DELETE FROM turns WHERE {where.sql}", where.values)
            keys = {(row["conversation"],) for row in rows}
            db.executemany(_FORGET_SUMMARY, keys)
            db.executemany(
                "DELETE FROM conversations WHERE key = ?1 "
                "AND NOT EXISTS (SELECT 1 FROM turns WHERE conversation = ?1)",
                keys,
            )

    def rewrite(self, redact: Callable[[str], str]) -> None:
        """Redact every turn again. Summaries and vectors are then made anew when needed."""
        turns = self._database.query("SELECT number, conversation, text FROM turns")
        changed = [(text, t) for t in turns if (text := redact(t["text"])) != t["text"]]
        stale = {t["conversation"] for _, t in changed}
        stale |= {key for key, c in self.find(Where()).items() if redact(c.summary) != c.summary}
        with self._database.transaction() as db:
            sql = "UPDATE turns SET text = ?, encoder = NULL, vectors = NULL WHERE number = ?"
            db.executemany(sql, [(text, turn["number"]) for text, turn in changed])
            db.executemany(_FORGET_SUMMARY, [(key,) for key in stale])


def _conversation(row: sqlite3.Row) -> Conversation:
    return Conversation(
        id=row["id"],
        user=row["user"],
        namespaces=tuple(references.distinct(json.loads(row["namespaces"]))),
        summary=row["summary"],
        updated_at=row["updated_at"],
    )
