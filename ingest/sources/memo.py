"""Hints that spare a source from fetching an item again. Losing them only costs time."""

import hashlib
from collections.abc import Collection
from typing import Any

from caselore.core.errors import CaseloreError
from caselore.core.files import read_state, write_state
from caselore.core.home import Home


class Memo:
    def __init__(self, home: Home, source_name: str) -> None:
        self._file = home.cache / f"source-{short_digest(source_name.encode())}.json"
        try:
            self._stored: dict[str, list[Any]] = read_state(self._file).get("items", {})
        except CaseloreError:
            self._stored = {}
        self.hints = dict(self._stored)

    def save(self, items: Collection[str]) -> None:
        kept = {item: hint for item, hint in self.hints.items() if item in items}
        if kept != self._stored:
            self._file.parent.mkdir(exist_ok=True)
            write_state(self._file, {"items": kept})


def short_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
