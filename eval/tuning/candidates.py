"""The search settings that tuning tries, each scored on every question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from caselore.core.settings import Settings
from caselore.core.settings.retrieval import SearchSettings
from caselore.datasets.labelled.questions import LabelledQuestion
from caselore.eval.bench import Bench
from caselore.eval.metrics import NDCG, rank_metrics
from caselore.eval.runs import why_no_reranker
from caselore.eval.statistics import Scores
from caselore.eval.tuning.records import Changes
from caselore.eval.wording import duration

_WEIGHTS = (0.0, 0.15, 0.3, 0.4, 0.5, 0.65, 0.8, 0.9, 1.0)
_COARSE_WEIGHTS = (0.0, 0.3, 0.5, 0.65, 0.8)
_BM25 = ((1.2, 0.75), (0.9, 0.4), (0.5, 0.75), (2.0, 0.75), (1.5, 1.0))
_RERANKED_WEIGHT = 0.3  # the reranker can only raise what is fetched, so it gets keyword hits too
_WORD_LIMITS = (None, 50, 25, 12, 6)
_SHALLOW = 10
_RERANK_SECONDS = 600
# The gain in nDCG@10 that a change must bring to be preferred to going without it.
_PRICE_OF_A_CHANGE = 0.002
_PRICE_OF_RERANKING = 0.01


@dataclass(frozen=True)
class Candidate:
    settings: Settings
    bench: Bench
    scores: Scores

    def changes(self, current: Settings) -> Changes:
        return {
            f"{table}.{key}": value
            for table in ("search", "chunking", "embedding")
            for key, value in getattr(self.settings, table)
            if value != getattr(getattr(current, table), key)
        }

    def price(self, current: Settings) -> float:
        reranks = self.settings.search.rerank - current.search.rerank
        return _PRICE_OF_A_CHANGE * len(self.changes(current)) + _PRICE_OF_RERANKING * max(
            reranks, 0
        )


def scored(
    bench: Bench, questions: Sequence[LabelledQuestion], settings: Settings, stage: str
) -> Candidate:
    rankings = bench.rankings(questions, settings.search, stage)
    return Candidate(settings, bench, rank_metrics(questions, rankings, [NDCG])[NDCG])


def fusion_candidates(
    bench: Bench, questions: Sequence[LabelledQuestion], settings: Settings
) -> Iterator[Candidate]:
    """Fusion methods, weights and BM25's parameters, without the reranker."""
    plain = _with(settings.search, rerank=False)
    hybrid, pair = _with(plain, mode="hybrid"), (plain.bm25_k1, plain.bm25_b)
    grid = [plain]
    for k1, b in dict.fromkeys((pair, *_BM25)):
        keywords = _with(hybrid, bm25_k1=k1, bm25_b=b)
        weights = _WEIGHTS if (k1, b) == pair else _COARSE_WEIGHTS
        grid += [_with(keywords, fusion="weighted", vector_weight=weight) for weight in weights]
        grid.append(_with(keywords, fusion="rrf"))
    grid = list(dict.fromkeys(grid))
    for done, search in enumerate(grid, 1):
        yield Candidate(_using(settings, search), bench, _ndcg(bench, questions, search))
        bench.progress("Trying settings", done, len(grid))


def rerank_candidates(
    bench: Bench, questions: Sequence[LabelledQuestion], settings: Settings, *, at_any_cost: bool
) -> tuple[list[Candidate], list[str]]:
    """The reranker for all questions or for the short ones, and what was too slow to try."""
    words = np.array([bench.words(question) for question in questions])
    limits = [n for n in _WORD_LIMITS if n is None or words.min() <= n < words.max()]
    full = settings.search.rerank_depth
    plans = [(limit, depth) for limit in limits for depth in (full, min(full, _SHALLOW))]
    costs = [
        bench.rerank_cost([q for q in questions if not limit or bench.words(q) <= limit], depth)
        for limit, depth in plans
    ]
    quick = [
        p for p, cost in zip(plans, costs, strict=True) if at_any_cost or cost <= _RERANK_SECONDS
    ]
    slow = f"Reranking in full would take about {duration(costs[0])} on two cores, so it was"
    if not quick:
        return [], [f"{slow} not tried; give --rerank, or a smaller --limit."]
    if reason := why_no_reranker(settings.search):
        return [], [reason]
    longest, depth = quick[0]
    hybrid = _with(settings.search, mode="hybrid", rerank=False)
    candidates = []
    for first in dict.fromkeys((hybrid, _with(hybrid, vector_weight=_RERANKED_WEIGHT))):
        search = _with(first, rerank=True, rerank_depth=depth, rerank_max_words=longest)
        reranked = scored(bench, questions, _using(settings, search), "Reranking").scores
        unchanged = _ndcg(bench, questions, first)
        for limit in limits[limits.index(longest) :]:
            scores = np.where(words <= (limit or np.inf), reranked, unchanged)
            limited = _using(settings, _with(search, rerank_max_words=limit))
            candidates.append(Candidate(limited, bench, scores))
    short = f" of questions of up to {longest} words" if longest else ""
    note = f"{slow} tried on the first {depth} results{short}; --rerank tries it all."
    return candidates, [] if quick[0] == plans[0] else [note]


def _ndcg(bench: Bench, questions: Sequence[LabelledQuestion], search: SearchSettings) -> Scores:
    return rank_metrics(questions, [bench.ranking(q, search) for q in questions], [NDCG])[NDCG]


def _with(search: SearchSettings, **changes: object) -> SearchSettings:
    return search.model_copy(update=changes)


def _using(settings: Settings, search: SearchSettings) -> Settings:
    return settings.model_copy(update={"search": search})
