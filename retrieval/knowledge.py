"""What may be read right now: a snapshot, less whatever has been withdrawn since."""

import threading
import time
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from caselore.core.errors import CaseloreError, NoSnapshotError, NotFoundError
from caselore.core.files import file_version
from caselore.core.home import Home
from caselore.core.records import Filter, Hit
from caselore.core.settings import Settings
from caselore.core.vectors import Mask
from caselore.retrieval.filters import FrozenFilter, condition, freeze
from caselore.retrieval.pointer import Pointer
from caselore.retrieval.snapshot import Snapshot
from caselore.state.ledger import Withdrawals

_LOOK_SECONDS = 0.25
# A source's audience at its last sync, and now. Only a sync can tell which articles stay public.
_STRICTER = {("public", "internal"), (None, "internal"), ("public", None)}


@dataclass(frozen=True)
class Scope:
    """Which documents a search may return."""

    filter: FrozenFilter = ()
    public_only: bool = False
    solutions_only: bool = False  # leaves out e-mail, and tickets that hold no real answer

    @classmethod
    def of(cls, filter: Filter | None = None, *, public_only: bool = False) -> "Scope":
        return cls(freeze(filter), public_only)


class Knowledge:
    def __init__(
        self, snapshot: Snapshot, withdrawals: Withdrawals, internal_sources: Collection[str] = ()
    ) -> None:
        self.snapshot = snapshot
        self._present = ~self._among(withdrawals.erased)
        self._public = snapshot.traits["public"] & ~self._among(withdrawals.internal)
        for name in internal_sources:
            self._public &= ~snapshot.documents_where("source_name = ?", [name])
        self._masks: dict[Scope, Mask | None] = {}

    def allowed_documents(self, scope: Scope) -> Mask:
        traits = self.snapshot.traits
        allowed = self._present & self._public if scope.public_only else self._present.copy()
        if scope.solutions_only:
            allowed &= traits["solved"] | traits["article"]
        replies = self.snapshot.replies
        tickets = ~(traits["article"] | replies)
        known = {
            "audience": {"public": self._public, "internal": ~self._public},
            "kind": {"article": traits["article"], "ticket": tickets, "reply": replies},
            "solved": {"true": traits["solved"], "false": tickets & ~traits["solved"]},
        }
        for key, values in scope.filter:
            if key in known:
                allowed &= np.any([known[key][v] for v in values if v in known[key]], axis=0)
            else:
                allowed &= self.snapshot.documents_where(*condition(key, values))
        return allowed

    def allowed_chunks(self, scope: Scope) -> Mask | None:
        """Which rows a search may return; None when it is all of them."""
        masks = self._masks
        if scope not in masks:
            if len(masks) >= 32:
                masks = self._masks = {}
            allowed = self.allowed_documents(scope)
            masks[scope] = None if allowed.all() else allowed[self.snapshot.owners]
        return masks[scope]

    def without(self, documents: Sequence[int]) -> "Knowledge":
        """The same view less some documents, named by their numbers in the snapshot."""
        view = copy(self)
        view._present, view._masks = self._present.copy(), {}
        view._present[list(documents)] = False
        return view

    def hit(self, row: int, score: float = 0.0) -> Hit:
        public = self._public[self.snapshot.owners[row]]
        return self.snapshot.hit(row, score=score, audience="public" if public else "internal")

    def passages(self, scope: Scope | None = None) -> Iterator[Hit]:
        """Every allowed chunk, document by document."""
        allowed = self.allowed_documents(scope or Scope())[self.snapshot.owners]
        rows = self.snapshot.rows_by_doc_id
        return (self.hit(int(row)) for row in rows[allowed[rows]])

    def document(self, doc_id: str, *, public_only: bool = False) -> list[Hit]:
        """A document's passages in reading order."""
        found = list(self.passages(Scope.of({"doc_id": doc_id}, public_only=public_only)))
        if not found:
            raise NotFoundError("There is no such document. Search again for its current id.")
        return found

    def _among(self, doc_ids: frozenset[str]) -> Mask:
        if not doc_ids:
            return np.zeros(self.snapshot.manifest.documents, dtype=bool)
        return self.snapshot.documents_where(*condition("doc_id", sorted(doc_ids)))


class LiveKnowledge:
    """Follows a home's pointer. Callers keep what `current` gave for the length of one request."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._switching = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._is_suspect, self._looked_at = False, 0.0
        self._seen: tuple[object, Knowledge] | None = None
        self._audiences: frozenset[tuple[str, str | None]] = frozenset()

    def follow(self, settled: Settings, latest: Settings) -> None:
        """Treat a source as internal at once, where its audience is stricter than at its sync."""
        audiences = {name: source.audience for name, source in settled.sources.items()}
        audiences |= {n: s.audience for n, s in latest.sources.items() if s.audience == "internal"}
        self._audiences = frozenset(audiences.items())

    def current(self) -> Knowledge:
        with self._switching:
            self._look_for_damage()
            while True:
                stamp = self._stamp()
                if self._seen and self._seen[0] == stamp:
                    return self._seen[1]
                try:
                    self._seen = (stamp, self._load())
                except (CaseloreError, FileNotFoundError):
                    # A snapshot can be replaced and pruned between reading its name and opening it.
                    if self._stamp() == stamp:
                        raise

    def _look_for_damage(self) -> None:
        """Have the snapshot checked and opened again, if it was damaged or repaired under us."""
        if self._snapshot and not self._is_suspect:
            index, now = self._snapshot.index, time.monotonic()
            if is_due := now - self._looked_at >= _LOOK_SECONDS:
                self._looked_at = now
            if index.is_damaged or (is_due and index.has_changed()):
                self._is_suspect, self._seen = True, None

    def _load(self) -> Knowledge:
        # A restriction is lifted only after the switch, so it must be read before the pointer.
        withdrawals = Withdrawals.load(self._home)
        live = Pointer.load(self._home).live
        if live is None:
            raise NoSnapshotError(
                f"Nothing has been ingested into {self._home.path} yet; "
                "run `caselore ingest FOLDER` first, or name another home with --home."
            )
        snapshot = self._snapshot
        if snapshot is None or snapshot.id != live or self._is_suspect:
            is_same = snapshot is not None and snapshot.id == live
            snapshot = self._snapshot = Snapshot(self._home.snapshots / live, thorough=is_same)
            self._is_suspect = False
        synced = {name: source.audience for name, source in snapshot.manifest.sources.items()}
        stricter = {
            name
            for name, now in self._audiences
            if (synced.get(name), now) in _STRICTER and name in synced
        }
        return Knowledge(snapshot, withdrawals, stricter)

    def _stamp(self) -> object:
        files = (self._home.pointer_file, self._home.withdrawn_file)
        return *map(file_version, files), self._audiences
