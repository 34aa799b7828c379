"""One customer under several spellings, in front of any store.

Stores compare namespaces exactly, and may hold `Quoll Cafe` beside `quoll cafe`. Reads and
deletions here reach every spelling, and no record has to be moved.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from caselore.core.vectors import Floats
from caselore.memory.records import Memory
from caselore.memory.stores.protocol import EVERY, MemoryStore, Selection
from caselore.state.references import fold


class FoldedStore:
    def __init__(self, store: MemoryStore, *, cache_seconds: float) -> None:
        """`cache_seconds` is how long the list of namespaces is trusted, where listing is slow."""
        self._store, self._cache_seconds = store, cache_seconds
        self._listed: tuple[float, dict[str, list[str]]] = (-cache_seconds - 1, {})
        self.set_vectors, self.set_weight = store.set_vectors, store.set_weight

    def spelling(self, namespace: str) -> str:
        """The spelling that new records get: the one in use, if there is one."""
        return next(iter(self._spellings(namespace)), namespace)

    def spellings(self) -> dict[str, int]:
        """Every namespace exactly as it is stored now, with its number of records."""
        counts, folded = self._store.count(EVERY), dict[str, list[str]]()
        for name in sorted(counts):
            folded.setdefault(fold(name), []).append(name)
        self._listed = time.monotonic(), folded
        return counts

    def put(self, memories: Sequence[Memory]) -> None:
        self._store.put(memories)
        for name in {memory.namespace for memory in memories}:
            if name not in (known := self._listed[1].setdefault(fold(name), [])):
                known.append(name)

    def find(
        self, selection: Selection, *, offset: int = 0, limit: int | None = None
    ) -> list[Memory]:
        first, *others = self._each(selection)
        if not others:
            return self._store.find(first, offset=offset, limit=limit)
        end = None if limit is None else offset + limit
        found = [memory for one in (first, *others) for memory in self._store.find(one, limit=end)]
        return sorted(found, key=lambda m: (m.created_at, m.position), reverse=True)[offset:end]

    def count(self, selection: Selection) -> dict[str, int]:
        counts, shown = Counter[str](), dict[str, str]()
        for one in self._each(selection):
            for name, count in sorted(self._store.count(one).items()):
                counts[shown.setdefault(fold(name), name)] += count
        return dict(counts)

    def nearest(
        self, selection: Selection, encoder: str, vector: Floats, limit: int
    ) -> dict[str, float]:
        found: dict[str, float] = {}
        for one in self._each(selection):
            found |= self._store.nearest(one, encoder, vector, limit)
        return dict(sorted(found.items(), key=lambda item: -item[1])[:limit])

    def delete(self, selection: Selection) -> None:
        for one in self._each(selection):
            self._store.delete(one)

    def revision(self, namespace: str) -> str:
        names = self._each(replace(EVERY, namespace=namespace))
        return " ".join(self._store.revision(one.namespace or "") for one in names)

    def _spellings(self, namespace: str) -> list[str]:
        if time.monotonic() - self._listed[0] >= self._cache_seconds:
            self.spellings()
        return self._listed[1].get(fold(namespace), [])

    def _each(self, selection: Selection) -> Iterator[Selection]:
        if selection.namespace is None:
            yield selection
            return
        for name in sorted({selection.namespace, *self._spellings(selection.namespace)}):
            yield replace(selection, namespace=name)
