"""One immutable snapshot, open for reading."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from caselore.core.documents import Block, Document
from caselore.core.errors import ModelError
from caselore.core.records import Hit
from caselore.core.vectors import Mask, Rows
from caselore.models.encoder import Encoder, load_encoder
from caselore.retrieval.bm25 import Bm25
from caselore.retrieval.index import open_index
from caselore.retrieval.schema import connect, open_stored, stream_rows


class Snapshot:
    """Every file is opened at once, so pruning the folder does not harm a reader.

    It shows all that was stored. Read through `Knowledge`, which applies withdrawals. A
    document's number is its place in the table `documents`, and a row is a chunk's place in
    `chunks`. A document's rows are contiguous, in reading order.
    """

    def __init__(self, folder: Path, *, thorough: bool = False) -> None:
        self.id = folder.name
        self._connection = connect()
        self.manifest = open_stored(self._connection, folder, "snapshot")
        index = self.index = open_index(self._connection, folder, self.manifest, thorough=thorough)
        self.vectors, self.bm25, self.traits = index.vectors, index.bm25, index.traits
        self.owners = index.owners  # each chunk's document number
        self._chunks, self._documents = index.chunks, index.documents
        self._other_bm25: tuple[tuple[float, float], Bm25] | None = None

    @property
    def encoder(self) -> Encoder:
        """The encoder that made this snapshot's vectors, whatever the settings say now."""
        recipe = self.manifest.recipe
        for fresh in (False, True):
            encoder = load_encoder(recipe.embedding, fresh=fresh)
            if encoder.identity == recipe.encoder_identity:
                return encoder
        raise ModelError(
            f"The model {recipe.embedding.model} has changed since the snapshot was made; "
            "run `caselore ingest` to embed with the new one."
        )

    def bm25_with(self, k1: float, b: float) -> Bm25:
        """BM25 with these parameters, which need not be the ones that it was ingested with."""
        if (k1, b) == (self.manifest.recipe.bm25_k1, self.manifest.recipe.bm25_b):
            return self.bm25
        other = self._other_bm25
        if other is None or other[0] != (k1, b):
            other = self._other_bm25 = (k1, b), self.bm25.with_parameters(k1=k1, b=b)
        return other[1]

    def hit(self, row: int, **changes: Any) -> Hit:
        chunk = self._chunks[row]
        del chunk["layout"]
        return Hit.from_dict(chunk | self._documents[self.owners[row]] | changes)

    def blocks(self, row: int) -> list[Block]:
        """A chunk's text, taken apart into its paragraphs, lists, tables and code."""
        chunk, start = self._chunks[row], 0
        blocks = []
        for kind, length in chunk["layout"]:
            blocks.append(Block(kind, chunk["text"][start : start + length]))
            start += length + len("\n\n")
        return blocks

    def rows_of(self, document_number: int) -> range:
        return range(*np.searchsorted(self.owners, [document_number, document_number + 1]))

    @cached_property
    def replies(self) -> Mask:
        """Which documents are saved replies."""
        return self.documents_where("kind = 'reply'", [])

    @cached_property
    def rows_by_doc_id(self) -> Rows:
        """Every row, in an order that does not depend on which documents were edited last."""
        sql = """SELECT number FROM (
                     SELECT doc_id, row_number() OVER () AS number FROM snapshot.documents
                 ) ORDER BY doc_id"""
        with self._connection.cursor() as cursor:
            numbers = np.asarray(cursor.execute(sql).fetchnumpy()["number"])
        return np.argsort(np.argsort(numbers)[self.owners], kind="stable")

    def query(self, sql: str, parameters: Sequence[Any] | None = None) -> list[Any]:
        """Run SQL over `snapshot.documents`, `snapshot.chunks` and the other tables."""
        with self._connection.cursor() as cursor:
            return cursor.execute(sql, parameters).fetchall()

    def documents_where(self, condition: str, parameters: Sequence[Any]) -> Mask:
        with self._connection.cursor() as cursor:
            sql = f"SELECT coalesce({condition}, false) AS kept FROM snapshot.documents"
            return np.asarray(cursor.execute(sql, parameters).fetchnumpy()["kept"], dtype=bool)

    def stored_documents(self) -> Iterator[Document]:
        """Every document as its reader produced it, in no fixed order."""
        sql = """SELECT document FROM snapshot.records
                 SEMI JOIN snapshot.documents USING (source_name, item, doc_id)"""
        return (Document.from_json(stored) for (stored,) in stream_rows(self._connection, sql))
