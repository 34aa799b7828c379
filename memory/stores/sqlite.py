"""The default store: a table in the home's SQLite file, or in memory."""

import json
import sqlite3
import uuid
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from caselore.core.database import Database, Where
from caselore.core.vectors import Floats, top_rows
from caselore.memory.records import Memory
from caselore.memory.stores.protocol import Selection
from caselore.state.references import digest

_MIGRATIONS = [
    [
        """CREATE TABLE memories (
            key TEXT PRIMARY KEY, id TEXT NOT NULL, namespace TEXT NOT NULL, text TEXT NOT NULL,
            kind TEXT NOT NULL, user TEXT, conversation TEXT, created_at TEXT NOT NULL,
            weight REAL NOT NULL, used_at TEXT, said TEXT NOT NULL, drawn_from TEXT NOT NULL,
            metadata TEXT NOT NULL, position INTEGER NOT NULL, encoder TEXT, vector BLOB
        )""",
        "CREATE INDEX memories_in_order ON memories (namespace, created_at, position)",
        "CREATE TABLE memory_revisions (namespace_digest TEXT PRIMARY KEY, revision TEXT NOT NULL)",
    ]
]
_LISTS = ("said", "drawn_from", "metadata")
_FIELDS = (
    *("id", "namespace", "text", "kind", "user", "conversation", "created_at", "weight"),
    *("used_at", "position", *_LISTS),
)


class SqliteStore:
    def __init__(self, path: Path | None) -> None:
        self._database = Database(path, "memories", _MIGRATIONS)
        # After one write a search reads its namespace again, and nearly every row is as it was.
        self._parsed = lru_cache(maxsize=30_000)(_memory)
        self._matrix = lru_cache(maxsize=8)(self._read_matrix)

    def put(self, memories: Sequence[Memory]) -> None:
        sql = f"REPLACE INTO memories (key, {', '.join(_FIELDS)}) VALUES (?{', ?' * len(_FIELDS)})"
        rows = [_row(memory) for memory in memories]
        with self._database.transaction() as db:
            db.executemany(sql, rows)
            _revise(db, (memory.namespace for memory in memories))

    def set_vectors(self, memories: Sequence[Memory], encoder: str, vectors: Floats) -> None:
        # `position` differs if the record was replaced while its old text was being embedded.
        sql = "UPDATE memories SET encoder = ?, vector = ? WHERE key = ? AND position = ?"
        with self._database.transaction() as db:
            for memory, vector in zip(memories, vectors.astype("<f4"), strict=True):
                db.execute(sql, [encoder, vector.tobytes(), memory.key, memory.position])
            _revise(db, (memory.namespace for memory in memories))

    def set_weight(self, memory: Memory, weight: float, used_at: str) -> None:
        with self._database.transaction() as db:
            sql = "UPDATE memories SET weight = ?, used_at = ? WHERE key = ?"
            db.execute(sql, [weight, used_at, memory.key])
            _revise(db, [memory.namespace])

    def find(
        self, selection: Selection, *, offset: int = 0, limit: int | None = None
    ) -> list[Memory]:
        where = _where(selection)
        rows = self._database.query(
            f"SELECT {', '.join(_FIELDS)}, encoder FROM memories WHERE {where.sql} "
            "ORDER BY created_at DESC, position DESC LIMIT ? OFFSET ?",
            [*where.values, -1 if limit is None else limit, offset],
        )
        return [self._parsed(tuple(row)) for row in rows]

    def count(self, selection: Selection) -> dict[str, int]:
        where = _where(selection)
        sql = f"SELECT namespace, count(*) FROM memories WHERE {where.sql} GROUP BY namespace"
        return {row[0]: row[1] for row in self._database.query(sql, where.values)}

    def nearest(
        self, selection: Selection, encoder: str, vector: Floats, limit: int
    ) -> dict[str, float]:
        revision = self.revision(selection.namespace) if selection.namespace else uuid.uuid4().hex
        keys, matrix = self._matrix(selection, encoder, revision)
        if not keys:
            return {}
        cosines = matrix @ vector
        return {keys[row]: float(cosines[row]) for row in top_rows(cosines, limit)}

    def delete(self, selection: Selection) -> None:
        where = _where(selection)
        if namespaces := self.count(selection):
            with self._database.transaction() as db:
                db.execute(f"DELETE FROM memories WHERE {where.sql}", where.values)
                _revise(db, namespaces)
            self._matrix.cache_clear()
            self._parsed.cache_clear()

    def revision(self, namespace: str) -> str:
        sql = "SELECT revision FROM memory_revisions WHERE namespace_digest = ?"
        rows = self._database.query(sql, [digest(namespace)])
        return rows[0][0] if rows else ""

    def _read_matrix(
        self, selection: Selection, encoder: str, revision: str
    ) -> tuple[list[str], Floats]:
        where = _where(selection).add("encoder = ?", encoder)
        sql = f"SELECT key, vector FROM memories WHERE {where.sql}"
        rows = self._database.query(sql, where.values)
        values = np.frombuffer(b"".join(row[1] for row in rows), "<f4")
        return [row[0] for row in rows], values.reshape(len(rows), -1) if rows else values


def _where(selection: Selection) -> Where:
    return (
        Where()
        # With keys, the unary plus keeps SQLite from walking the whole namespace instead.
        .add("+namespace = ?" if selection.keys else "namespace = ?", selection.namespace)
        .owned_by(selection.users)
        .among("key", selection.keys)
        .among("memories.id", selection.ids)
        .add("kind = ?", selection.kind)
        .add("conversation = ?", selection.conversation)
        .add("created_at < ?", selection.before)
        .overlaps("drawn_from", selection.drawn_from)
    )


def _revise(db: sqlite3.Connection, namespaces: Iterable[str]) -> None:
    rows = [(digest(namespace), uuid.uuid4().hex) for namespace in set(namespaces)]
    db.executemany("REPLACE INTO memory_revisions VALUES (?, ?)", rows)


def _row(memory: Memory) -> list[object]:
    stored = memory.to_stored()
    stored |= {name: json.dumps(stored[name], ensure_ascii=False) for name in _LISTS}
    return [memory.key, *(stored[name] for name in _FIELDS)]


def _memory(row: tuple[Any, ...]) -> Memory:
    stored = dict(zip(_FIELDS, row, strict=False))
    stored |= {name: json.loads(stored[name]) for name in _LISTS}
    return Memory.from_stored(stored, row[-1])
