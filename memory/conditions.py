"""Building a WHERE clause whose values are all parameters."""

import json
from collections.abc import Iterable
from typing import Any

_GIVEN = "(SELECT value FROM json_each(?))"


class Where:
    """Conditions that must all hold. One whose value is None is left out."""

    def __init__(self) -> None:
        self.sql = "1"
        self.values: list[Any] = []

    def add(self, condition: str, value: Any) -> "Where":
        if value is not None:
            self.sql += f" AND {condition}"
            self.values.append(value)
        return self

    def among(self, column: str, values: Iterable[Any] | None) -> "Where":
        return self if values is None else self.add(f"{column} IN {_GIVEN}", json.dumps([*values]))

    def overlaps(self, column: str, values: Iterable[str] | None) -> "Where":
        """The column is a JSON list that holds one of the values."""
        condition = f"EXISTS (SELECT 1 FROM json_each({column}) WHERE value IN {_GIVEN})"
        return self if values is None else self.add(condition, json.dumps([*values]))

    def owned_by(self, users: Iterable[str | None] | None) -> "Where":
        """A None among the users stands for rows that have no user."""
        return self.among("ifnull(user, '')", None if users is None else [u or "" for u in users])
