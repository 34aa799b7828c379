"""The tables of conversations, and how those of earlier releases become them."""

import json
import sqlite3
from typing import Any

from caselore.core.database import Migrations
from caselore.state import references
from caselore.state.repeats import Repeats

_Row = dict[str, Any]

_OF_CASE = ("case_id TEXT", "customer TEXT DEFAULT ''", "facts TEXT DEFAULT ''")
_OF_CASE_BOX = ("filter TEXT DEFAULT '{}'", "typed TEXT DEFAULT ''")
_OF_TURN = ("is_open INT DEFAULT 1", "id TEXT", "turn TEXT", "chosen TEXT DEFAULT ''")
_OF_QUESTION = ("filter TEXT", "helpful INT", "taught TEXT")
_OF_ANSWER = (
    *("is_draft INT DEFAULT 0", "edit TEXT", "edit_masked INT DEFAULT 0", "sent TEXT"),
    *("offered INT DEFAULT 0", "instruction TEXT DEFAULT ''", "set_aside INT DEFAULT 0"),
    *("requests TEXT", "answer TEXT"),
)


def _take_in_cases(db: sqlite3.Connection) -> None:
    """The console had three tables of its own, whose rows were tied to turns by their words."""
    names = ("cases", "case_turns", "case_answers")
    cases, questions, answers = (_rows_of(db, name) for name in names)
    for row in (*cases, *questions):
        _join_conversation(db, row)
    for case in cases:
        filled = _among(case, (*_OF_CASE, *_OF_CASE_BOX)) | {"case_id": case["id"]}
        _update(db, "conversations", "key", _key_of(case), filled)
    # Newest first, since a question can be asked twice. One that ended or expired stays closed.
    unmatched = [row for row in reversed(questions) if not _join_question(db, row)]
    for row in reversed(unmatched):
        _add_closed(db, _key_of(row), _asked(row) | {"role": "user", "text": row["question"]})
    for answer in answers:
        _join_answer(db, answer)
    for name in names:
        db.execute(f"DROP TABLE IF EXISTS {name}")
        db.execute("DELETE FROM formats WHERE component = ?", [name])


def _join_conversation(db: sqlite3.Connection, row: _Row) -> None:
    key = _key_of(row)
    db.execute(
        "INSERT OR IGNORE INTO conversations (key, id, user, namespaces, updated_at, summary, "
        "summarised_to) VALUES (?, ?, ?, '[]', '', '', 0)",
        [key, row["conversation"], row["user"]],
    )
    known = db.execute("SELECT * FROM conversations WHERE key = ?", [key]).fetchone()
    names = references.distinct(json.loads(known["namespaces"]) + json.loads(row["namespaces"]))
    joined = {
        "namespaces": json.dumps(names),
        "updated_at": max(known["updated_at"], row["saved_at"]),
        "case_id": known["case_id"] or row["id"],
    }
    _update(db, "conversations", "key", key, joined)


def _join_question(db: sqlite3.Connection, row: _Row) -> bool:
    """It was saved a moment after its turn, and its answer's turn has the next number."""
    (number,) = db.execute(
        "SELECT max(number) FROM turns WHERE conversation = ? AND role = 'user' AND text = ? "
        "AND id IS NULL AND said_at <= ?",
        [_key_of(row), row["question"], row["saved_at"]],
    ).fetchone()
    if number:
        _update(db, "turns", "number", number, _asked(row))
        db.execute(
            "UPDATE turns SET id = ?1, turn = ?1, said_at = ?2 "
            "WHERE number = ?3 AND conversation = ?4 AND role = 'assistant'",
            [row["id"], row["saved_at"], number + 1, _key_of(row)],
        )
    return bool(number)


def _asked(row: _Row) -> _Row:
    return _among(row, _OF_TURN + _OF_QUESTION) | {"said_at": row["saved_at"], "turn": row["id"]}


def _join_answer(db: sqlite3.Connection, row: _Row) -> None:
    found = db.execute("SELECT * FROM turns WHERE turn = ?", [row["turn"]]).fetchall()
    if not found:  # its question was erased
        return
    said = next((t for t in found if t["role"] == "assistant" and t["id"] == row["id"]), None)
    drawn_from = {*json.loads(row["documents"]), *json.loads(said["drawn_from"] if said else "[]")}
    if reply := json.loads(row["answer"]).get("approved_reply"):
        drawn_from.add(references.of_reply(reply["id"]))
    fields = _among(row, (*_OF_TURN, *_OF_ANSWER)) | {"drawn_from": json.dumps(sorted(drawn_from))}
    if said:
        _update(db, "turns", "number", said["number"], fields)
    else:
        own = {"role": "assistant", "text": "", "said_at": found[0]["said_at"]}
        _add_closed(db, _key_of(row), fields | own)


def _name_repeated_replies(db: sqlite3.Connection) -> None:
    """Release 0.2 did not record that a turn, or what was remembered of it, repeats a reply."""
    repeats = Repeats(db)

    def name(table: str, key: str, row: _Row, texts: list[str], when: str) -> None:
        known = json.loads(row["drawn_from"])
        if found := {r for text in texts for r in repeats.within(text, when)} - {*known}:
            _update(db, table, key, row[key], {"drawn_from": json.dumps(known + sorted(found))})

    for turn in _rows_of(db, "turns", "role = 'assistant'"):
        name("turns", "number", turn, [turn["text"]], turn["said_at"])
    for memory in _rows_of(db, "memories", "drawn_from != '[]'"):
        said = [turn["text"] for turn in json.loads(memory["said"]) if turn["role"] != "user"]
        if json.loads(memory["metadata"]).get("role") != "user":
            name("memories", "key", memory, [memory["text"], *said], memory["created_at"])


def _rows_of(db: sqlite3.Connection, table: str, condition: str = "1") -> list[_Row]:
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone():
        return []
    return [*map(dict, db.execute(f"SELECT * FROM {table} WHERE {condition} ORDER BY rowid"))]


def _key_of(row: _Row) -> str:
    return references.of_conversation(row["user"], row["conversation"])


def _among(row: _Row, columns: tuple[str, ...]) -> _Row:
    return {name: row[name] for name, *_ in map(str.split, columns) if name in row}


def _update(db: sqlite3.Connection, table: str, key: str, value: object, fields: _Row) -> None:
    columns = ", ".join(f"{name} = ?" for name in fields)
    db.execute(f"UPDATE {table} SET {columns} WHERE {key} = ?", [*fields.values(), value])


def _add_closed(db: sqlite3.Connection, key: str, fields: _Row) -> None:
    fields = {"conversation": key, "is_open": 0, "drawn_from": "[]"} | fields
    marks = ", ".join("?" * len(fields))
    db.execute(f"INSERT INTO turns ({', '.join(fields)}) VALUES ({marks})", [*fields.values()])


MIGRATIONS: Migrations = [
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
    ],
    [
        *(f"ALTER TABLE conversations ADD COLUMN {new}" for new in _OF_CASE + _OF_CASE_BOX),
        *(f"ALTER TABLE turns ADD COLUMN {new}" for new in _OF_TURN + _OF_QUESTION + _OF_ANSWER),
        "CREATE INDEX turns_by_id ON turns (id)",
        "CREATE INDEX turns_by_question ON turns (turn)",
        """CREATE TRIGGER answers_go_with_their_question AFTER DELETE ON turns
           WHEN old.role = 'user' BEGIN DELETE FROM turns WHERE turn = old.turn; END""",
        """CREATE TRIGGER turns_go_with_their_conversation AFTER DELETE ON conversations
           BEGIN DELETE FROM turns WHERE conversation = old.key; END""",
        _name_repeated_replies,
        _take_in_cases,
    ],
]
