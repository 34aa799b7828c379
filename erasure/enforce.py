"""The promise: nothing that was erased, made internal, removed or revoked comes back.

It rests on four rules, which are all in this file.

1. A withdrawal is written to the ledger before anything is removed, and every command that
   changes the home first finishes what a killed one began (`apply_withdrawals`).
2. An older snapshot is checked against the ledger before it goes live (`keep_internal`).
3. A backup has every withdrawal that it lacks applied before it is moved in (`apply_to_backup`).
4. Where the ledger was lost, nothing in doubt is public and no old key works, until the engineer
   confirms (`fail_closed`, `confirm_withdrawals`).
"""

import hashlib
import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from caselore.core.errors import CaseloreError, UnconfirmedError
from caselore.core.home import Home
from caselore.core.settings import Settings, load_settings, parse_settings, read_settings
from caselore.core.settings.editing import edit_settings, keep_spare
from caselore.erasure.inventory import SNAPSHOTS, STORES
from caselore.erasure.narrowed import drop_left_out, keep_narrowed
from caselore.erasure.records import (
    erase_from_stores,
    finish_erasures,
    redact_again,
)
from caselore.erasure.reports import REPORTS
from caselore.erasure.trace import trace
from caselore.ingest.publish import ingest_lock
from caselore.ingest.rewrite import (
    Copy,
    kept_manifests,
    listed,
    reading,
    rewrite_snapshots,
    stored_copies,
)
from caselore.memory.storage import MemoryStorage
from caselore.retrieval.pointer import Pointer
from caselore.retrieval.schema import Connection
from caselore.state.keys import key_ids, note_keys
from caselore.state.ledger import Event, ForgottenDocument, Ledger, Unknown
from caselore.state.references import digest
from caselore.state.store import Erasure

_PUBLIC = "FROM kept.documents WHERE audience = 'public'"
# An article is recognised by its id or by its text, so that renaming it changes nothing.
_MARKS = "left(md5(doc_id), 16) AS id_mark, left(text_digest, 16) AS text_mark"
_RENAMED = """
    SELECT arrived.doc_id, gone.doc_id
    FROM (FROM kept.documents ANTI JOIN previous.documents USING (doc_id)) arrived
    JOIN (FROM previous.documents ANTI JOIN kept.documents USING (doc_id)) gone USING (text_digest)
"""
_UNKNOWN = {
    "documents": "which documents and sources were forgotten, removed or made internal",
    "memories": "which customers, users and records were erased",
    "keys": "which keys were revoked",
}


def apply_withdrawals(home: Home, settings: Settings) -> None:
    """Make every store obey the ledger and the redaction rules, under the ingest lock."""
    note_published(home, settings)
    note_keys(home)
    storage = MemoryStorage(home, settings)
    is_new = Ledger.load(home).redaction != storage.fingerprint
    for store in STORES:
        # Each snapshot and report knows what was applied to it, so those are always asked.
        if store in (SNAPSHOTS, REPORTS) or (is_new and not store.tables):
            store.redact(storage)
    with Ledger.editing(home) as ledger:
        ledger.redaction = storage.fingerprint
    redact_again(storage)
    finish_erasures(storage)
    pending = {i: d for i, d in Ledger.load(home).documents.items() if not d.finished}
    if pending:
        erasure = Erasure(documents=Ledger(documents=pending).erased)
        erase_from_stores(storage, trace(storage, erasure))
        with Ledger.editing(home) as ledger:
            for doc_id in pending:
                ledger.documents[doc_id].finished = True


def note_published(home: Home, settings: Settings) -> None:
    """Record what the live snapshot has withdrawn, and take out of the others what was given up.

    The caller holds the ingest lock.
    """
    if Pointer.load(home).live and Ledger.load(home).noted != _state_of(home, settings):
        drop_left_out(home, settings)
        manifests = kept_manifests(home)
        live, *older = manifests
        removed = {name for kept in older for name in manifests[kept].sources}
        removed -= manifests[live].sources.keys()
        with Ledger.editing(home) as ledger:
            _note_documents(home, ledger, live, next(iter(older), None))
            for name in removed - set(_sources_to_drop(ledger).values()):
                ledger.add(Event(source=name))
            ledger.noted = _state_of(home, settings)
    _drop_sources(home, settings)


def withdraw_source(home: Home, settings: Settings, name: str) -> None:
    """Record that a source was removed, so that no rollback or restore brings it back."""
    with ingest_lock(home, settings.ingest.lock_wait_seconds):
        with Ledger.editing(home) as ledger:
            ledger.add(Event(source=name))
        note_settings(home, settings)
        note_published(home, settings)


def note_settings(home: Home, settings: Settings) -> None:
    """Record each source's audience, and keep a spare copy of the settings that are in use."""
    with Ledger.editing(home) as ledger:
        ledger.audiences |= {name: source.audience for name, source in settings.sources.items()}
    with suppress(CaseloreError):  # being edited; whoever loads it next reports the mistake
        if (text := read_settings(home.settings_file)).strip() and not home.settings_loss(text):
            parse_settings(text, home.settings_file)
            keep_spare(home, text)


def keep_internal(home: Home, snapshot_id: str) -> None:
    """Mark an older snapshot's public documents as internal if they are so now, even renamed."""
    with Ledger.editing(home) as ledger:
        if "documents" in ledger.unknown:
            ledger.internal |= public_ids(home, snapshot_id)
        elif ledger.not_public:
            with reading(home, kept=snapshot_id) as db:
                ledger.internal |= {row[0] for row in _public_but_marked(db, ledger.not_public)}


def public_ids(home: Home, snapshot_id: str) -> set[str]:
    with reading(home, kept=snapshot_id) as db:
        return {row[0] for row in db.execute(f"SELECT doc_id {_PUBLIC}").fetchall()}


def apply_to_backup(staged: Home, home: Home, settings: Settings, earlier: Ledger) -> None:
    """Apply to an unpacked backup all that the home has withdrawn. `earlier` is its own ledger.

    It can be called again, for what was withdrawn meanwhile.
    """
    now = Ledger.load(home).model_copy(deep=True)
    copies: list[Copy] = []
    live: set[str] = set()
    if now.documents:
        copies = [copy for kept in kept_manifests(staged) for copy in stored_copies(staged, kept)]
        live = {copy.doc_id for copy in stored_copies(home, Pointer.load(home).live)}
    with Ledger.editing(staged) as ledger:
        for doc_id, document in with_earlier_ids(now.documents, copies, live).items():
            known = ledger.documents.get(doc_id)
            if not (known and document.earlier_ids <= known.earlier_ids):
                document.finished = False
                document.earlier_ids |= known.earlier_ids if known else set()
                ledger.documents[doc_id] = document
            ledger.documents[doc_id].digests |= document.digests
        # All that a backup holds is older than an event that it lacks, so no clock is needed.
        for name in now.events.keys() - ledger.events.keys():
            ledger.events[name] = now.events[name].model_copy(update={"finished": False})
        ledger.internal |= now.internal
        ledger.not_public |= now.not_public
        ledger.public_sources |= now.public_sources
        for new, old in now.renamed.items():
            ledger.renamed.setdefault(new, set()).update(old)
        ledger.noted = ""
        ledger.audiences |= now.audiences
        ledger.judged_macros |= now.judged_macros
        ledger.revoked_keys |= now.revoked_keys
        ledger.has_keys = now.has_keys or ledger.has_keys
        # A loss that was confirmed for the home still leaves an earlier backup in doubt.
        ledger.unknown |= now.unknown.union(
            *(v for k, v in now.losses.items() if k not in earlier.losses)
        )
        ledger.losses |= now.losses
        ledger.suspended_keys |= now.suspended_keys
        if "keys" in ledger.unknown:
            ledger.suspended_keys |= key_ids(staged) - key_ids(home)
        ledger.generation = max(ledger.generation, now.generation)
    keep_narrowed(staged, home, settings)
    since = [event.source for name, event in now.events.items() if name not in earlier.events]
    _keep_stricter_settings(staged, home, settings, removed={name for name in since if name})
    if snapshot_id := Pointer.load(staged).live:
        keep_internal(staged, snapshot_id)
    apply_withdrawals(staged, load_settings(staged.settings_file))


def fail_closed(ledger: Ledger, unknown: Collection[Unknown], keys: Iterable[str]) -> None:
    """Put on a ledger that part of the record is lost, and suspend the keys that are in doubt."""
    ledger.losses[secrets.token_hex(8)] = set(unknown)
    ledger.unknown |= set(unknown)
    ledger.suspended_keys |= set(keys)


def confirm_withdrawals(home: Home) -> bool:
    """Take the engineer's word that the lost withdrawals were made again. False if none was."""
    if not Ledger.load(home).unknown:
        return False
    with Ledger.editing(home) as ledger:
        ledger.unknown, ledger.suspended_keys = set(), set()
    return True


def what_is_unknown(ledger: Ledger) -> str | None:
    """What awaits the engineer's confirmation, and what to do; None if nothing does."""
    if not ledger.unknown:
        return None
    lost = "; ".join(words for what, words in _UNKNOWN.items() if what in ledger.unknown)
    effect = "No earlier key is accepted"
    if "documents" in ledger.unknown:
        effect = "Nothing is served as public, nothing is ingested and no earlier key is accepted"
    return (
        f"Part of the record of withdrawals was lost, so it is not known {lost}. {effect} until "
        "you repeat those withdrawals and run `caselore repair --confirm`."
    )


def refuse_if_unconfirmed(home: Home) -> None:
    """Stop an ingest that could read forgotten documents back in."""
    ledger = Ledger.load(home)
    if "documents" in ledger.unknown:
        raise UnconfirmedError(what_is_unknown(ledger))


def with_earlier_ids(
    documents: Mapping[str, ForgottenDocument], copies: Sequence[Copy], live: Collection[str]
) -> dict[str, ForgottenDocument]:
    """The documents, each with the names under which an older snapshot holds its text."""
    former: dict[str, set[str]] = {}
    for copy in copies:
        if copy.doc_id not in live:
            former.setdefault(copy.digest, set()).add(copy.doc_id)
    found = {}
    for doc_id, document in documents.items():
        names = document.earlier_ids.union(*(former.get(d, ()) for d in document.digests))
        found[doc_id] = document.model_copy(update={"earlier_ids": names - {doc_id}})
    return found


def _state_of(home: Home, settings: Settings) -> str:
    sources = (source.model_dump_json() for source in settings.sources.values())
    return digest(*Pointer.load(home).snapshots, *sorted(Ledger.load(home).internal), *sources)


def _note_documents(home: Home, ledger: Ledger, live: str, previous: str | None) -> None:
    """Note renames, and mark the internal articles that a backup may still hold as public."""
    with reading(home, kept=live, **({"previous": previous} if previous else {})) as db:
        sources = db.execute(f"SELECT DISTINCT source_name {_PUBLIC}").fetchall()
        ledger.public_sources |= {name for (name,) in sources}
        # A source that never had a public article needs no marks, however large it is.
        was_public = f"source_name IN (SELECT unnest({listed(ledger.public_sources)}))"
        if previous:
            was_public += (
                f" OR text_digest IN (SELECT text_digest {_PUBLIC.replace('kept', 'previous')})"
            )
            for new, old in db.execute(_RENAMED).fetchall():
                ledger.renamed.setdefault(new, set()).update({old}, ledger.renamed.get(old, ()))
        internal = "FROM kept.documents WHERE kind = 'article' AND audience <> 'public'"
        marked = db.execute(f"SELECT {_MARKS} {internal} AND ({was_public})").fetchall()
        ledger.not_public.update(*marked)
        for new, earlier in ledger.renamed.items():
            if _id_mark(new) in ledger.not_public:
                ledger.not_public.update(map(_id_mark, earlier))
        for doc_id, *marks in _public_but_marked(db, ledger.not_public):
            if doc_id not in ledger.internal:
                ledger.not_public.difference_update(marks)


def _id_mark(doc_id: str) -> str:
    return hashlib.md5(doc_id.encode(), usedforsecurity=False).hexdigest()[:16]


def _public_but_marked(db: Connection, marks: Collection[str]) -> list[tuple[str, str, str]]:
    if not marks:
        return []
    return db.execute(
        f"""WITH marks AS (SELECT unnest({listed(marks)}))
            FROM (SELECT doc_id, {_MARKS} {_PUBLIC})
            WHERE id_mark IN (FROM marks) OR text_mark IN (FROM marks)"""
    ).fetchall()


def _sources_to_drop(ledger: Ledger) -> dict[str, str]:
    return {name: e.source for name, e in ledger.events.items() if e.source and not e.finished}


def _drop_sources(home: Home, settings: Settings) -> None:
    ledger = Ledger.load(home)
    if pending := _sources_to_drop(ledger):
        rewrite_snapshots(home, settings, ledger.withdrawals, without=set(pending.values()))
        with Ledger.editing(home) as ledger:
            for name in pending:
                ledger.events[name].finished = True


def _keep_stricter_settings(staged: Home, home: Home, now: Settings, removed: set[str]) -> None:
    """Edit a backup's settings so that they publish, and leave unmasked, no more than today's."""
    then, spare = load_settings(staged.settings_file), home.spare_settings_file
    changes: dict[tuple[str, ...], Any] = {}
    off, regions = set(then.redaction.off), set(then.redaction.phone_regions)
    # The spare counts too, as caselore.toml may have been cut short since it was last used.
    for present in (load_settings(spare), now) if spare.exists() else (now,):
        rules = present.redaction
        changes |= {("redaction", "patterns", k): v for k, v in rules.patterns.items()}
        regions |= set(rules.phone_regions)
        off &= set(rules.off) if home.settings_file.exists() else off
    # A missing audience is stricter than `public`, and `internal` is stricter still.
    present_audiences = {name: source.audience for name, source in now.sources.items()}
    for audiences in (Ledger.load(home).audiences, present_audiences):
        for name in audiences.keys() & then.sources.keys():
            so_far = changes.get(("sources", name, "audience"), then.sources[name].audience)
            if audiences[name] == "internal" or (audiences[name] is None and so_far == "public"):
                changes["sources", name, "audience"] = audiences[name]
    if off != set(then.redaction.off):
        changes["redaction", "off"] = sorted(off)
    if regions != set(then.redaction.phone_regions):
        changes["redaction", "phone_regions"] = sorted(regions)
    for name in removed & then.sources.keys():
        # A source that has since taken the name keeps today's settings.
        again = now.sources.get(name)
        changes["sources", name] = again and again.model_dump(mode="json", exclude_defaults=True)
    edit_settings(staged, changes)


def enforce_before_ingest(home: Home, settings: Settings) -> None:
    """The first step of an ingest, whose caller holds the ingest lock."""
    refuse_if_unconfirmed(home)
    apply_withdrawals(home, settings)
    note_settings(home, settings)
