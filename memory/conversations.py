"""The one store of conversations, turn by turn. Each belongs to one user.

A case of the console is a conversation too. Its drafts, and its turns from before an ending, are
turns that are not open: erasure and export reach them, but no question recalls them.
"""

import json
import sqlite3
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from caselore.core.clock import timestamp
from caselore.core.database import Database, Where
from caselore.core.home import Home
from caselore.core.records import Turn
from caselore.memory.cases import SavedCases
from caselore.memory.formats import MIGRATIONS
from caselore.memory.records import Conversation
from caselore.state import references
from caselore.state.rows import change, insert

_IS_OPEN = "EXISTS (SELECT 1 FROM turns WHERE conversation = key AND is_open)"
_FORGET_SUMMARY = "UPDATE conversations SET summary = '', summarised_to = 0 WHERE key = ?"


@dataclass(frozen=True)
class StoredTurn:
    number: int
    turn: Turn
    said_at: str
    drawn_from: tuple[str, ...]
    summarised: bool
    in_console: bool
    encoder: str | None
    vectors: bytes | None  # one for each of its statements


class Conversations:
    """A conversation's key is `references.of_conversation(user, id)`, so it scopes every query."""

    def __init__(self, home: Home) -> None:
        self._database = Database(home.state_file, "conversations", MIGRATIONS)
        self.cases = SavedCases(self._database)

    def migrate(self) -> None:
        """Now, and not at first use. It makes no file in a home that has none."""
        self._database.query("SELECT 1")

    def append(
        self,
        conversation: str,
        user: str | None,
        namespaces: Sequence[str],
        turns: Sequence[tuple[Turn, Collection[str]]] = (),
        answer_id: str | None = None,
    ) -> None:
        """Add a redacted question and its answer, each with the references of what it drew on."""
        key, now = references.of_conversation(user, conversation), timestamp()
        with self._database.transaction() as db:
            db.execute(
                "INSERT OR IGNORE INTO conversations (key, id, user, namespaces, updated_at, "
                "summary, summarised_to) VALUES (?, ?, ?, '[]', ?, '', 0)",
                [key, conversation, user, now],
            )
            known = db.execute("SELECT namespaces FROM conversations WHERE key = ?", [key])
            tied = references.distinct([*json.loads(known.fetchone()[0]), *namespaces])
            change(db, "conversations", Where(key=key), {"namespaces": tied, "updated_at": now})
            place = {"conversation": key, "said_at": now, "id": answer_id, "turn": answer_id}
            for turn, drawn_from in turns:
                said = {"role": turn.role, "text": turn.text, "drawn_from": sorted(drawn_from)}
                insert(db, "turns", place | said)

    def refile(self, key: str, renamed: Callable[[Sequence[str]], list[str]], right: str) -> None:
        with self._database.transaction() as db:
            if case := self.cases.get(key):
                filed = {"namespaces": renamed(case.namespaces), "customer": right}
                change(db, "conversations", Where(key=key), filed)

    def get(self, key: str) -> Conversation | None:
        return next(iter(self.find(Where().add("key = ?", key)).values()), None)

    def find(self, where: Where) -> dict[str, Conversation]:
        """The open conversations by key, newest first, without their turns."""
        sql = (
            f"SELECT * FROM conversations WHERE {where.sql} AND {_IS_OPEN} "
            "ORDER BY updated_at DESC, rowid DESC"
        )
        return {row["key"]: _conversation(row) for row in self._database.query(sql, where.values)}

    def turns(self, key: str) -> list[StoredTurn]:
        rows = self._database.query(
            "SELECT number, role, text, said_at, drawn_from, number <= summarised_to, "
            "turns.filter IS NOT NULL, encoder, vectors FROM turns "
            "JOIN conversations ON key = conversation WHERE key = ? AND is_open ORDER BY number",
            [key],
        )
        return [
            StoredTurn(n, Turn(role, text), at, (*json.loads(drawn),), bool(old), bool(own), *rest)
            for n, role, text, at, drawn, old, own, *rest in rows
        ]

    def set_summary(self, key: str, summary: str, turns: Sequence[StoredTurn]) -> None:
        """Store the summary of the first turns, unless one was erased while it was written."""
        self._database.execute(
            "UPDATE conversations SET summary = ?1, summarised_to = ?2 WHERE key = ?3 AND ?4 = "
            "(SELECT count(*) FROM turns WHERE conversation = ?3 AND number <= ?2 AND is_open)",
            [summary, turns[-1].number, key, len(turns)],
        )

    def set_vectors(self, encoder: str, vectors: dict[int, bytes]) -> None:
        sql = "UPDATE turns SET encoder = ?, vectors = ? WHERE number = ?"
        self._database.execute_many(sql, [(encoder, blob, n) for n, blob in vectors.items()])

    def references(self, where: Where) -> set[str]:
        """Of the matching turns, open or not."""
        rows = self._database.query(f"SELECT number FROM turns WHERE {where.sql}", where.values)
        return {references.of_turn(number) for (number,) in rows}

    def export(self, where: Where, redact: Callable[[str], str]) -> list[dict[str, Any]]:
        """The matching turns, open or not, each with what the console has added to it."""
        rows = self._database.query(
            "SELECT c.id AS name, user, t.* FROM conversations c "
            f"JOIN (SELECT * FROM turns WHERE {where.sql}) t ON key = conversation ORDER BY number",
            where.values,
        )
        return [_exported(row, redact) for row in rows]

    def end(self, key: str, last: int) -> None:
        """Drop the turns up to this number. Those that the console shows stay there, closed."""
        ended = Where(conversation=key, is_open=1).add("number <= ?", last)
        with self._database.transaction() as db:
            shown = f"{ended.sql} AND (filter IS NOT NULL OR answer IS NOT NULL)"
            closed = "is_open = 0, encoder = NULL, vectors = NULL"
            db.execute(f"UPDATE turns SET {closed} WHERE {shown}", ended.values)
            db.execute(_FORGET_SUMMARY, [key])
            self.remove_turns(ended)

    def remove(self, where: Where) -> int:
        """Remove conversations with all their turns, and return their number."""
        if found := self.cases.find(where):
            self._database.execute(f"DELETE FROM conversations WHERE {where.sql}", where.values)
        return len(found)

    def remove_turns(self, where: Where) -> None:
        """Remove turns, the summaries that they were in, and conversations that are left empty."""
        sql = f"SELECT conversation, is_open FROM turns WHERE {where.sql}"
        if not self._database.query(f"{sql} LIMIT 1", where.values):
            return
        with self._database.transaction() as db:
            rows = db.execute(sql, where.values).fetchall()
            db.execute(f"DELETE FROM turns WHERE {where.sql}", where.values)
            db.executemany(_FORGET_SUMMARY, {(key,) for key, is_open in rows if is_open})
            db.executemany(
                f"DELETE FROM conversations WHERE key = ? AND case_id IS NULL AND NOT {_IS_OPEN}",
                {(key,) for key, _ in rows},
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


def _exported(row: sqlite3.Row, redact: Callable[[str], str]) -> dict[str, Any]:
    record = {"conversation": row["name"]} | {
        n: row[n] for n in ("user", "role", "text", "said_at")
    }
    if row["filter"]:
        record |= {name: row[name] for name in ("id", "chosen", "helpful", "taught")}
        record["filter"] = json.loads(row["filter"])
    elif row["answer"]:
        record |= {n: row[n] for n in ("id", "turn", "chosen", "is_draft", "instruction", "sent")}
        record |= {name: json.loads(row[name]) for name in ("answer", "requests", "drawn_from")}
        record["edit"] = row["edit"] and redact(row["edit"])  # as typed, it is the rep's alone
    return record


def _conversation(row: sqlite3.Row) -> Conversation:
    return Conversation(
        id=row["id"],
        user=row["user"],
        namespaces=tuple(references.distinct(json.loads(row["namespaces"]))),
        summary=row["summary"],
        updated_at=row["updated_at"],
    )
