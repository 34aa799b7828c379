"""Keeping out of a rollback or a restore what a source has since been told not to read."""

import logging
from collections.abc import Mapping, Set
from contextlib import suppress
from functools import partial
from typing import Any

from caselore.core.documents import Document
from caselore.core.errors import CaseloreError
from caselore.core.home import Home
from caselore.core.settings import Settings, load_settings
from caselore.core.settings.editing import edit_settings
from caselore.ingest.build import SnapshotBuilder
from caselore.ingest.rewrite import (
    kept_manifests,
    listed,
    reading,
    rewrite_snapshots,
    stored_copies,
)
from caselore.ingest.sources.registry import open_source
from caselore.retrieval.pointer import Pointer
from caselore.retrieval.schema import stream_rows
from caselore.state.ledger import Withdrawals

_log = logging.getLogger(__name__)
_PATTERNS = ("include", "exclude")
_PLACES = ("paths", "spaces", "locales")
_SWITCHES = ("articles", "tickets", "macros")


def drop_left_out(home: Home, settings: Settings) -> None:
    """Take out of the older snapshots what the live one lacks and the settings rule out.

    The live one loses documents only by an ingest, where the deletion guard sees it.
    """
    live, *older = kept_manifests(home)
    if not older:
        return
    names = {f"older{n}": kept for n, kept in enumerate(older)}
    sql = "SELECT source_name, doc_id FROM {}.records ANTI JOIN live.records USING (doc_id)"
    with reading(home, live=live, **names) as db:
        gone = {kept: db.execute(sql.format(name)).fetchall() for name, kept in names.items()}
    _drop(
        home, settings, {k: _ruled_out(home, k, rows, home, settings) for k, rows in gone.items()}
    )


def keep_narrowed(staged: Home, home: Home, settings: Settings) -> None:
    """Give a backup's sources today's limits, and no document that the live snapshot lacks."""
    spare = home.spare_settings_file  # it counts too, as caselore.toml may have been cut short
    present = (load_settings(spare), settings) if spare.exists() else (settings,)
    changes: dict[tuple[str, ...], Any] = {}
    for name, source in load_settings(staged.settings_file).sources.items():
        then, now = source.model_dump(mode="json"), dict[str, Any]()
        for table in (each.sources[name] for each in present if name in each.sources):
            if table.type == source.type:
                now |= table.model_dump(mode="json", exclude_defaults=True)
        changes |= {("sources", name, k): v for k, v in now.items() if _narrows(k, then.get(k), v)}
    if changes:
        edit_settings(staged, changes)
    restored, narrowed = load_settings(staged.settings_file), {name for _, name, _ in changes}
    live = {copy.doc_id for copy in stored_copies(home, Pointer.load(home).live)}
    left_out = {}
    for kept in Pointer.load(staged).snapshots if live or changes else ():
        gone = [(name, i) for name, i, _ in stored_copies(staged, kept) if i not in live]
        left_out[kept] = {doc_id for name, doc_id in gone if name in narrowed}
        # A backup can hold a limit that its snapshots had yet to follow.
        others = [row for row in gone if live and row[0] not in narrowed]
        left_out[kept] |= _ruled_out(staged, kept, others, home, restored)
    _drop(staged, restored, left_out)
    if count := len(set[str]().union(*left_out.values())):
        _log.warning(
            "Today's %s stayed in force, so %d of the backup's documents were left out. "
            "`caselore ingest` reads any that are still wanted.",
            ", ".join(map(".".join, changes)) or "limits on the sources",
            count,
        )


def _narrows(key: str, then: Any, now: Any) -> bool:
    if key in _PLACES:
        return bool(now) and not (then and set(then) <= set(now))
    return now != then and (key in _PATTERNS or (key in _SWITCHES and now is False))


def _ruled_out(
    holder: Home, snapshot_id: str, gone: list[tuple[str, str]], home: Home, settings: Settings
) -> set[str]:
    """The ids of the documents, given with their sources' names, that `home` would not read."""
    sources = {}
    for name in {name for name, _ in gone} & settings.sources.keys():
        with suppress(CaseloreError):  # a wrong setting must not block a rollback
            sources[name] = open_source(name, home, settings)
    if not sources:
        return set()
    sql = f"""SELECT source_name, item, doc_id, document FROM kept.records
              WHERE doc_id IN (SELECT unnest({listed(doc_id for _, doc_id in gone)}))"""
    with reading(holder, kept=snapshot_id) as db:
        return {
            doc_id
            for name, item, doc_id, stored in stream_rows(db, sql)
            if name in sources and sources[name].leaves_out(item, Document.from_json(stored))
        }


def _drop(home: Home, settings: Settings, doc_ids: Mapping[str, Set[str]]) -> None:
    """Rewrite snapshots, each without its documents."""
    if holders := {kept for kept in doc_ids if doc_ids[kept]}:
        amend = partial(_leave_out, doc_ids)
        rewrite_snapshots(home, settings, Withdrawals.load(home), also=holders, amend=amend)


def _leave_out(doc_ids: Mapping[str, Set[str]], builder: SnapshotBuilder) -> None:
    """The ledger does not name them, so they return once the source takes them in again."""
    builder.rows(
        f"""INSERT INTO erased SELECT unnest({listed(doc_ids.get(str(builder.base_id), ()))});
            INSERT INTO touched
            SELECT source_name, item, '', NULL, false, true FROM base.items
            SEMI JOIN (FROM base.records SEMI JOIN erased USING (doc_id))
            USING (source_name, item)"""
    )
