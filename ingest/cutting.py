"""Chunking the draft's new and changed documents into its scratch tables."""

import json
from dataclasses import asdict

from caselore.core.documents import Document
from caselore.core.progress import Progress
from caselore.core.settings import Settings
from caselore.ingest.chunking import CHUNKER_VERSION, Chunk, chunk_document
from caselore.ingest.draft import Draft, digest_of
from caselore.ingest.tables import Appender
from caselore.models.encoder import load_encoder, portable
from caselore.retrieval import schema
from caselore.retrieval.analyser import ANALYSER_VERSION, analyse
from caselore.retrieval.schema import Recipe

_PENDING = """
    SELECT c.source_name, c.item, c.next_audience, c.tags, c.modified_at, c.digest, c.text_digest,
           r.document
    FROM chosen c JOIN next_records r USING (source_name, item, doc_id)
    ANTI JOIN kept USING (doc_id)
"""


def recipe_for(settings: Settings) -> Recipe:
    embedding = portable(settings.embedding)
    return Recipe(
        embedding=embedding,
        encoder_identity=load_encoder(embedding, fresh=True).identity,
        chunk_tokens=settings.chunking.max_tokens,
        chunker_version=CHUNKER_VERSION,
        analyser_version=ANALYSER_VERSION,
        bm25_k1=settings.search.bm25_k1,
        bm25_b=settings.search.bm25_b,
    )


def cut_documents(draft: Draft, recipe: Recipe, progress: Progress) -> None:
    """Fill `kept` with the ids that stay as they are, and `new_*` with the rest."""
    same_recipe = draft.base is not None and draft.base.recipe.chunking == recipe.chunking
    draft.db.execute(f"""
        CREATE OR REPLACE TABLE kept AS
        SELECT doc_id FROM chosen SEMI JOIN base.documents USING (doc_id, digest)
        WHERE {same_recipe};
        CREATE OR REPLACE TABLE new_documents ({schema.DOCUMENT_COLUMNS});
        CREATE OR REPLACE TABLE new_chunks ({schema.CHUNK_COLUMNS}, indexed_text TEXT);
    """)
    total = draft.rows("SELECT count(*) FROM chosen ANTI JOIN kept USING (doc_id)")[0][0]
    if not total:
        return
    encoder = load_encoder(recipe.embedding)
    limit = min(recipe.chunk_tokens, encoder.max_tokens)
    documents, chunks = Appender(draft.db, "new_documents"), Appender(draft.db, "new_chunks")
    for done, row in enumerate(schema.stream_rows(draft.db, _PENDING), 1):
        source_name, item, audience, tags, modified_at, digest, text_digest, stored = row
        document = Document.from_json(stored)
        documents.append(
            document.doc_id,
            source_name,
            document.source,
            document.title,
            document.url,
            document.kind,
            audience,
            document.ticket and json.dumps(asdict(document.ticket), ensure_ascii=False),
            document.updated_at or modified_at,
            _metadata(document, json.loads(tags)),
            item,
            digest,
            text_digest,
        )
        for position, chunk in enumerate(chunk_document(document, limit, encoder.count_tokens)):
            chunk_id = f"{document.doc_id}#{position}"
            chunks.append(chunk_id, document.doc_id, position, *_chunk_fields(chunk))
        progress("Chunking", done, total)
    documents.flush()
    chunks.flush()


def _metadata(document: Document, source_tags: list[str]) -> str:
    metadata = dict(document.metadata)
    if source_tags:
        own = metadata.get("tags") or []
        own = own if isinstance(own, list) else [own]
        metadata["tags"] = own + [tag for tag in source_tags if tag not in own]
    # Python writes NaN and Infinity, which are not JSON.
    finite = json.loads(json.dumps(metadata), parse_constant=lambda _: None)
    return json.dumps(finite, ensure_ascii=False)


def _chunk_fields(chunk: Chunk) -> tuple[object, ...]:
    indexed = chunk.indexed_text
    return (
        chunk.section,
        chunk.page,
        chunk.text,
        json.dumps([asdict(link) for link in chunk.links], ensure_ascii=False),
        json.dumps([[block.kind, len(block.text)] for block in chunk.blocks]),
        " ".join(analyse(indexed)),
        digest_of(indexed),
        indexed,
    )
