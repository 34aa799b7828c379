"""BM25, vector and hybrid search over one view of the knowledge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from caselore.core.errors import UsageError
from caselore.core.records import MODES, Hit
from caselore.core.settings.retrieval import SearchSettings
from caselore.core.vectors import Floats, Mask, Rows, top_rows
from caselore.models.similarity import similarity_scale
from caselore.retrieval.follow_ups import need_for_history
from caselore.retrieval.fusion import DEPTH, fuse, scaled
from caselore.retrieval.knowledge import Knowledge, Scope
from caselore.retrieval.query import Query
from caselore.retrieval.rerank import rerank_scores


@dataclass(frozen=True)
class Match:
    hit: Hit
    row: int


def search(
    knowledge: Knowledge,
    query: Query,
    settings: SearchSettings,
    *,
    k: int = 10,
    scope: Scope | None = None,
    per_document: int = 1,
) -> list[Match]:
    """The k best passages, at most `per_document` from any one document."""
    if k < 1:
        raise UsageError("k must be at least 1.")
    limit = settings.rerank_max_words
    reranks = settings.rerank and (limit is None or len(query.text.split()) <= limit)
    wanted = max(k, settings.rerank_depth) if reranks else k
    ranked = rank(knowledge, query, settings, k=wanted, scope=scope, per_document=per_document)
    matches = [Match(knowledge.hit(row, score), row) for row, score in ranked]
    return _rerank(query, matches, settings)[:k] if reranks and matches else matches


def rank(
    knowledge: Knowledge,
    query: Query,
    settings: SearchSettings,
    *,
    k: int,
    scope: Scope | None = None,
    per_document: int = 1,
) -> list[tuple[int, float]]:
    """Rows and scores before any reranking, best first."""
    allowed = knowledge.allowed_chunks(scope or Scope())
    own = _Evidence(knowledge, query, settings, allowed)
    weight, earlier = 0.0, None
    if query.context and (weight := settings.history_weight * own.need_for_history()):
        earlier = _Evidence(knowledge, query.context, settings, allowed)
    depth = max(DEPTH, k)
    while True:
        rows = own.candidates(depth)
        if earlier is None:
            scores = own.scores(rows)
        else:
            rows = np.union1d(rows, earlier.candidates(depth))
            lift = np.maximum(earlier.comparable_scores(rows), 0)
            scores = (own.comparable_scores(rows) + weight * lift).astype(np.float32)
        best = _best_per_document(knowledge.snapshot.owners[rows], scores, per_document, k)
        if len(best) == k or len(rows) < depth:
            return [(int(rows[n]), float(scores[n])) for n in best]
        depth *= 4  # a few long documents filled the candidates


def with_choices(
    settings: SearchSettings, mode: str | None = None, rerank: bool | None = None
) -> SearchSettings:
    """The settings with one request's choices on top."""
    if mode is not None and mode not in MODES:
        raise UsageError(f"Unknown mode {mode!r}; use one of: {', '.join(MODES)}.")
    changes: dict[str, object] = {"mode": mode or settings.mode}
    if rerank is not None:
        changes |= {"rerank": rerank, "rerank_max_words": None}
    return settings.model_copy(update=changes)


class _Evidence:
    """What BM25 and the vectors each say about one text."""

    def __init__(
        self, knowledge: Knowledge, query: Query, settings: SearchSettings, allowed: Mask | None
    ) -> None:
        self._query, self._settings, self._allowed = query, settings, allowed
        self._snapshot, self._vectors = knowledge.snapshot, knowledge.snapshot.vectors
        if settings.mode != "vector":
            bm25 = knowledge.snapshot.bm25_with(settings.bm25_k1, settings.bm25_b)
            self._bm25 = bm25.scores(query.terms)
        if settings.mode != "bm25":
            self._nearest = query.nearest(allowed)

    def candidates(self, depth: int) -> Rows:
        found = []
        if self._settings.mode != "vector":
            eligible = self._bm25 > 0 if self._allowed is None else (self._bm25 > 0) & self._allowed
            found.append(top_rows(np.where(eligible, self._bm25, np.float32(-np.inf)), depth))
        if self._settings.mode != "bm25":
            found.append(self._nearest(depth))
        return np.unique(np.concatenate(found))

    def scores(self, rows: Rows) -> Floats:
        if self._settings.mode == "bm25":
            return self._bm25[rows]
        cosines = self._vectors.cosines(self._query.vector, rows)
        if self._settings.mode == "vector":
            return cosines
        return fuse(self._bm25[rows], cosines, self._settings)

    def need_for_history(self) -> float:
        if self._settings.mode == "bm25":
            return need_for_history(self._query.text, None)
        best = self._vectors.cosines(self._query.vector, self._nearest(1)).max(initial=0)
        scale = similarity_scale(self._snapshot.encoder)
        return need_for_history(self._query.text, scale(float(best)))

    def comparable_scores(self, rows: Rows) -> Floats:
        scores = self.scores(rows)
        return scores if self._settings.mode == "hybrid" else scaled(scores)


def _best_per_document(owners: Rows, scores: Floats, per_document: int, k: int) -> list[int]:
    taken: dict[int, int] = {}
    best = []
    order = np.argsort(-scores, kind="stable")
    for position, owner in zip(order.tolist(), owners[order].tolist(), strict=True):
        taken[owner] = taken.get(owner, 0) + 1
        if taken[owner] <= per_document:
            best.append(position)
            if len(best) == k:
                break
    return best


def _rerank(query: Query, matches: Sequence[Match], settings: SearchSettings) -> list[Match]:
    head, tail = matches[: settings.rerank_depth], matches[settings.rerank_depth :]
    scores = rerank_scores(query, [match.hit for match in head], settings.reranker)
    # Passages beyond the reranked ones keep their order, below all of them.
    scores += [min(scores) - 1 - number for number in range(len(tail))]
    rescored = (
        Match(replace(match.hit, score=score), match.row)
        for match, score in zip(matches, scores, strict=True)
    )
    return sorted(rescored, key=lambda match: -match.hit.score)
