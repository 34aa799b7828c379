"""Bringing the kept snapshots in line with erasures and redaction rules made since."""

import json
import logging
from collections.abc import Callable, Container, Iterable, Iterator, Set
from contextlib import contextmanager
from typing import NamedTuple

import duckdb

from caselore.core.errors import CaseloreError, DamagedError, ModelError, NewerFormatError
from caselore.core.home import Home
from caselore.core.progress import no_progress
from caselore.core.redaction import Redactor
from caselore.core.settings import Settings
from caselore.ingest.build import SnapshotBuilder, plan_documents, safeguards_digest
from caselore.ingest.chunk import recipe_for
from caselore.ingest.embed import clear_embedding_cache, cut_and_embed
from caselore.ingest.publish import discard, substitute, write_snapshot
from caselore.ingest.read import LocalWorkers
from caselore.models.encoder import load_encoder
from caselore.retrieval import schema
from caselore.retrieval.pointer import Pointer
from caselore.retrieval.schema import Manifest, Recipe
from caselore.state.ledger import Withdrawals

_log = logging.getLogger(__name__)
# A warning about a file can quote it. That part of the file failed must still be known.
_DROP_WARNINGS = """
    INSERT INTO touched
    SELECT source_name, item, fingerprint,
        if((problems -> 'failed') IS NULL, NULL, json_object('failed', problems -> 'failed')),
        false, true
    FROM base.items
    SEMI JOIN (FROM base.records SEMI JOIN erased USING (doc_id)) USING (source_name, item)
    ANTI JOIN touched USING (source_name, item)
    WHERE problems NOT NULL
"""


class Copy(NamedTuple):
    """A document as one snapshot holds it."""

    source_name: str
    doc_id: str
    digest: str  # of its text


def is_whole(home: Home, snapshot_id: str, *, thorough: bool = False) -> bool:
    """Whether a snapshot opens, and if `thorough` can be read in full. A newer format raises."""
    try:
        if not thorough:
            return bool(_read_manifest(home, snapshot_id))
        with reading(home, kept=snapshot_id) as db:
            for table in ("items", "records", "documents", "chunks"):
                # DuckDB verifies the checksum of each block that it reads.
                db.execute(f"SELECT max(hash(COLUMNS(*))) FROM kept.{table}").fetchall()
    except NewerFormatError:
        raise
    except (CaseloreError, duckdb.Error):
        return False
    return True


def stored_copies(home: Home, snapshot_id: str | None) -> list[Copy]:
    """Every record of a snapshot, also one whose id another record holds."""
    if snapshot_id is None:
        return []
    with reading(home, kept=snapshot_id) as db:
        sql = "SELECT source_name, doc_id, text_digest FROM kept.records"
        return [Copy(*row) for row in db.execute(sql).fetchall()]


@contextmanager
def reading(home: Home, **snapshot_ids: str) -> Iterator[schema.Connection]:
    """A connection that has each snapshot attached under its keyword."""
    with schema.borrowed() as connection:
        for name, snapshot_id in snapshot_ids.items():
            schema.open_stored(connection, home.snapshots / snapshot_id, name)
        try:
            yield connection
        except duckdb.IOException as error:
            raise DamagedError(f"A snapshot in {home.snapshots} is damaged") from error


def listed(values: Iterable[str]) -> str:
    """A list as an SQL literal. Binding a parameter would make DuckDB import pandas."""
    return "'{}'::JSON::TEXT[]".format(json.dumps([*values]).replace("'", "''"))


def kept_manifests(home: Home) -> dict[str, Manifest]:
    """The live snapshot, then the older. A damaged older one is set aside."""
    snapshots = Pointer.load(home).snapshots
    try:
        return {snapshot_id: _read_manifest(home, snapshot_id) for snapshot_id in snapshots}
    except CaseloreError:
        whole = [snapshot_id for snapshot_id in snapshots if is_whole(home, snapshot_id)]
        if snapshots[0] not in whole:
            raise
    for damaged in set(snapshots) - set(whole):
        _log.warning("The old snapshot %s is damaged, and was set aside.", damaged)
        home.set_aside(home.snapshots / damaged)
        discard(home, damaged)
    return {snapshot_id: _read_manifest(home, snapshot_id) for snapshot_id in whole}


def rewrite_snapshots(
    home: Home,
    settings: Settings,
    withdrawals: Withdrawals,
    *,
    without: Set[str] = frozenset(),
    also: Container[str] = (),
    amend: Callable[[SnapshotBuilder], None] = lambda _: None,
) -> bool:
    """Rewrite each outdated snapshot, the live one first, and return whether there was any.

    `without` names sources to take out, and `also` snapshots that are to count as outdated. The
    caller holds the ingest lock.
    """
    redactor = Redactor(settings.redaction)
    safeguards = safeguards_digest(withdrawals, redactor)
    outdated = {
        i: m
        for i, m in kept_manifests(home).items()
        if m.safeguards != safeguards or without & m.sources.keys() or i in also
    }
    for snapshot_id, manifest in outdated.items():
        with SnapshotBuilder(home, snapshot_id) as builder:
            builder.redact_again(redactor)
            amend(builder)
            for name in without:
                builder.sources.pop(name, None)
            builder.seal(withdrawals)
            builder.rows(_DROP_WARNINGS)
            recipe = manifest.recipe
            if any(c.changed or c.added for c in plan_documents(builder).counts.values()):
                recipe = recipe if _still_loads(recipe) else recipe_for(settings)
            cut_and_embed(builder, recipe, LocalWorkers(), no_progress)
            folder = write_snapshot(builder, recipe, safeguards, created_at=manifest.created_at)
            substitute(home, snapshot_id, folder)
    if outdated:
        clear_embedding_cache(home)
    return bool(outdated)


def _read_manifest(home: Home, snapshot_id: str) -> Manifest:
    return schema.read_manifest(home.snapshots / snapshot_id)


def _still_loads(recipe: Recipe) -> bool:
    try:
        encoder = load_encoder(recipe.embedding, fresh=True)
        encoder.embed_queries(["ready"])
    except ModelError:
        return False
    return encoder.identity == recipe.encoder_identity
