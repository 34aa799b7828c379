"""Embedding, searching and recalling long-term memories, in any store.

Its BM25 is built in memory, since records change at any time; a snapshot's is written once.
"""

import re
import threading
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from caselore.core.clock import timestamp
from caselore.core.progress import Progress
from caselore.core.records import Mode
from caselore.core.settings.memory import MemorySettings
from caselore.core.text.english import is_question
from caselore.core.vectors import Floats, top_rows
from caselore.memory.records import Memory
from caselore.memory.similarity import Embedder, MemoryQuery
from caselore.memory.statements import sentences_of, statements_of
from caselore.memory.storage import MemoryStorage
from caselore.memory.stores.protocol import Selection, visible_to
from caselore.models.encoder import Encoder
from caselore.retrieval.analyser import analyse

_K1 = 1.2
_B = 0.4  # among turns of talk, a long one says more, rather than the same at greater length


class Bm25:
    def __init__(self, texts: Sequence[Counter[str]]) -> None:
        self.texts = texts
        lengths = np.array([text.total() for text in texts], np.float32)
        mean = max(float(lengths.sum()), 1) / max(len(texts), 1)
        self._saturation = _K1 * (1 - _B + _B * lengths / mean)

    def scores(self, terms: Collection[str]) -> Floats:
        wanted = set(terms)
        postings: dict[str, list[int]] = {term: [] for term in sorted(wanted)}
        for row, text in enumerate(self.texts):
            for term in text.keys() & wanted:
                postings[term].append(row)
        scores = np.zeros(len(self.texts), np.float32)
        for term, rows in postings.items():
            if rows:
                counts = np.array([self.texts[row][term] for row in rows], np.float32)
                idf = np.log(1 + (len(self.texts) - len(rows) + 0.5) / (len(rows) + 0.5))
                scores[rows] += idf * counts / (counts + self._saturation[rows])
        return scores


_QUESTION_MARK = re.compile("[?？؟]")
_DAY = 86_400
_MAX_WEIGHT = 10.0
_WEIGHT_EFFECT = 0.2  # the most that a weight adds to a score, or takes from it
# The share of its score that a turn passes to each turn at these distances.
_SHARES = {-2: 0.15, -1: 0.2, 1: 0.15, 2: 0.15}
_REPLY_SHARE = 0.35  # more, from a question to its reply, which seldom repeats the subject
_CONVERSATION_SHARE = 0.4  # from a conversation's best turn to all of its turns
_STAND_IN = 0.5  # a missing neighbour counts as this much of the record's own score


class Index:
    def __init__(self, memories: Sequence[Memory], revision: str, earlier: "Index | None") -> None:
        """`memories` are oldest first. Texts that `earlier` holds are not analysed again."""
        self.memories, self.revision = memories, revision
        known = earlier._terms if earlier else {}
        texts = [_searched_text(memory) for memory in memories]
        self._terms: dict[str, Counter[str]] = {
            text: known.get(text) or Counter(analyse(text))
            for text in {*texts, *(memory.text for memory in memories)}
        }
        self.bm25 = Bm25([self._terms[text] for text in texts])
        self.own_terms = [self._terms[memory.text].keys() for memory in memories]
        self.encoders = {memory.encoder for memory in memories}
        self._rows = {memory.key: row for row, memory in enumerate(memories)}
        self._created = np.array([_seconds(memory.created_at) for memory in memories])
        self._used = np.array([_seconds(m.used_at or m.created_at) for m in memories])
        self._weights = np.array([memory.weight for memory in memories])

        threads: dict[object, int] = {}
        numbers = [threads.setdefault(_thread(m), len(threads)) for m in memories]
        self._order = np.argsort(np.array(numbers, np.intp), kind="stable")
        self._threads = np.array(numbers, np.intp)[self._order]
        self._is_question = np.array(
            [bool(_QUESTION_MARK.search(memories[row].text)) for row in self._order]
        )

    def by_row(self, values: Mapping[str, float], missing: float) -> Floats:
        rows = np.full(len(self.memories), missing, np.float32)
        for key, value in values.items():
            if key in self._rows:  # else it was stored a moment ago
                rows[self._rows[key]] = value
        return rows

    def with_neighbours(self, scores: Floats) -> Floats:
        """The scores, still from 0 to 1, after each turn has shared its own with its neighbours."""
        own, threads = scores[self._order], self._threads
        best = np.zeros(len(own), np.float32)
        np.maximum.at(best, threads, own)
        total = own + _CONVERSATION_SHARE * best[threads]
        for distance, share in _SHARES.items():
            total += share * self._passed(own, distance, _STAND_IN * own)
        replies = self._passed(own * self._is_question, 1, np.zeros_like(own))
        total += _REPLY_SHARE * replies
        shared = np.empty_like(scores)
        # Being in the same conversation as a match does not make a match.
        shared[self._order] = np.where((own > 0) | (replies > 0), total, 0)
        return shared / (1 + _CONVERSATION_SHARE + _REPLY_SHARE + sum(_SHARES.values()))

    def boost(self, settings: MemorySettings) -> Floats:
        """The factor for each record's age and weight; 1 for a new one."""
        recency = _decay(self._created, settings)
        weights = self._weights * _decay(self._used, settings)
        by_weight = 1 + _WEIGHT_EFFECT * (weights - 1) / (weights + 1)
        return np.asarray((1 - settings.recency_weight * (1 - recency)) * by_weight, np.float32)

    def _passed(self, values: Floats, distance: int, otherwise: Floats) -> Floats:
        givers = np.arange(len(values)) - distance
        inside = np.clip(givers, 0, len(values) - 1)
        present = (givers == inside) & (self._threads[inside] == self._threads)
        return np.where(present, values[inside], otherwise)


def changed_weight(memory: Memory, change: float, settings: MemorySettings) -> float:
    """The weight that is left of a record's today, plus a change."""
    left = memory.weight * _decay(np.array(_seconds(memory.used_at or memory.created_at)), settings)
    return round(float(np.clip(left + change, 0, _MAX_WEIGHT)), 4)


def _decay(since: Floats, settings: MemorySettings) -> Floats:
    days = np.maximum(time.time() - since, 0) / _DAY
    return np.asarray(0.5 ** (days / settings.half_life_days), np.float32)


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def _thread(memory: Memory) -> object:
    in_thread = memory.conversation and memory.kind == "episodic" and not memory.said
    return (memory.user, memory.conversation) if in_thread else memory.key


def _searched_text(memory: Memory) -> str:
    if not (memory.metadata or memory.said):
        return memory.text
    labels = [memory.metadata.get(name) for name in ("topics", "entities")]
    words = [str(word) for label in labels if isinstance(label, list) for word in label]
    return "\n".join([memory.text, *words, *(turn.text for turn in memory.said)])


_DEPTH = 1000  # how many neighbours a store is asked for
_BATCH = 256
_KEPT_INDEXES = 16
_LEAST_SPREAD = 0.1  # among few records, a small lead in cosine must stay a small lead


class LongTerm:
    def __init__(self, storage: MemoryStorage, embedder: Embedder) -> None:
        self._storage, self._embedder = storage, embedder
        self._settings = storage.settings.memory
        self._indexes: dict[Selection, Index] = {}
        self._indexing = threading.Lock()

    def embed(self, memories: Sequence[Memory], progress: Progress | None = None) -> None:
        """Give stored records their vectors. If that fails, the next search tries again."""
        if memories:
            self._embedder.attempt(lambda encoder: self._embed(encoder, memories, progress))

    def search(
        self, namespace: str, text: str, user: str | None, k: int, mode: Mode | None
    ) -> list[Memory]:
        selection = Selection(namespace=namespace, users=visible_to(user))
        index = self._index(selection)
        if not index.memories:
            return []
        query = MemoryQuery(self._storage.redact(text), mode or self._embedder.mode)
        scores = index.bm25.scores(query.terms)
        scores /= max(float(scores.max()), 1e-9)
        near = self._embedder.attempt(
            lambda encoder: self._nearest(encoder, selection, index, query.vector(encoder)), mode
        )
        if near:
            best = max(near.values())
            floor = min(*near.values(), best - _LEAST_SPREAD) - 1e-3
            weight = 1.0 if query.mode == "vector" else self._settings.vector_weight
            scaled = (index.by_row(near, floor) - floor) / (best - floor)
            scores = (1 - weight) * scores + weight * scaled
        scores = index.with_neighbours(scores) * index.boost(self._settings)
        return _best(index, np.where(scores > 0, scores, -np.inf), k)

    def recall(self, namespace: str, query: MemoryQuery, user: str | None) -> list[Memory]:
        """The memories that bear on a question, best first; often none."""
        selection = Selection(namespace=namespace, users=visible_to(user))
        index = self._index(selection)
        if not index.memories:
            return []

        def similarity(encoder: Encoder) -> Floats:
            calibration = query.calibration(encoder)
            near = self._nearest(encoder, selection, index, calibration.vector)
            return calibration.similarity(index.by_row(near, -1))

        relevance = query.relevance(index.own_terms, self._embedder.attempt(similarity))
        relevant = (relevance >= self._settings.min_score) & (relevance > 0)
        scores = np.where(relevant, relevance * index.boost(self._settings), -np.inf)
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
    """False for an old question, and for an old answer, which would rival its article."""
    if memory.kind == "semantic":
        return True
    role = memory.metadata.get("role")
    if role == "summary" and any(map(is_question, sentences_of(memory.text))):
        return False  # its statements are records of their own
    return role != "assistant" and bool(statements_of(memory.text))
