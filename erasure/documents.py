"""Forgetting documents, and letting them back in."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

from caselore.core.errors import NotFoundError, UsageError
from caselore.core.home import Home
from caselore.core.records import Filter
from caselore.core.settings import Settings
from caselore.erasure.enforce import (
    apply_withdrawals,
    with_earlier_ids,
)
from caselore.erasure.inventory import STORES
from caselore.erasure.records import count_by_store, out_of_reach
from caselore.erasure.trace import trace
from caselore.ingest.build import SnapshotBuilder
from caselore.ingest.publish import ingest_lock
from caselore.ingest.rewrite import Copy, kept_manifests, rewrite_snapshots, stored_copies
from caselore.memory.storage import MemoryStorage
from caselore.retrieval.knowledge import Knowledge, Scope
from caselore.retrieval.snapshot import Snapshot
from caselore.state.ledger import ForgottenDocument, Ledger, Withdrawals
from caselore.state.store import Erasure


@dataclass(frozen=True, kw_only=True)
class Forgotten:
    erased: tuple[str, ...]
    twins: tuple[str, ...]  # live documents with the same text, which were not asked for and stay
    stores: dict[str, int] = field(default_factory=dict)  # how many records go from each
    out_of_reach: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}


def forget(
    home: Home,
    settings: Settings,
    doc_ids: Sequence[str],
    filter: Filter | None,
    *,
    force: bool = False,
    dry_run: bool = False,
) -> Forgotten:
    if bool(doc_ids) == bool(filter):
        raise UsageError("Name the documents to forget, or give a --filter, but not both.")
    if not home.path.is_dir():
        raise NotFoundError(f"There is no home at {home.path}; name the right one with --home.")
    with ingest_lock(home, settings.ingest.lock_wait_seconds):
        kept, ledger = list(kept_manifests(home)), Ledger.load(home)
        copies = [copy for snapshot_id in kept for copy in stored_copies(home, snapshot_id)]
        live = {copy.doc_id: copy.digest for copy in stored_copies(home, next(iter(kept), None))}
        wanted = set(doc_ids) or _matching(home, kept, Scope.of(filter))
        storage = MemoryStorage(home, settings)
        unread = set() if force else wanted - {copy.doc_id for copy in copies} - ledger.erased
        # A ticket that was given a note, or opened as a case, need not have been synced.
        tables = {store.name for store in STORES if store.tables}
        if unknown := [doc_id for doc_id in unread if tables.isdisjoint(_held(storage, {doc_id}))]:
            raise NotFoundError(
                f"No snapshot holds {min(unknown)}, so nothing was erased. Take the doc_id from "
                "`caselore search --json`, or add --force to erase what else may remain of it."
            )
        entries = with_earlier_ids(_entries(wanted, copies, ledger, live), copies, live)
        if entries and not dry_run:
            with Ledger.editing(home) as ledger:
                ledger.documents |= entries
        erasure = Erasure(documents=Ledger(documents=entries).erased)
        stores = _held(storage, erasure.documents) if entries else {}
        if not dry_run:
            apply_withdrawals(home, settings)
    digests = {digest for entry in entries.values() for digest in entry.digests}
    twins = {doc_id for doc_id, digest in live.items() if digest in digests}
    return Forgotten(
        erased=tuple(sorted(wanted)),
        twins=tuple(sorted(twins - wanted)),
        stores=stores,
        out_of_reach=out_of_reach(settings, erasure) if entries else (),
    )


def _held(storage: MemoryStorage, doc_ids: Collection[str]) -> dict[str, int]:
    """How many records each store holds of these documents."""
    return count_by_store(storage, trace(storage, Erasure(documents=frozenset(doc_ids))))


def lift(home: Home, settings: Settings, doc_ids: Collection[str]) -> None:
    """Take documents off the erased list, so that the next sync may bring them back."""
    if not doc_ids:
        raise UsageError("Name the documents to let back in; `caselore forget --list` shows them.")
    if unknown := set(doc_ids) - Ledger.load(home).documents.keys():
        raise NotFoundError(f"{min(unknown)} was not erased; see `caselore forget --list`.")
    with ingest_lock(home, settings.ingest.lock_wait_seconds):
        apply_withdrawals(home, settings)
        rest = {i: d for i, d in Ledger.load(home).documents.items() if i not in doc_ids}
        withdrawals = Ledger(documents=rest).withdrawals
        folders = [name for name, source in settings.sources.items() if source.type == "files"]
        # The ledger goes last, so that lifting again takes up an attempt that was killed.
        rewrite_snapshots(home, settings, withdrawals, amend=partial(_read_again, folders))
        with Ledger.editing(home) as ledger:
            ledger.documents = rest


def _entries(
    wanted: Collection[str], copies: Sequence[Copy], ledger: Ledger, live: Collection[str]
) -> dict[str, ForgottenDocument]:
    entries = {
        doc_id: ledger.documents.get(doc_id, ForgottenDocument()).model_copy(
            update={"finished": False}, deep=True
        )
        for doc_id in wanted
    }
    for doc_id in wanted:
        entries[doc_id].earlier_ids |= ledger.other_names(doc_id).difference(live)
    for copy in copies:
        if entry := entries.get(copy.doc_id):
            entry.source_name = copy.source_name
            entry.digests.add(copy.digest)
    return entries


def _matching(home: Home, kept: Sequence[str], scope: Scope) -> set[str]:
    """Judge each document by its newest copy, so that one that was since removed is found too."""
    verdicts: dict[str, bool] = {}
    for snapshot_id in reversed(kept):
        verdicts.update(_verdicts(home, snapshot_id, scope))
    return {doc_id for doc_id, matches in verdicts.items() if matches}


def _verdicts(home: Home, snapshot_id: str, scope: Scope) -> Iterator[tuple[str, bool]]:
    snapshot = Snapshot(home.snapshots / snapshot_id)
    restricted = Withdrawals(internal=Withdrawals.load(home).internal)
    matches = Knowledge(snapshot, restricted).allowed_documents(scope).tolist()
    ids = (doc_id for (doc_id,) in snapshot.query("SELECT doc_id FROM snapshot.documents"))
    return zip(ids, matches, strict=True)


def _read_again(folders: Sequence[str], builder: SnapshotBuilder) -> None:
    """Have the next sync read again every item that could hold a lifted document."""
    builder.rows(
        """INSERT INTO touched
           SELECT source_name, item, '', problems, false, true FROM base.items
           WHERE list_contains(?::TEXT[], source_name)
              OR (source_name, item) NOT IN (SELECT (source_name, item) FROM base.records)""",
        list(folders),
    )


def forgotten(home: Home) -> dict[str, str]:
    """When each erased document was erased, by doc_id."""
    return {doc_id: e.erased_at for doc_id, e in sorted(Ledger.load(home).documents.items())}
