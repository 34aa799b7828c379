"""The search structures beside a snapshot's database. They are derived, and rebuilt if missing."""

import json
import os
import shutil
import uuid
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from caselore.core.files import PARTIAL_SUFFIX, flush_to_disk
from caselore.core.vectors import Floats
from caselore.retrieval.bm25 import Bm25
from caselore.retrieval.schema import Connection, Manifest, stream_rows
from caselore.retrieval.vectors import write_vectors

INDEX_FOLDER = "index-1"

# Both tables are stored in doc_id order, and a row's number here is its place in that order.
_CHUNKS = """
    SELECT json_object('chunk_id', chunk_id, 'section', section, 'page', page, 'text', text,
                       'links', links, 'layout', layout)
    FROM snapshot.chunks
"""
_DOCUMENTS = """
    SELECT json_object('doc_id', doc_id, 'source', source, 'title', title, 'url', url,
                       'kind', kind, 'audience', audience, 'ticket', ticket,
                       'updated_at', updated_at, 'metadata', metadata)
    FROM snapshot.documents
"""
_TRAITS = """
    SELECT audience = 'public' AS public, kind = 'article' AS article,
           coalesce((ticket ->> 'solved') = 'true', false) AS solved
    FROM snapshot.documents
"""


def build_index(connection: Connection, folder: Path, manifest: Manifest) -> None:
    """Derive the index of the database attached as `snapshot`."""
    partial = folder / f"{uuid.uuid4().hex}{PARTIAL_SUFFIX}"
    partial.mkdir()
    try:
        _write_lines(partial / "chunks", stream_rows(connection, _CHUNKS))
        _write_lines(partial / "documents", stream_rows(connection, _DOCUMENTS))
        np.savez(partial / "traits.npz", **connection.execute(_TRAITS).fetchnumpy())  # type: ignore[arg-type]
        firsts = connection.execute("SELECT position = 0 AS first FROM snapshot.chunks")
        np.save(partial / "owners.npy", np.cumsum(firsts.fetchnumpy()["first"], dtype=np.int32) - 1)
        write_vectors(partial, _vector_batches(connection), manifest.dimensions)
        recipe = manifest.recipe
        build_bm25(connection, k1=recipe.bm25_k1, b=recipe.bm25_b).save(partial)
        for path in (*partial.iterdir(), partial):
            flush_to_disk(path)
        if not (folder / INDEX_FOLDER).exists():  # another reader may have been quicker
            partial.rename(folder / INDEX_FOLDER)
    finally:
        if partial.exists():
            shutil.rmtree(partial)


def build_bm25(connection: Connection, *, k1: float, b: float) -> Bm25:
    rows = stream_rows(connection, "SELECT terms FROM snapshot.chunks")
    return Bm25.build((terms.split() for (terms,) in rows), k1=k1, b=b)


def _vector_batches(connection: Connection) -> Iterator[Floats]:
    with connection.cursor() as cursor:
        for batch in cursor.sql("SELECT vector FROM snapshot.chunks").to_arrow_reader(8192):
            yield batch.column(0).flatten().to_numpy().reshape(len(batch), -1)


def _write_lines(stem: Path, rows: Iterable[tuple[str]]) -> None:
    with stem.with_suffix(".jsonl").open("wb") as file:
        lengths = [file.write(line.encode() + b"\n") for (line,) in rows]
    np.save(stem.with_suffix(".npy"), np.cumsum([0, *lengths], dtype=np.int64))


class Lines:
    """JSON lines by number, in microseconds where a DuckDB look-up takes milliseconds."""

    def __init__(self, stem: Path) -> None:
        self._offsets = np.load(stem.with_suffix(".npy"))
        self._file = os.open(stem.with_suffix(".jsonl"), os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)

    def __getitem__(self, number: int) -> Any:
        start, end = self._offsets[number : number + 2].tolist()
        return json.loads(os.pread(self._file, end - start, start))
