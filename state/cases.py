"""The console's saved cases: what a rep typed, asked, was answered and edited.

A case has the id of its conversation, and belongs to one user. Callers redact before they store,
but an edit is kept as the rep typed it.
"""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, TypeVar

from caselore.core.clock import days_ago, timestamp
from caselore.core.database import Where
from caselore.core.home import Home
from caselore.state.rows import Rows
from caselore.state.storage import Storage
from caselore.state.table import Table


@dataclass(frozen=True, kw_only=True)
class _Owned:
    """Each row names its case and all its customers, so that erasure finds it by itself."""

    id: str
    user: str | None
    conversation: str
    namespaces: list[str] = field(default_factory=list)
    saved_at: str = field(default_factory=timestamp)


@dataclass(frozen=True, kw_only=True)
class SavedCase(_Owned):
    customer: str = ""
    facts: str = ""  # what the rep says of the customer, such as their plan
    filter: dict[str, Any] = field(default_factory=dict)
    typed: str = ""  # what is in the box, and not asked yet


@dataclass(frozen=True, kw_only=True)
class SavedTurn(_Owned):
    """One question. It has the id of its first answer."""

    question: str
    filter: dict[str, Any]
    chosen: str = ""  # the document that the rep switched to
    helpful: bool | None = None
    taught: str | None = None  # the document that the rep marked as right, or sent from


@dataclass(frozen=True, kw_only=True)
class SavedAnswer(_Owned):
    turn: str
    chosen: str  # the document that it was asked from; "" if Caselore chose
    is_draft: bool
    answer: dict[str, Any]  # without its requests, and with only the ids of what it does not quote
    requests: list[dict[str, Any]]
    documents: list[str]  # the references of all that it quotes
    edit: str | None = None
    edit_masked: bool = False
    sent: str | None = None  # "copied" or "edited"
    offered: bool = False
    instruction: str = ""  # by which it was rewritten from the draft before it
    set_aside: bool = False  # the rep went back to an earlier draft


class _AnswerTable(Table):
    def redact(self, storage: Storage) -> None:
        """An answer goes if it holds words of a customer's that would now be masked."""
        super().redact(storage)
        with closing(self.open(storage.home)) as database:
            rows = database.query("SELECT id, answer FROM case_answers")
            outdated = [(id,) for id, answer in rows if _needs_masks(json.loads(answer), storage)]
            if outdated:
                database.execute_many("DELETE FROM case_answers WHERE id = ?", outdated)


def _needs_masks(answer: dict[str, Any], storage: Storage) -> bool:
    """Of what it quotes from tickets and memories, or what a model repeats from the question."""
    private = (hit for hit in answer["sources"] if hit.get("kind", "article") != "article")
    quoted = (
        text
        for hit in private
        for text in (hit["title"], hit["text"], (hit["ticket"] or {}).get("resolution"))
    )
    if any(text and storage.redact(text) != text for text in quoted):
        return True
    if not (answer.get("llm") or answer["method"] == "generated"):
        return False
    notice = (answer["notice"] or {}).get("message")
    written = "\n\n".join(filter(None, (answer["answer"], answer.get("holding_reply"), notice)))
    masked = _words(written) - _words(storage.redact(written))
    # Articles and the team's own settings may well give its address.
    team = [answer["sources"], storage.settings.answer.model_dump()]
    return bool(masked - _words(str(team).replace("\\n", " ")))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _declared(name: str, columns: str, added: Sequence[str] = (), *later: str) -> dict[str, Any]:
    owned = "id TEXT PRIMARY KEY, user TEXT, conversation TEXT, namespaces TEXT, saved_at TEXT"
    migrations = [
        [
            f"CREATE TABLE {name} ({owned}, {columns})",
            f"CREATE INDEX {name}_by_case ON {name} (user, conversation)",
        ]
    ]
    if added:
        migrations.append([f"ALTER TABLE {name} ADD COLUMN {column}" for column in added])
    return {
        "name": name,
        "migrations": [*migrations, *([statement] for statement in later)],
        "key": "id",
        "customers": ("namespaces",),
        "users": ("user",),
        "conversation": "conversation",
        "time": "saved_at",
    }


CASES = Table(
    **_declared("cases", "customer TEXT, filter TEXT, typed TEXT", ["facts TEXT DEFAULT ''"]),
    text=("typed", "facts"),
    json=("namespaces", "filter"),
)
CASE_TURNS = Table(
    **_declared("case_turns", "question TEXT, filter TEXT, chosen TEXT, helpful INT, taught TEXT"),
    text=("question",),
    json=("namespaces", "filter"),
)
CASE_ANSWERS = _AnswerTable(
    **_declared(
        "case_answers",
        "turn TEXT, chosen TEXT, is_draft INT, answer TEXT, requests TEXT, documents TEXT, "
        "edit TEXT, edit_masked INT, sent TEXT, offered INT",
        ["instruction TEXT DEFAULT ''", "set_aside INT DEFAULT 0"],
        # A draft names the approved reply that it repeats.
        """UPDATE case_answers SET documents = json_insert(
               documents, '$[' || json_array_length(documents) || ']',
               'reply:' || json_extract(answer, '$.approved_reply.id')
           ) WHERE json_extract(answer, '$.approved_reply.id') IS NOT NULL""",
    ),
    text=("requests", "instruction"),
    typed=("edit",),
    documents=("documents",),
    json=("namespaces", "answer", "requests", "documents"),
)

Saved = TypeVar("Saved", SavedCase, SavedTurn, SavedAnswer)
_TABLES: dict[type, Table] = {SavedCase: CASES, SavedTurn: CASE_TURNS, SavedAnswer: CASE_ANSWERS}


class SavedCases:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._rows: dict[type, Rows[Any]] = {k: t.rows(home, k) for k, t in _TABLES.items()}

    def find(self, kind: type[Saved], user: str | None, **equal: object) -> list[Saved]:
        """The user's rows whose columns have these values, oldest first."""
        return self._rows[kind].find(Where(user=user, **equal))

    def quoted(self, user: str | None) -> dict[str, set[str]]:
        """The references of all that each of the user's cases quotes."""
        sql = "SELECT conversation, value FROM case_answers, json_each(documents) WHERE user IS ?"
        found: dict[str, set[str]] = {}
        for conversation, reference in self._rows[SavedAnswer].query(sql, [user]):
            found.setdefault(conversation, set()).add(reference)
        return found

    def add(self, row: SavedCase | SavedTurn | SavedAnswer) -> None:
        self._rows[type(row)].add(row)

    def change(self, row: SavedCase | SavedTurn | SavedAnswer, **changes: object) -> None:
        """Set some columns. A row that was erased meanwhile stays erased."""
        self._rows[type(row)].change(Where(id=row.id), **changes)

    def remove(self, row: SavedAnswer) -> None:
        self._rows[SavedAnswer].remove(Where(id=row.id))

    def tie(self, user: str | None, conversation: str, namespaces: list[str]) -> None:
        """Put every row of a case within reach of these customers' erasure."""
        for rows in self._rows.values():
            rows.change(Where(user=user, conversation=conversation), namespaces=namespaces)

    def name_customer(self, user: str | None, conversation: str, customer: str) -> None:
        self._rows[SavedCase].change(Where(user=user, conversation=conversation), customer=customer)

    def drop_answers(
        self, user: str | None, conversation: str, drawn_from: Collection[str]
    ) -> None:
        """Remove the answers that drew on these, and what a model wrote after reading one."""
        is_after = False
        for saved in self.find(SavedAnswer, user, conversation=conversation):
            quotes = any(name in drawn_from for name in saved.documents)
            if quotes or (is_after and saved.answer.get("llm") and saved.edit is None):
                self.remove(saved)
                is_after = True

    def close_case(self, user: str | None, conversation: str) -> None:
        for rows in reversed(self._rows.values()):
            rows.remove(Where(user=user, conversation=conversation))

    def erase_case(self, user: str | None, conversation: str) -> None:
        """Close a case so that no trace stays in the file, and no restore brings it back."""
        for kind, rows in reversed(self._rows.items()):
            if found := rows.find(Where(user=user, conversation=conversation)):
                _TABLES[kind].delete(self._home, [row.id for row in found])

    def expire(self, days: float) -> int:
        """Close the cases that nobody has touched for this long, and return their number."""
        idle = self._rows[SavedCase].find(Where().add("saved_at < ?", days_ago(days)))
        for case in idle:
            self.close_case(case.user, case.conversation)
        return len(idle)

    def sent(self, user: str | None) -> set[str]:
        """The user's cases from which a reply was copied."""
        sql = "SELECT conversation FROM case_answers WHERE user IS ? AND sent IS NOT NULL"
        return {row[0] for row in self._rows[SavedAnswer].query(sql, [user])}
