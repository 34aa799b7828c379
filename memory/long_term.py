"""Embedding, searching and recalling long-term memories, in any store."""

import threading
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from caselore.core.clock import timestamp
from caselore.core.progress import Progress
from caselore.core.records import Mode
from caselore.core.vectors import Floats, top_rows
from caselore.memory.index import Index, changed_weight
from caselore.memory.meaning import Cue, Meaning
from caselore.memory.records import Memory
from caselore.memory.statements import is_question, sentences_of, statements_of
from caselore.memory.storage import Storage
from caselore.memory.stores.protocol import Selection, visible_to
from caselore.models.encoder import Encoder

_DEPTH = 1000  # how many neighbours a store is asked for
_BATCH = 256
_KEPT_INDEXES = 16
_LEAST_SPREAD = 0.1  # among few records, a small lead in cosine must stay a small lead


class LongTerm:
    def __init__(self, storage: Storage, meaning: Meaning) -> None:
        self._storage, self._meaning = storage, meaning
        self._settings = storage.settings.memory
        self._indexes: dict[Selection, Index] = {}
        self._indexing = threading.Lock()

    def embed(self, memories: Sequence[Memory], progress: Progress | None = None) -> None:
        """Give stored records their vectors. If that fails, the next search tries again."""
        if memories:
            self._meaning.attempt(lambda encoder: self._embed(encoder, memories, progress))

    def search(
        self, namespace: str, query: str, user: str | None, k: int, mode: Mode | None
    ) -> list[Memory]:
        selection = Selection(namespace=namespace, users=visible_to(user))
        index = self._index(selection)
        if not index.memories:
            return []
        cue = Cue(self._storage.redact(query), mode or self._meaning.mode)
        scores = index.keywords.scores(cue.terms)
        scores /= max(float(scores.max()), 1e-9)
        near = self._meaning.attempt(
            lambda encoder: self._nearest(encoder, selection, index, cue.vector(encoder)), mode
        )
        if near:
            best = max(near.values())
            floor = min(*near.values(), best - _LEAST_SPREAD) - 1e-3
            weight = 1.0 if cue.mode == "vector" else self._settings.vector_weight
            closeness = (index.by_row(near, floor) - floor) / (best - floor)
            scores = (1 - weight) * scores + weight * closeness
        scores = index.in_context(scores) * index.standing(self._settings)
        return _best(index, np.where(scores > 0, scores, -np.inf), k)

    def recall(self, namespace: str, cue: Cue, user: str | None) -> list[Memory]:
        """The memories that bear on a question, best first; often none."""
        selection = Selection(namespace=namespace, users=visible_to(user))
        index = self._index(selection)
        if not index.memories:
            return []

        def similarity(encoder: Encoder) -> Floats:
            probe = cue.probe(encoder)
            near = self._nearest(encoder, selection, index, probe.vector)
            return probe.similarity(index.by_row(near, -1))

        relevance = cue.relevance(index.own_terms, self._meaning.attempt(similarity))
        relevant = (relevance >= self._settings.min_score) & (relevance > 0)
        scores = np.where(relevant, relevance * index.standing(self._settings), -np.inf)
        return [memory for memory in _best(index, scores, 100) if _worth_recalling(memory)]

    def reweigh(self, memories: Sequence[Memory], change: float) -> None:
        for memory in memories:
            weight = changed_weight(memory, change, self._settings)
            self._storage.store.set_weight(memory, weight, timestamp())

    def _index(self, selection: Selection) -> Index:
        store = self._storage.store
        with self._indexing:
            revision = store.revision(selection.namespace or "")
            index = self._indexes.pop(selection, None)
            if index is None or index.revision != revision:
                index = Index(store.find(selection)[::-1], revision, index)
            self._indexes[selection] = index
            if len(self._indexes) > _KEPT_INDEXES:
                del self._indexes[next(iter(self._indexes))]
            return index

    def _nearest(
        self, encoder: Encoder, selection: Selection, index: Index, vector: Floats
    ) -> dict[str, float]:
        if index.encoders != {encoder.identity}:
            self._embed(encoder, [m for m in index.memories if m.encoder != encoder.identity], None)
        return self._storage.store.nearest(selection, encoder.identity, vector, _DEPTH)

    def _embed(
        self, encoder: Encoder, memories: Sequence[Memory], progress: Progress | None
    ) -> None:
        for start in range(0, len(memories), _BATCH):
            batch = memories[start : start + _BATCH]
            vectors = encoder.embed_documents([memory.text for memory in batch])
            self._storage.store.set_vectors(batch, encoder.identity, vectors)
            if progress:
                progress("Embedding", start + len(batch), len(memories))


def _best(index: Index, scores: Floats, k: int) -> list[Memory]:
    return [
        replace(index.memories[row], score=round(float(scores[row]), 4))
        for row in top_rows(scores, k)
    ]


def _worth_recalling(memory: Memory) -> bool:
    """An old question answers nothing, and an old answer would rival the article that it quoted."""
    if memory.kind == "semantic":
        return True
    role = memory.metadata.get("role")
    if role == "summary" and any(map(is_question, sentences_of(memory.text))):
        return False  # its statements are records of their own
    return role != "assistant" and bool(statements_of(memory.text))
