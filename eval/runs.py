"""Running each search mode over the questions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from caselore.core.errors import ModelError
from caselore.core.records import MODES
from caselore.core.settings.retrieval import SearchSettings
from caselore.datasets.labelled.questions import LabelledQuestion, sample
from caselore.eval.bench import Bench
from caselore.eval.metrics import MRR, NDCG, RECALLS, Ranking, rank_metrics
from caselore.eval.ragas_ids import context_metrics
from caselore.eval.statistics import Scores
from caselore.eval.wording import MODE_NAMES, duration
from caselore.models.cross_encoder import load_cross_encoder
from caselore.retrieval.search import with_choices

RERANKED = "reranked"
_RERANK_SECONDS = 60
_TIMED_QUESTIONS = 40


@dataclass(frozen=True, kw_only=True)
class Run:
    """One mode's results, in the order of the questions."""

    settings: SearchSettings
    rankings: list[Ranking]
    scores: dict[str, Scores]
    latency_ms: dict[str, float]


def mode_in_use(settings: SearchSettings) -> str:
    return RERANKED if settings.rerank else settings.mode


def choose_modes(
    bench: Bench,
    questions: Sequence[LabelledQuestion],
    settings: SearchSettings,
    rerank: bool | None,
) -> tuple[dict[str, SearchSettings], list[str]]:
    """The modes to compare and, if the reranker is not among them, why not."""
    modes: dict[str, SearchSettings] = {mode: with_choices(settings, mode, False) for mode in MODES}
    if rerank is False:
        return modes, []
    if settings.rerank:
        return {**modes, RERANKED: settings}, []
    if rerank is None:
        cost = bench.rerank_cost(questions, settings.rerank_depth)
        if cost > _RERANK_SECONDS:
            note = f"Reranking would take about {duration(cost)} on two cores, so it was left out"
            return modes, [f"{note}; --rerank includes it."]
        if reason := why_no_reranker(settings):
            return modes, [reason]
    return {**modes, RERANKED: with_choices(settings, "hybrid", True)}, []


def why_no_reranker(settings: SearchSettings) -> str | None:
    try:
        load_cross_encoder(settings.reranker)
    except ModelError as error:
        return f"Reranking was left out. {error}"
    return None


def run_modes(
    bench: Bench, questions: Sequence[LabelledQuestion], modes: dict[str, SearchSettings]
) -> dict[str, Run]:
    timed, runs = sample(questions, _TIMED_QUESTIONS), {}
    for mode, settings in modes.items():
        stage = f"Scoring {MODE_NAMES[mode]}"
        bench.seconds(timed[0], settings)  # loads the models
        seconds, rankings = [], []
        for question in questions:
            if question in timed:
                seconds.append(bench.seconds(question, settings))
            rankings.append(bench.ranking(question, settings))
            bench.progress(stage, len(rankings), len(questions))
        scores = rank_metrics(questions, rankings, (NDCG, MRR, *RECALLS))
        median, slow = np.percentile(seconds, [50, 95]) * 1000
        runs[mode] = Run(
            settings=settings,
            rankings=rankings,
            scores=scores | context_metrics(questions, rankings),
            latency_ms={"median": round(float(median), 2), "p95": round(float(slow), 2)},
        )
    return runs
