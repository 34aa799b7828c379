"""A table of state.sqlite, declared so that erasure and redaction reach its rows."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from caselore.core.database import Database, Migrations, Where
from caselore.core.home import Home
from caselore.state import references
from caselore.state.ledger import Ledger
from caselore.state.rows import Row, Rows
from caselore.state.storage import Storage
from caselore.state.store import SET_ASIDE, Erasure, Record, Store, is_before, on_record


@dataclass(frozen=True, kw_only=True)
class Table(Store[Storage]):
    """A table in state.sqlite, which joins erasure by declaring what its columns hold."""

    migrations: Migrations = field(hash=False)
    key: str = "rowid"  # rows that people delete need one that is never reused
    text: tuple[str, ...] = ()
    derived: tuple[str, ...] = ()  # made from the text, and cleared when that changes
    customers: tuple[str, ...] = ()
    users: tuple[str, ...] = ()  # the first owns the row, and its conversation
    conversation: str | None = None
    answer: str | None = None
    documents: tuple[str, ...] = ()
    time: str | None = None
    json: tuple[str, ...] = ()  # those of the columns above that hold JSON
    keep_rows: bool = False  # erasure empties the declared columns, and leaves the row
    survives_restore: bool = False  # a restore keeps today's rows, not the backup's

    def __post_init__(self) -> None:
        object.__setattr__(self, "tables", (self.name, *self.tables))

    def open(self, home: Home) -> Database:
        return Database(home.state_file, self.name, self.migrations)

    def rows(self, home: Home, kind: type[Row]) -> Rows[Row]:
        return Rows(home, self.name, self.migrations, kind)

    def reference(self, key: object) -> str:
        return references.digest(self.name, str(key))

    def delete(self, home: Home, keys: Collection[str]) -> int:
        """Withdraw rows, so that no restore brings them back. Returns how many there were."""
        where = Where().among(self.key, keys)
        rows = f"FROM {self.name} WHERE {where.sql}"
        with closing(self.open(home)) as database:
            if found := database.query(f"SELECT {self.key} {rows}", where.values):
                erasure = Erasure(rows=frozenset(self.reference(row[0]) for row in found))
                with on_record(home, erasure):
                    database.execute(f"DELETE {rows}", where.values)
                    database.scrub()
                    SET_ASIDE.remove(home, erasure)
        return len(found)

    def deleted(self, home: Home, keys: Iterable[str]) -> set[str]:
        """Those of the keys whose rows were withdrawn with `delete`."""
        events = Ledger.load(home).events.values()
        rows = {row for event in events for row in (event.erasure or {}).get("rows", ())}
        return {key for key in keys if self.reference(key) in rows}

    def find(self, storage: Storage, erasure: Erasure) -> list[Record]:
        return [
            {name: value for name, value in row.items() if self._is_shown(name, value)}
            for key, row in self._by_key(storage.home).items()
            if self._is_reached(erasure, key, row)
        ]

    def erase(self, storage: Storage, erasure: Erasure) -> None:
        rows = self._by_key(storage.home)
        if not (keys := [key for key, row in rows.items() if self._is_reached(erasure, key, row)]):
            return
        action = f"DELETE FROM {self.name}"
        if self.keep_rows:
            named = (*self.customers, *self.users, self.conversation, self.answer, *self.documents)
            emptied = (f'"{name}" = NULL' for name in (*self.text, *self.derived, *named) if name)
            action = f"UPDATE {self.name} SET {', '.join(emptied)}"
        with closing(self.open(storage.home)) as database:
            database.execute_many(f"{action} WHERE {self.key} = ?", zip(keys))

    def redact(self, storage: Storage) -> None:
        changed = []
        for key, row in self._by_key(storage.home).items() if self.text else ():
            masked = {name: _redacted(row[name], storage.redact) for name in self.text}
            if any(value != row[name] for name, value in masked.items()):
                values = (json.dumps(v) if n in self.json else v for n, v in masked.items())
                changed.append((*values, key))
        if changed:
            columns = [f'"{n}" = ?' for n in self.text] + [f'"{n}" = NULL' for n in self.derived]
            sql = f"UPDATE {self.name} SET {', '.join(columns)} WHERE {self.key} = ?"
            with closing(self.open(storage.home)) as database:
                database.execute_many(sql, changed)

    def _by_key(self, home: Home) -> dict[object, Record]:
        with closing(self.open(home)) as database:
            rows = database.query(f"SELECT {self.key} AS _key, * FROM {self.name}")
        return {
            row.pop("_key"): row | {name: json.loads(row[name] or "null") for name in self.json}
            for row in map(dict, rows)
        }

    def _is_shown(self, name: str, value: object) -> bool:
        return name not in self.derived and not isinstance(value, bytes)

    def _is_reached(self, erasure: Erasure, key: object, row: Mapping[str, Any]) -> bool:
        def values(columns: Iterable[str]) -> list[Any]:
            held = ((row[n] or ()) if n in self.json else [row[n]] for n in columns)
            return [value for some in held for value in some if value is not None]

        owner = row[self.users[0]] if self.users else None
        conversation, when = row.get(self.conversation or ""), row.get(self.time or "")
        # Only a user's own erasure reaches the rows that they touched but do not own.
        subject = erasure.subject
        users = values(self.users) if subject and subject.customer is None else [owner]
        return (
            (bool(erasure.rows) and self.reference(key) in erasure.rows)
            or row.get(self.answer or "") in erasure.answers
            or conversation in erasure.tickets
            or not erasure.sources.isdisjoint(values(self.documents))
            or bool(subject and subject.covers(values(self.customers), users, conversation, when))
            or (
                conversation is not None
                and references.of_conversation(owner, conversation) in erasure.conversations
                and is_before(when, erasure.until)
            )
        )


def _redacted(value: Any, redact: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {name: _redacted(item, redact) for name, item in value.items()}
    if isinstance(value, list):
        return [_redacted(item, redact) for item in value]
    return redact(value) if isinstance(value, str) else value
