"""Bringing the kept snapshots in line with erasures and redaction rules made since."""

import logging
from collections.abc import Callable
from contextlib import closing

from caselore.core.errors import CaseloreError, ModelError, NewerFormatError
from caselore.core.home import Home
from caselore.core.progress import no_progress
from caselore.core.redaction import Redactor
from caselore.core.settings import Settings
from caselore.ingest.cutting import cut_documents, recipe_for
from caselore.ingest.draft import Draft, safeguards_digest
from caselore.ingest.embedding import clear_embedding_cache, embed_chunks
from caselore.ingest.planning import plan_documents
from caselore.ingest.publishing import discard, substitute
from caselore.ingest.workers import LocalWorkers
from caselore.ingest.writing import write_snapshot
from caselore.models.encoder import load_encoder
from caselore.retrieval import schema
from caselore.retrieval.pointer import Pointer
from caselore.retrieval.schema import Manifest, Recipe
from caselore.retrieval.withdrawals import Withdrawals

_log = logging.getLogger(__name__)


def read_manifest(home: Home, snapshot_id: str) -> Manifest:
    with closing(schema.connect()) as connection:
        return schema.open_stored(connection, home.snapshots / snapshot_id, "kept")


def kept_manifests(home: Home) -> dict[str, Manifest]:
    """The live snapshot, then the others. A damaged older one is dropped: it cannot be erased from."""
    pointer, manifests = Pointer.load(home), {}
    for snapshot_id in pointer.snapshots:
        try:
            manifests[snapshot_id] = read_manifest(home, snapshot_id)
        except NewerFormatError:
            raise
        except CaseloreError:
            if snapshot_id == pointer.live:
                raise
    for damaged in set(pointer.snapshots) - manifests.keys():
        _log.warning("The old snapshot %s is damaged, and is no longer kept.", damaged)
        discard(home, damaged)
    return manifests


def rewrite_snapshots(
    home: Home,
    settings: Settings,
    withdrawals: Withdrawals,
    *,
    amend: Callable[[Draft], None] = lambda _: None,
) -> set[str] | None:
    """Rewrite each outdated snapshot, the live one first. The caller holds the ingest lock.

    Return the ids of the documents in which more text was masked; None if nothing was outdated.
    """
    redactor = Redactor(settings.redaction)
    safeguards = safeguards_digest(withdrawals, redactor)
    outdated = {i: m for i, m in kept_manifests(home).items() if m.safeguards != safeguards}
    masked: set[str] = set()
    for snapshot_id, manifest in outdated.items():
        with Draft(home, snapshot_id) as draft:
            draft.redact_again(redactor)
            masked.update(row[0] for row in draft.rows("SELECT doc_id FROM redacted_records"))
            amend(draft)
            draft.seal(withdrawals)
            recipe = manifest.recipe
            if any(c.changed or c.added for c in plan_documents(draft).counts.values()):
                recipe = recipe if _still_loads(recipe) else recipe_for(settings)
            cut_documents(draft, recipe, no_progress)
            embed_chunks(draft, recipe, LocalWorkers(), no_progress)
            folder = write_snapshot(draft, recipe, safeguards, created_at=manifest.created_at)
            substitute(home, snapshot_id, folder)
    if not outdated:
        return None
    clear_embedding_cache(home)
    return masked


def _still_loads(recipe: Recipe) -> bool:
    try:
        encoder = load_encoder(recipe.embedding, fresh=True)
        encoder.embed_queries(["ready"])
    except ModelError:
        return False
    return encoder.identity == recipe.encoder_identity
