"""How closely a text matches a question, on a scale that holds for any encoder."""

from collections.abc import Sequence

import numpy as np

from caselore.core.records import Hit
from caselore.models.similarity import similarity_scale
from caselore.retrieval.analyser import analyse
from caselore.retrieval.query import Query
from caselore.retrieval.rerank import headed_text
from caselore.retrieval.snapshot import Snapshot

_WORDING_WEIGHT = 0.5


class Relevance:
    def __init__(self, query: Query, snapshot: Snapshot) -> None:
        self.query, self._snapshot = query, snapshot
        self._scale = similarity_scale(snapshot.encoder)
        self.weights = {term: snapshot.bm25.idf(term) for term in {*query.terms} - {"a", "i"}}

    def wording(self, text: str) -> float:
        """The share of the question's terms that the text holds, rare terms counting most."""
        held = self.weights.keys() & analyse(text)
        return sum(self.weights[term] for term in held) / (sum(self.weights.values()) or 1)

    def meaning_of_rows(self, rows: Sequence[int]) -> list[float]:
        cosines = self._snapshot.vectors.cosines(self.query.vector, np.array(rows, dtype=np.intp))
        return [self._scale(float(cosine)) for cosine in cosines]

    def meaning_of_texts(self, texts: Sequence[str]) -> list[float]:
        if not texts:
            return []
        vectors = self._snapshot.encoder.embed_documents(texts)
        return [self._scale(float(vector @ self.query.vector)) for vector in vectors]

    def of_passage(self, row: int, hit: Hit) -> float:
        return self.meaning_of_rows([row])[0] + _WORDING_WEIGHT * self.wording(headed_text(hit))

    def of_texts(self, texts: Sequence[str]) -> list[float]:
        meanings = zip(texts, self.meaning_of_texts(texts), strict=True)
        return [meaning + _WORDING_WEIGHT * self.wording(text) for text, meaning in meanings]
