"""A conversation as the console sees it: with what the rep filled in, and with whole answers.

These are the rows of `Conversations`, and no copy of them. Callers redact before they store, but
an edit is kept as the rep typed it.
"""

import re
import uuid
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, TypeVar

from caselore.core.clock import timestamp
from caselore.core.database import Database, Where
from caselore.memory.records import TEAM
from caselore.state.references import of_vote
from caselore.state.rows import change, insert, parse
from caselore.state.sentences import added_to
from caselore.state.storage import Storage


@dataclass(frozen=True, kw_only=True)
class Case:
    key: str
    id: str
    user: str | None
    namespaces: list[str] = field(default_factory=list)
    updated_at: str = ""
    case_id: str | None = None  # given when the console first saves it, and never given again
    customer: str = ""
    facts: str = ""  # what the rep says of the customer, such as their plan
    filter: dict[str, Any] = field(default_factory=dict)
    typed: str = ""  # what is in the box, and not asked yet

    @property
    def customers(self) -> list[str]:
        return [name for name in self.namespaces if name != TEAM]

    @property
    def shown_customer(self) -> str:
        """The rep's own word, or else the last that another front door named."""
        return self.customer if self.case_id else "".join(self.customers[-1:])


@dataclass(frozen=True, kw_only=True)
class SavedTurn:
    """A question that was asked in the console. It has the id of its first answer."""

    number: int
    conversation: str  # its key
    id: str
    text: str
    said_at: str
    filter: dict[str, Any]
    chosen: str  # the document that the rep switched to
    helpful: bool | None
    taught: str | None  # the document that the rep marked as right, or sent from


@dataclass(frozen=True, kw_only=True)
class SavedAnswer:
    """A question's first answer, which is also the conversation's next turn, or a later one."""

    number: int
    conversation: str
    id: str
    turn: str
    chosen: str  # the document that it was asked from; "" if Caselore chose
    is_draft: bool
    # Without its requests, and with only the ids of what it does not quote. It is empty where
    # nothing is left but the rep's own words.
    answer: dict[str, Any]
    requests: list[dict[str, Any]]
    drawn_from: list[str]
    edit: str | None
    edit_masked: bool
    sent: str | None  # "copied" or "edited"
    offered: bool
    instruction: str  # by which it was rewritten from the draft before it
    set_aside: bool  # the rep went back to an earlier draft


Saved = TypeVar("Saved", SavedTurn, SavedAnswer)
_IS: dict[type, str] = {SavedTurn: "filter IS NOT NULL", SavedAnswer: "answer IS NOT NULL"}


class SavedCases:
    """A row that was erased meanwhile stays erased, whatever is then changed in it."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, where: Where) -> list[Case]:
        """Newest first."""
        sql = f"SELECT * FROM conversations WHERE {where.sql} ORDER BY updated_at DESC, rowid DESC"
        return [parse(Case, row) for row in self._database.query(sql, where.values)]

    def get(self, key: str) -> Case | None:
        return next(iter(self.find(Where(key=key))), None)

    def rows(self, kind: type[Saved], user: str | None, **equal: object) -> list[Saved]:
        """The user's questions or answers whose columns have these values, oldest first."""
        where: Where = Where(**equal)
        sql = (
            f"SELECT * FROM turns WHERE {where.sql} AND {_IS[kind]} AND EXISTS "
            "(SELECT 1 FROM conversations WHERE key = conversation AND user IS ?) "
            "ORDER BY said_at, number"
        )
        return [parse(kind, row) for row in self._database.query(sql, [*where.values, user])]

    def outlines(self, user: str | None) -> dict[str, list[dict[str, Any]]]:
        """What a list of the user's cases needs of their turns, by each case's key."""
        found: dict[str, list[dict[str, Any]]] = {}
        for row in self._database.query(
            "SELECT key, role, text, sent, drawn_from FROM conversations "
            "JOIN turns ON key = conversation WHERE user IS ? ORDER BY said_at, number",
            [user],
        ):
            found.setdefault(row["key"], []).append(dict(row))
        return found

    def save(self, key: str, **filled: object) -> None:
        """Set what the rep has filled in, and count the case as touched."""
        with self._database.transaction() as db:
            change(db, "conversations", Where(key=key, case_id=None), {"case_id": uuid.uuid4().hex})
            change(db, "conversations", Where(key=key), filled | {"updated_at": timestamp()})

    def take_question(self, id: str, **fields: object) -> None:
        """Show in the console the question that this answer has just added to the conversation."""
        with self._database.transaction() as db:
            change(db, "turns", Where(id=id, role="user"), fields)

    def keep(self, turn: SavedTurn, id: str, drawn_from: list[str], **fields: object) -> None:
        """Store a whole answer. The first is a turn already, and later ones are never recalled."""
        with self._database.transaction() as db:
            if id == turn.id:
                sql = "SELECT value FROM turns, json_each(drawn_from) WHERE turns.id = ?"
                drawn_from = sorted({*drawn_from, *(name for (name,) in db.execute(sql, [id]))})
                first = Where(id=id, role="assistant")
                change(db, "turns", first, fields | {"drawn_from": drawn_from})
            elif db.execute("SELECT 1 FROM turns WHERE number = ?", [turn.number]).fetchone():
                place = {"conversation": turn.conversation, "said_at": turn.said_at, "is_open": 0}
                own = {"id": id, "turn": turn.id, "role": "assistant", "text": ""}
                insert(db, "turns", place | own | fields | {"drawn_from": drawn_from})

    def change(self, row: SavedTurn | SavedAnswer, **changes: object) -> None:
        with self._database.transaction() as db:
            change(db, "turns", Where(number=row.number), changes)

    def discard(self, saved: SavedAnswer) -> None:
        """Take an answer out of the console. What it said in the conversation stays."""
        self._database.execute("DELETE FROM turns WHERE number = ? AND NOT is_open", [saved.number])
        self.change(saved, answer=None, requests=None)

    def spare_own_words(self, where: Where, but_for: Collection[str] = ()) -> None:
        """Keep apart what a rep added to these drafts, which are about to be removed as copies.

        `but_for` has the keys of conversations that go whole. The words get a new id, so that a
        console that still shows the whole edit cannot save it again.
        """
        # An edit that was offered is the same reply in other words, and goes with it.
        sql = f"SELECT * FROM turns WHERE {where.sql} AND edit IS NOT NULL AND NOT offered"
        for row in self._database.query(sql, where.values):
            saved = parse(SavedAnswer, row)
            hits = saved.answer.get("sources", ())
            texts = [saved.answer.get(name) for name in ("answer", "holding_reply")]
            original = "\n".join(filter(None, [*texts, *(hit.get("text") for hit in hits)]))
            if saved.conversation in but_for or not (own := added_to(original, saved.edit or "")):
                continue
            articles = [hit["doc_id"] for hit in hits if hit.get("kind") not in ("memory", "reply")]
            place = {name: row[name] for name in ("conversation", "turn", "said_at")}
            blank = {"role": "assistant", "text": "", "is_open": 0, "answer": {}, "requests": []}
            kept = {"id": uuid.uuid4().hex, "edit": own, "drawn_from": articles}
            with self._database.transaction() as db:
                insert(db, "turns", place | blank | kept)
                change(db, "turns", Where(number=saved.number), {"edit": None})

    def keep_votes(self, today: "SavedCases", revised: Collection[str]) -> None:
        """Show in a backup's cases the votes as they stand today. A lost one is taken back."""
        sql = f"SELECT id, helpful, taught FROM turns WHERE {_IS[SavedTurn]}"
        votes = {id: vote for id, *vote in today._database.query(sql)}
        changed = (id for id, *_ in self._database.query(sql) if of_vote(id) in revised)
        self._database.execute_many(
            "UPDATE turns SET helpful = ?, taught = ? WHERE id = ? AND role = 'user'",
            [(*votes.get(id, (None, None)), id) for id in changed],
        )

    def redact(self, storage: Storage) -> None:
        """Redact again. An answer goes if it holds words of a customer's that would be masked."""
        redact = storage.redact
        for case in self.find(Where().add("case_id != ?", "")):
            filled = {"typed": redact(case.typed), "facts": redact(case.facts)}
            if filled != {"typed": case.typed, "facts": case.facts}:
                with self._database.transaction() as db:
                    change(db, "conversations", Where(key=case.key), filled)
            for saved in self.rows(SavedAnswer, case.user, conversation=case.key):
                masked = {
                    "edit": saved.edit and storage.redact_secrets(saved.edit),
                    "instruction": redact(saved.instruction),
                    "requests": [each | {"text": redact(each["text"])} for each in saved.requests],
                }
                if saved.answer and _needs_masks(saved.answer, storage):
                    self.discard(saved)
                elif any(getattr(saved, name) != value for name, value in masked.items()):
                    self.change(saved, **masked)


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
