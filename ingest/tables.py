"""Appending many rows to DuckDB, which takes them one at a time very slowly."""

from collections.abc import Sequence
from typing import Any

from caselore.core.text import valid_text
from caselore.retrieval.schema import Connection

_BUFFERED_ROWS = 2000


class Appender:
    def __init__(self, connection: Connection, table: str) -> None:
        self._connection, self._table = connection, table
        self._rows: list[Sequence[Any]] = []

    def append(self, *values: Any) -> None:
        self._rows.append(values)
        if len(self._rows) >= _BUFFERED_ROWS:
            self.flush()

    def flush(self) -> None:
        if self._rows:
            columns = [[*map(_storable, column)] for column in zip(*self._rows, strict=True)]
            insert_columns(self._connection, self._table, columns)
            self._rows = []


def insert_columns(connection: Connection, table: str, columns: Sequence[Any]) -> None:
    import pyarrow

    batch = pyarrow.table({f"c{number}": column for number, column in enumerate(columns)})
    connection.from_arrow(batch).insert_into(table)


def _storable(value: Any) -> Any:
    is_risky = isinstance(value, str) and not value.isascii()
    return valid_text(value) if is_risky else value
