"""Carrying out an erasure in every store, and finishing one that was cut short."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from typing import Any

from caselore.core.clock import timestamp
from caselore.core.settings import Settings
from caselore.erasure.inventory import STORES
from caselore.erasure.trace import trace
from caselore.memory.storage import MemoryStorage
from caselore.state import references
from caselore.state.ledger import Ledger, ledger_lock
from caselore.state.store import Erasure, on_record


@dataclass(frozen=True, kw_only=True)
class Account:
    """What an erasure removed, or in a dry run would remove."""

    deleted: int  # the memories that were asked for, without the copies drawn from them
    stores: dict[str, int]  # the number of records, for each store that had any
    out_of_reach: tuple[str, ...]
    dry_run: bool

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"out_of_reach": list(self.out_of_reach)}


def erase_records(storage: MemoryStorage, erasure: Erasure, *, dry_run: bool = False) -> Account:
    """Trace an erasure, record it in the ledger, and carry it out."""
    # A home that does not exist holds nothing, and a mistyped --home should not create one.
    acts = not dry_run and (storage.home.path.is_dir() or not storage.is_blank)
    with ledger_lock(storage.home) if acts else nullcontext():
        traced = trace(storage, erasure)
        counts = count_by_store(storage, traced)
        if acts:
            with on_record(storage.home, traced):
                erase_from_stores(storage, traced)
    beyond = out_of_reach(storage.settings, erasure)
    return Account(
        deleted=len(traced.memories), stores=counts, out_of_reach=beyond, dry_run=dry_run
    )


def erase_late_question(
    storage: MemoryStorage,
    before: Ledger,
    *,
    namespaces: Sequence[str],
    user: str | None,
    conversation: str | None,
) -> None:
    """Repeat for a question just stored any erasure that came while it was being answered.

    `before` is the ledger from when it was asked. A ticket's conversation has the ticket's id.
    """
    now = Ledger.load(storage.home)
    key = references.of_conversation(user, conversation) if conversation else None
    events = (event for name, event in now.events.items() if name not in before.events)
    erasures = [
        erasure
        for erasure in (Erasure.from_stored(event.erasure) for event in events if event.erasure)
        if (key in erasure.conversations and erasure.until is None)
        or (
            erasure.subject
            and erasure.subject.covers(namespaces, [user], conversation, timestamp())
        )
    ]
    if conversation and conversation in now.documents and conversation not in before.documents:
        erasures.append(Erasure(documents=frozenset({conversation})))
    for erasure in erasures:
        with ledger_lock(storage.home):
            erase_from_stores(storage, trace(storage, erasure))


def finish_erasures(storage: MemoryStorage) -> None:
    """Carry out the ledger's unfinished erasures: killed ones, and those newer than a backup."""
    events = Ledger.load(storage.home).events
    if not (
        pending := {name: e.erasure for name, e in events.items() if not e.finished and e.erasure}
    ):
        return
    with ledger_lock(storage.home):
        events = Ledger.load(storage.home).events  # the erasure may have been running
        for name, stored in pending.items():
            if not events[name].finished:
                traced = trace(storage, Erasure.from_stored(stored))
                for store in STORES:
                    store.erase(storage, traced)
        storage.scrub()
        with Ledger.editing(storage.home) as ledger:
            for name in pending:
                ledger.events[name].finished = True


def count_by_store(storage: MemoryStorage, erasure: Erasure) -> dict[str, int]:
    return {store.name: count for store in STORES if (count := len(store.find(storage, erasure)))}


def out_of_reach(settings: Settings, erasure: Erasure) -> tuple[str, ...]:
    """Where the erased words may remain, as sentences for the person who asked."""
    places = ["Earlier backups still hold it, though restoring one here does not bring it back."]
    if erasure.documents:
        places.append("The source still holds it. Caselore will not read it again.")
    elif erasure.subject and erasure.subject.customer:
        places.append("Ingested tickets stay. Find them by search, and `caselore forget` them.")
        places.append("Questions that were asked without naming this customer stay.")
    elif erasure.subject:
        places.append("Ingested tickets that this user wrote or answered stay.")
    if settings.llm.endpoint or settings.embedding.endpoint:
        places.append("A model's endpoint may have kept the redacted text that it was sent.")
    if settings.memory.store not in ("sqlite", "in-memory"):
        places.append("The memory store decides when deleted records leave its own files.")
    return tuple(places)


def erase_from_stores(storage: MemoryStorage, erasure: Erasure) -> None:
    """Remove a traced erasure from each store, and its bytes from state.sqlite."""
    for store in STORES:
        store.erase(storage, erasure)
    storage.scrub()


def redact_again(storage: MemoryStorage) -> None:
    """Apply the present redaction rules to the tables, if any text was stored under others."""
    if not storage.is_blank and storage.has_other_rules():
        for store in STORES:
            if store.tables:
                store.redact(storage)
        storage.scrub()
        storage.note_rules(only=True)
