"""Writing a finished draft as a snapshot that is complete on disk, but not yet live."""

import secrets
from itertools import pairwise
from pathlib import Path

from caselore.core.clock import timestamp
from caselore.core.files import flush_to_disk
from caselore.ingest.draft import Draft
from caselore.ingest.embedding import dimensions_of
from caselore.retrieval import schema
from caselore.retrieval.index import build_index
from caselore.retrieval.schema import Manifest, Recipe

# Rows are copied, never files: a copied file would keep erased text in its free blocks.
_TABLES = """
    CREATE TABLE snapshot.items AS FROM next_items;
    CREATE TABLE snapshot.records AS FROM next_records;
    CREATE TABLE snapshot.documents AS
    FROM (FROM new_documents UNION ALL FROM base.documents SEMI JOIN kept USING (doc_id))
    ORDER BY doc_id;
    CREATE TABLE snapshot.meta (key TEXT, value TEXT);
"""
# Joining and sorting rows this wide outgrows any memory limit, so it is done a slice at a time.
_SLICE_CHUNKS = 30_000
_SLICE_STARTS = """
    SELECT min(doc_id) FROM (
        SELECT doc_id, (sum(count(*)) OVER (ORDER BY doc_id) - count(*)) // ? AS slice
        FROM (SELECT doc_id FROM new_chunks UNION ALL SELECT doc_id FROM base.chunks)
        GROUP BY doc_id
    ) GROUP BY slice ORDER BY slice
"""
_IN_SLICE = "doc_id >= $1 AND ($2::TEXT IS NULL OR doc_id < $2)"
_NEW_CHUNKS = f"""
    WITH slice AS MATERIALIZED (SELECT * EXCLUDE (indexed_text) FROM new_chunks WHERE {_IN_SLICE})
    SELECT slice.*, vector FROM slice
    JOIN (FROM new_vectors WHERE digest IN (SELECT digest FROM slice)) USING (digest)
"""
_KEPT_CHUNKS = f"""
    SELECT * REPLACE (vector::FLOAT[] AS vector) FROM base.chunks
    WHERE {_IN_SLICE} AND doc_id IN (FROM kept)
"""


def write_snapshot(
    draft: Draft, recipe: Recipe, safeguards: str, *, created_at: str | None = None
) -> Path:
    """Return the new snapshot's folder, inside the draft's scratch space."""
    created_at = created_at or timestamp()
    stamp = created_at.replace("-", "").replace(":", "")
    folder = draft.folder / f"{stamp}-{secrets.token_hex(3)}"
    folder.mkdir()
    dimensions = dimensions_of(draft, recipe)
    schema.attach(draft.db, folder, "snapshot", create=True)
    draft.db.execute(_TABLES)
    _write_chunks(draft, dimensions)
    manifest = Manifest(
        created_at=created_at,
        documents=draft.rows("SELECT count(*) FROM snapshot.documents")[0][0],
        chunks=draft.rows("SELECT count(*) FROM snapshot.chunks")[0][0],
        dimensions=dimensions,
        recipe=recipe,
        safeguards=safeguards,
        sources=draft.sources,
    )
    draft.rows(
        "INSERT INTO snapshot.meta VALUES ('format', ?), ('manifest', ?)",
        str(schema.SNAPSHOT_FORMAT),
        manifest.model_dump_json(),
    )
    draft.db.execute("CHECKPOINT snapshot")
    build_index(draft.db, folder, manifest)
    draft.db.execute("DETACH snapshot")
    flush_to_disk(folder / schema.DATABASE_FILE)
    flush_to_disk(folder)
    return folder


def _write_chunks(draft: Draft, dimensions: int) -> None:
    columns = f"{schema.CHUNK_COLUMNS}, vector FLOAT[{dimensions}]"
    draft.db.execute(f"CREATE TABLE snapshot.chunks ({columns})")
    chunks = f"{_NEW_CHUNKS} UNION ALL {_KEPT_CHUNKS}" if draft.base else _NEW_CHUNKS
    starts = [start for (start,) in draft.rows(_SLICE_STARTS, _SLICE_CHUNKS)]
    for start, end in pairwise([*starts, None]):
        sql = f"INSERT INTO snapshot.chunks FROM ({chunks}) ORDER BY doc_id, position"
        draft.rows(sql, start, end)
