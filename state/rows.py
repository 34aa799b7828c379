"""Reading and writing the rows of a table in state.sqlite as dataclasses."""

import json
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import cache
from typing import Any, Generic, TypeVar, cast, get_origin, get_type_hints

from caselore.core.database import Database, Migrations, Where
from caselore.core.home import Home

Row = TypeVar("Row")

NOT_STORED = {"stored": False}  # the metadata of a field that has no column


class Rows(Database, Generic[Row]):
    """Each field of `kind` is a column. Lists, tuples and dictionaries are stored as JSON."""

    def __init__(self, home: Home, table: str, migrations: Migrations, kind: type[Row]) -> None:
        super().__init__(home.state_file, table, migrations)
        self._table, self._kind = table, kind

    def find(
        self, where: Where, *, order: str = "rowid", limit: int = -1, offset: int = 0
    ) -> list[Row]:
        sql = f"SELECT * FROM {self._table} WHERE {where.sql} ORDER BY {order} LIMIT ? OFFSET ?"
        return [self.parse(row) for row in self.query(sql, [*where.values, limit, offset])]

    def first(self, where: Where, *, order: str = "rowid") -> Row | None:
        return next(iter(self.find(where, order=order, limit=1)), None)

    def add(self, row: Row, **more: object) -> int:
        """Insert a row, with any columns that are no fields. Returns its rowid."""
        values = {name: getattr(row, name) for name in _parsers(cast(Any, self._kind))} | more
        with self.transaction() as db:
            return insert(db, self._table, values)

    def change(self, where: Where, **values: object) -> None:
        with self.transaction() as db:
            change(db, self._table, where, values)

    def remove(self, where: Where) -> None:
        self.execute(f"DELETE FROM {self._table} WHERE {where.sql}", where.values)

    def parse(self, row: sqlite3.Row) -> Row:
        return parse(self._kind, row)


def insert(db: sqlite3.Connection, table: str, values: Mapping[str, object]) -> int:
    sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
    return db.execute(sql, _stored(values)).lastrowid or 0


def change(db: sqlite3.Connection, table: str, where: Where, values: Mapping[str, object]) -> None:
    columns = ", ".join(f"{name} = ?" for name in values)
    db.execute(f"UPDATE {table} SET {columns} WHERE {where.sql}", [*_stored(values), *where.values])


def parse(kind: type[Row], row: sqlite3.Row) -> Row:
    values = {}
    for name, parser in _parsers(cast(Any, kind)).items():
        values[name] = parser(row[name]) if parser and row[name] is not None else row[name]
    return kind(**values)


@cache
def _parsers(kind: Any) -> dict[str, Callable[[Any], Any] | None]:
    """For each column, what makes its field of a stored value."""
    hints = get_type_hints(kind)
    return {f.name: _parser(hints[f.name]) for f in fields(kind) if f.metadata != NOT_STORED}


def _parser(hint: Any) -> Callable[[Any], Any] | None:
    if hint in (bool, bool | None):
        return bool
    if get_origin(hint) is tuple:
        return lambda text: tuple(json.loads(text))
    return json.loads if get_origin(hint) in (list, dict) else None


def _stored(values: Mapping[str, object]) -> Sequence[object]:
    return [json.dumps(v) if isinstance(v, list | tuple | dict) else v for v in values.values()]
