"""Keeping out of a restore what a source has since been told not to read."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any

from caselore.core.home import Home
from caselore.core.settings import Settings, load_settings
from caselore.core.settings.editing import edit_settings
from caselore.ingest.build import SnapshotBuilder
from caselore.ingest.rewrite import rewrite_snapshots, stored_copies
from caselore.retrieval.pointer import Pointer
from caselore.state.ledger import Withdrawals

_log = logging.getLogger(__name__)
_PATTERNS = ("include", "exclude")
_PLACES = ("paths", "spaces", "locales")
_SWITCHES = ("articles", "tickets", "macros")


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
    if not changes:
        return
    edit_settings(staged, changes)
    names = {name for _, name, _ in changes}
    copies = (
        copy for kept in Pointer.load(staged).snapshots for copy in stored_copies(staged, kept)
    )
    left_out = {copy.doc_id for copy in copies if copy.source_name in names}
    left_out -= {copy.doc_id for copy in stored_copies(home, Pointer.load(home).live)}
    if left_out:
        withdrawals = Withdrawals.load(staged)
        withdrawals = replace(withdrawals, erased=withdrawals.erased | left_out)
        amend = partial(_read_again, sorted(left_out))
        rewrite_snapshots(staged, load_settings(staged.settings_file), withdrawals, amend=amend)
        _log.warning(
            "Today's %s stayed in force, so %d of the backup's documents were left out. "
            "`caselore ingest` reads any that are still wanted.",
            ", ".join(map(".".join, changes)),
            len(left_out),
        )


def _narrows(key: str, then: Any, now: Any) -> bool:
    if key in _PLACES:
        return bool(now) and not (then and set(then) <= set(now))
    return now != then and (key in _PATTERNS or (key in _SWITCHES and now is False))


def _read_again(doc_ids: list[str], builder: SnapshotBuilder) -> None:
    """They are not erased, so they return once the source takes them in again."""
    builder.rows(
        """INSERT INTO touched
           SELECT source_name, item, '', NULL, false, true FROM base.items
           SEMI JOIN (FROM base.records WHERE doc_id IN (SELECT unnest(?::TEXT[])))
           USING (source_name, item)""",
        doc_ids,
    )
