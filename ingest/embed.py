"""Finding a vector for each new chunk: from the base, from an interrupted run, or by embedding."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice

import numpy as np

from caselore.core.database import Database
from caselore.core.errors import ModelError
from caselore.core.home import Home
from caselore.core.progress import Progress
from caselore.core.vectors import Floats
from caselore.ingest.build import SnapshotBuilder, insert_columns
from caselore.ingest.chunk import NewChunk, cut_documents, plan_cutting
from caselore.ingest.read import Workers
from caselore.retrieval.schema import Recipe

BATCH = 64
_BATCHES_PER_INSERT = 64
_CHUNKS_PER_LOOKUP = 8 * BATCH  # each lookup scans the base's digests
_IN_BASE = "SELECT digest FROM base.chunks WHERE digest IN (SELECT unnest(string_split(?, ' ')))"
_REUSE = """
    INSERT INTO new_vectors SELECT digest, vector FROM base.chunks WHERE rowid IN (
        SELECT min(rowid) FROM base.chunks SEMI JOIN new_chunks USING (digest) GROUP BY digest
    )
"""
_CACHE_FILE = "embeddings.sqlite"
_CACHE_MIGRATIONS = [
    ["CREATE TABLE vectors (digest TEXT, space TEXT, vector BLOB, PRIMARY KEY (digest, space))"]
]


def cut_and_embed(
    builder: SnapshotBuilder, recipe: Recipe, workers: Workers, progress: Progress
) -> int:
    """Fill the tables `new_*`. Return how many chunks were sent to the encoder.

    Documents are cut while a cluster embeds the ones before them, so that its workers never wait.
    """
    space = recipe.vector_space
    reusable = builder.base is not None and builder.base.recipe.vector_space == space
    total = plan_cutting(builder, recipe)
    builder.db.execute("CREATE OR REPLACE TABLE new_vectors (digest TEXT, vector FLOAT[])")
    if not total:
        return 0
    waiting: deque[tuple[list[str], int]] = deque()
    found: list[tuple[Sequence[str], Floats]] = []
    sent = 0

    def keep(digests: Sequence[str], vectors: Floats) -> None:
        found.append((digests, vectors))
        if len(found) >= _BATCHES_PER_INSERT:
            _insert(builder, found)

    def report(done: int) -> None:
        progress("Embedding documents", done, total)

    def batches_to_embed(cache: Database) -> Iterator[list[str]]:
        for texts, done in _without_a_vector(builder, cut_documents(builder, recipe), reusable):
            if cached := _look_up(cache, space, list(texts)):
                keep(list(cached), np.vstack(list(cached.values())))
            # Longest first, so that no core waits long for another at the end of a batch.
            if missing := sorted(texts.keys() - cached.keys(), key=lambda d: (-len(texts[d]), d)):
                waiting.append((missing, done))
                yield [texts[digest] for digest in missing]
            elif not waiting:
                report(done)

    with closing(
        Database(builder.home.cache / _CACHE_FILE, "embeddings", _CACHE_MIGRATIONS)
    ) as cache:
        for vectors in workers.embed(recipe.embedding, batches_to_embed(cache)):
            digests, done = waiting.popleft()
            with cache.transaction() as db:
                rows = [(d, space, v.tobytes()) for d, v in zip(digests, vectors, strict=True)]
                db.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            keep(digests, vectors)
            sent += len(digests)
            report(done)
    _insert(builder, found)
    if reusable:
        builder.db.execute(_REUSE)
    return sent


def _without_a_vector(
    builder: SnapshotBuilder, chunks: Iterator[NewChunk], reusable: bool
) -> Iterator[tuple[dict[str, str], int]]:
    """Batches of texts by digest, each text once, and how many documents each batch reaches."""
    seen: set[str] = set()
    while cut := list(islice(chunks, _CHUNKS_PER_LOOKUP if reusable else BATCH)):
        if reusable:
            digests = " ".join(chunk.digest for chunk in cut)
            seen.update(digest for (digest,) in builder.rows(_IN_BASE, digests))
        wanted = [*{chunk.digest: chunk for chunk in cut if chunk.digest not in seen}.values()]
        seen.update(chunk.digest for chunk in wanted)
        while len(wanted) > BATCH:
            batch, wanted = wanted[:BATCH], wanted[BATCH:]
            yield {chunk.digest: chunk.indexed_text for chunk in batch}, batch[-1].document
        yield {chunk.digest: chunk.indexed_text for chunk in wanted}, cut[-1].document


def dimensions_of(builder: SnapshotBuilder, recipe: Recipe) -> int:
    sizes = {size for (size,) in builder.rows("SELECT DISTINCT len(vector) FROM new_vectors")}
    if builder.base and (not sizes or builder.base.recipe.vector_space == recipe.vector_space):
        sizes.add(builder.base.dimensions)
    if len(sizes) > 1:
        clear_embedding_cache(builder.home)
        raise ModelError(
            f"{recipe.embedding.model} now gives vectors of another size ({sorted(sizes)}), so it "
            "is another model; give it a new name in embedding.model and ingest again."
        )
    return int(sizes.pop())


def clear_embedding_cache(home: Home) -> None:
    """Drop the vectors that were saved in case of a crash, once a snapshot holds them."""
    for file in sorted(home.cache.glob(f"{_CACHE_FILE}*"), reverse=True):
        file.unlink()


def _look_up(cache: Database, space: str, digests: list[str]) -> dict[str, Floats]:
    marks = ", ".join("?" * len(digests))
    sql = f"SELECT digest, vector FROM vectors WHERE space = ? AND digest IN ({marks})"
    return {d: np.frombuffer(v, np.float32) for d, v in cache.query(sql, [space, *digests])}


def _insert(builder: SnapshotBuilder, found: list[tuple[Sequence[str], Floats]]) -> None:
    """Move the batches out of the list and into the table."""
    if not found:
        return
    import pyarrow

    digests = [digest for batch, _ in found for digest in batch]
    values = np.concatenate([vectors.ravel() for _, vectors in found])
    ends = np.cumsum([0, *(vectors.shape[1] for _, vectors in found for _ in vectors)])
    insert_columns(
        builder.db, "new_vectors", [digests, pyarrow.ListArray.from_arrays(ends, values)]
    )
    found.clear()
