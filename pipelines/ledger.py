"""Why each document is on the withdrawn list, so that an erasure can be finished or lifted."""

from dataclasses import asdict, dataclass, field, replace
from typing import Self

from caselore.core.files import read_state, write_state
from caselore.core.home import Home
from caselore.retrieval.withdrawals import Withdrawals

LEDGER_FILE = "erasures.json"


@dataclass(frozen=True, kw_only=True)
class Erasure:
    erased_at: str
    source_name: str | None  # None if no snapshot held the document
    digests: tuple[str, ...] = ()  # of each version of its text
    earlier_ids: tuple[str, ...] = ()  # what it was called before it was renamed
    finished: bool = False


@dataclass(frozen=True)
class Ledger:
    entries: dict[str, Erasure] = field(default_factory=dict)  # by doc_id

    @classmethod
    def load(cls, home: Home) -> Self:
        stored = read_state(home.path / LEDGER_FILE).get("documents", {})
        for entry in stored.values():
            entry.update(digests=tuple(entry["digests"]), earlier_ids=tuple(entry["earlier_ids"]))
        return cls({doc_id: Erasure(**entry) for doc_id, entry in stored.items()})

    def save(self, home: Home) -> None:
        """The caller holds the ingest lock."""
        documents = {doc_id: asdict(entry) for doc_id, entry in self.entries.items()}
        write_state(home.path / LEDGER_FILE, {"documents": documents})

    @property
    def ids(self) -> frozenset[str]:
        return frozenset(self.entries).union(*(e.earlier_ids for e in self.entries.values()))

    @property
    def unfinished(self) -> "Ledger":
        return Ledger({doc_id: e for doc_id, e in self.entries.items() if not e.finished})

    def marked(self, *, finished: bool) -> "Ledger":
        return Ledger({doc_id: replace(e, finished=finished) for doc_id, e in self.entries.items()})

    def withdrawals(self, before: Withdrawals) -> Withdrawals:
        """The withdrawn list with exactly this ledger's erasures."""
        digests = frozenset(digest for entry in self.entries.values() for digest in entry.digests)
        return replace(before, erased=self.ids, erased_texts=digests)
