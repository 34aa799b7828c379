"""Bringing the kept snapshots in line with erasures and redaction rules made since."""

from contextlib import closing

from caselore.core.errors import ModelError
from caselore.core.home import Home
from caselore.core.progress import no_progress
from caselore.core.redaction import Redactor
from caselore.core.settings import Settings
from caselore.ingest.cutting import cut_documents, recipe_for
from caselore.ingest.draft import Draft, safeguards_digest
from caselore.ingest.embedding import clear_embedding_cache, embed_chunks
from caselore.ingest.planning import plan_documents
from caselore.ingest.publishing import substitute
from caselore.ingest.workers import LocalWorkers
from caselore.ingest.writing import write_snapshot
from caselore.models.encoder import load_encoder
from caselore.retrieval import schema
from caselore.retrieval.pointer import Pointer
from caselore.retrieval.schema import Manifest, Recipe
from caselore.retrieval.withdrawals import Withdrawals


def outdated_snapshots(home: Home, settings: Settings) -> dict[str, Manifest]:
    wanted = safeguards_digest(Withdrawals.load(home), Redactor(settings.redaction))
    outdated = {}
    for snapshot_id in Pointer.load(home).snapshots:
        with closing(schema.connect()) as connection:
            manifest = schema.open_stored(connection, home.snapshots / snapshot_id, "kept")
        if manifest.safeguards != wanted:
            outdated[snapshot_id] = manifest
    return outdated


def rewrite_snapshots(home: Home, settings: Settings) -> None:
    """Rewrite each outdated snapshot, the live one first. The caller holds the ingest lock."""
    withdrawals, redactor = Withdrawals.load(home), Redactor(settings.redaction)
    outdated = outdated_snapshots(home, settings)
    for snapshot_id, manifest in outdated.items():
        with Draft(home, snapshot_id) as draft:
            draft.redact_again(redactor)
            draft.seal(withdrawals)
            recipe = manifest.recipe
            if any(counts.changed for counts in plan_documents(draft).counts.values()):
                recipe = recipe if _still_loads(recipe) else recipe_for(settings)
            cut_documents(draft, recipe, no_progress)
            embed_chunks(draft, recipe, LocalWorkers(), no_progress)
            safeguards = safeguards_digest(withdrawals, redactor)
            folder = write_snapshot(draft, recipe, safeguards, created_at=manifest.created_at)
            substitute(home, snapshot_id, folder)
    if outdated:
        clear_embedding_cache(home)


def _still_loads(recipe: Recipe) -> bool:
    try:
        encoder = load_encoder(recipe.embedding, fresh=True)
        encoder.embed_queries(["ready"])
    except ModelError:
        return False
    return encoder.identity == recipe.encoder_identity
