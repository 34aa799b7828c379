"""A table of state.sqlite, declared so that erasure and redaction reach its rows."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from caselore.core.database import Database, Migrations, Where
from caselore.core.home import Home
from caselore.state import references, sentences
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
    typed: tuple[str, ...] = ()  # kept as its owner typed it, and redacted for anyone else
    derived: tuple[str, ...] = ()  # made from the text, and cleared when that changes
    customers: tuple[str, ...] = ()
    users: tuple[str, ...] = ()  # the first owns the row; erasing another only takes their name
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
            | {name: _redacted(row[name], storage.redact) for name in self.typed}
            for key, row in self.reached(storage.home, erasure).items()
            if self.left_of(erasure, row) != row
        ]

    def erase(self, storage: Storage, erasure: Erasure) -> None:
        changes: dict[object, Record | None] = {}
        if (subject := erasure.subject) and subject.customer is None and self.users[1:]:
            for key, row in self._by_key(storage.home, self.users).items():
                named = (name for name in self.users[1:] if row[name])
                changes[key] = {n: None for n in named if subject.covers([], [row[n]], None, None)}
        for key, row in self.reached(storage.home, erasure).items():
            left = self.left_of(erasure, row)
            changes[key] = left and {name: v for name, v in left.items() if v != row[name]}
        self._store(storage.home, changes)

    def redact(self, storage: Storage) -> None:
        rules = dict.fromkeys(self.text, storage.redact)
        rules |= dict.fromkeys(self.typed, storage.redact_secrets)
        changes: dict[object, Record | None] = {}
        for key, row in self._by_key(storage.home, [*rules]).items() if rules else ():
            if (masked := {name: _redacted(row[name], rules[name]) for name in rules}) != row:
                changes[key] = masked | dict.fromkeys(self.derived)
        self._store(storage.home, changes)

    def refile(
        self, home: Home, rows: Erasure, renamed: Callable[[Iterable[str]], list[str]]
    ) -> None:
        """Give other customers to the rows that this erasure would reach."""
        found = self.reached(home, rows).items()
        self._store(
            home, {k: {n: renamed(row[n] or ()) for n in self.customers} for k, row in found}
        )

    def customers_named(self, home: Home) -> list[str]:
        rows = self._by_key(home, self.customers).values() if self.customers else ()
        return [name for row in rows for name in self._values(row, self.customers)]

    def reached(self, home: Home, erasure: Erasure) -> dict[object, Record]:
        """The rows that an erasure reaches, by key. The text of the others is never read."""
        if not (self._origins or erasure.rows):
            return {}
        where = Where()
        if not (erasure.is_quoted_elsewhere or erasure.rows):
            if not (self.conversation or self.answer):
                return {}
            named = Where().among(self.answer or "NULL", erasure.answers)
            where.sql = f"({self.conversation or 'NULL'} = ? OR {named.sql})"
            where.values = [erasure.within, *named.values]
        origins = self._by_key(home, [*self._origins, *filter(None, [self.time])], where)
        keys = [key for key, row in origins.items() if self._is_reached(erasure, key, row)]
        return self._by_key(home, ["*"], Where().among(self.key, keys)) if keys else {}

    def left_of(self, erasure: Erasure, row: Record) -> Record | None:
        """What an erasure leaves of a row that it reaches."""
        if self.keep_rows:
            return row | dict.fromkeys((*self.text, *self.derived, *self._origins))
        if not (erasure.sentences and self.answer and self.text) or self._quotes(erasure, row):
            return None
        left = row | {n: row[n] and sentences.without(erasure.sentences, row[n]) for n in self.text}
        if left == row:
            return row
        is_emptied = any(row[name] and not left[name] for name in self.text)
        return None if is_emptied else left | dict.fromkeys(self.derived)

    @property
    def _origins(self) -> list[str]:
        """The columns that say whose a row is, and what it was drawn from."""
        names = (*self.customers, *self.users, self.conversation, self.answer, *self.documents)
        return [name for name in names if name]

    def _by_key(
        self, home: Home, columns: Sequence[str], where: Where | None = None
    ) -> dict[object, Record]:
        where, names = where or Where(), ", ".join([f"{self.key} AS _key", *columns])
        with closing(self.open(home)) as database:
            rows = database.query(
                f"SELECT {names} FROM {self.name} WHERE {where.sql}", where.values
            )
        return {
            row.pop("_key"): row | {n: json.loads(row[n] or "null") for n in self.json if n in row}
            for row in map(dict, rows)
        }

    def _store(self, home: Home, changes: Mapping[object, Record | None]) -> None:
        """Set some columns of each row, or with None delete it."""
        if not (changes := {key: values for key, values in changes.items() if values != {}}):
            return
        with closing(self.open(home)) as database, database.transaction() as db:
            for key, values in changes.items():
                if values is None:
                    db.execute(f"DELETE FROM {self.name} WHERE {self.key} = ?", [key])
                    continue
                columns = ", ".join(f'"{name}" = ?' for name in values)
                as_json = {n: json.dumps(values[n]) for n in self.json if values.get(n) is not None}
                stored = (values | as_json).values()
                db.execute(f"UPDATE {self.name} SET {columns} WHERE {self.key} = ?", [*stored, key])

    def _is_shown(self, name: str, value: object) -> bool:
        return name not in self.derived and not isinstance(value, bytes)

    def _values(self, row: Mapping[str, Any], columns: Iterable[str]) -> list[Any]:
        held = ((row[n] or ()) if n in self.json else [row[n]] for n in columns)
        return [value for some in held for value in some if value is not None]

    def _quotes(self, erasure: Erasure, row: Mapping[str, Any]) -> bool:
        return not erasure.sources.isdisjoint(self._values(row, self.documents))

    def _is_reached(self, erasure: Erasure, key: object, row: Mapping[str, Any]) -> bool:
        owner, subject = row[self.users[0]] if self.users else None, erasure.subject
        conversation, when = row.get(self.conversation or ""), row.get(self.time or "")
        customers = self._values(row, self.customers)
        return (
            (bool(erasure.rows) and self.reference(key) in erasure.rows)
            or row.get(self.answer or "") in erasure.answers
            or conversation in erasure.tickets
            or self._quotes(erasure, row)
            or bool(subject and subject.covers(customers, [owner], conversation, when))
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
