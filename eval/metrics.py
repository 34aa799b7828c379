"""Rank metrics by trec_eval, and those of RAGAS's metrics that need no language model."""

import asyncio
import warnings
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from caselore.answer import retrieve
from caselore.core.progress import Progress
from caselore.datasets.labelled.questions import LabelledQuestion
from caselore.eval.statistics import Scores

Ranking = Sequence[str]  # document ids, best first

DEPTH = 10
DEEP = retrieve.SHORTLIST  # as many articles as a language model chooses from
SHORTLIST = 5  # about as many results as a rep reads
NDCG = f"ndcg@{DEPTH}"
MRR = f"mrr@{DEPTH}"
RECALL = f"recall@{SHORTLIST}"
RECALLS = tuple(f"recall@{k}" for k in range(1, DEPTH + 1))
CONTEXT_METRICS = ("context_recall", "context_precision")
DEEP_RECALL = f"recall@{DEEP}"
REPORTED = (NDCG, MRR, "recall@1", "recall@3", RECALL, RECALLS[-1], *CONTEXT_METRICS, DEEP_RECALL)
ANSWER_FLOORS = ("right_first", "right_when_sure")


def rank_metrics(
    questions: Sequence[LabelledQuestion],
    rankings: Sequence[Ranking],
    names: Sequence[str],
    depth: int = DEPTH,
) -> dict[str, Scores]:
    import ir_measures

    known = {NDCG: ir_measures.nDCG @ DEPTH, MRR: ir_measures.RR, DEEP_RECALL: ir_measures.R @ DEEP}
    known |= {name: ir_measures.R @ k for k, name in enumerate(RECALLS, 1)}
    measures = {known[name]: name for name in names}
    qrels = {str(n): dict(question.relevant) for n, question in enumerate(questions)}
    # Scores stand for ranks here, because trec_eval would break ties by document id.
    run = {
        str(n): {doc_id: float(depth - place) for place, doc_id in enumerate(ranking[:depth])}
        for n, ranking in enumerate(rankings)
        if ranking
    }
    scores = {name: np.zeros(len(questions)) for name in names}
    for result in ir_measures.pytrec_eval.iter_calc(list(measures), qrels, run):
        scores[measures[result.measure]][int(result.query_id)] = result.value
    return scores


def first_right(relevant: Mapping[str, int], ranking: Ranking) -> int | None:
    """The rank of the first right document, from 1."""
    return next((rank for rank, doc_id in enumerate(ranking, 1) if doc_id in relevant), None)


Result = TypeVar("Result")


def context_metrics(
    questions: Sequence[LabelledQuestion], rankings: Sequence[Ranking]
) -> dict[str, Scores]:
    """Both scores of each question's shortlist. The precision of an empty one is NaN."""
    with warnings.catch_warnings():
        # RAGAS 0.4 points to ragas.metrics.collections, which does not hold these two.
        warnings.simplefilter("ignore")
        from ragas import SingleTurnSample
        from ragas.metrics import IDBasedContextPrecision, IDBasedContextRecall

    recall, precision = IDBasedContextRecall(), IDBasedContextPrecision()

    async def score_all() -> list[tuple[float, float]]:
        rows = []
        for question, ranking in zip(questions, rankings, strict=True):
            sample = SingleTurnSample(
                retrieved_context_ids=list(ranking[:SHORTLIST]),
                reference_context_ids=list(question.relevant),
            )
            precise = await precision.single_turn_ascore(sample) if ranking else np.nan
            rows.append((await recall.single_turn_ascore(sample), precise))
        return rows

    return dict(zip(CONTEXT_METRICS, np.array(run_async(score_all())).T, strict=True))


async def gathered(
    work: Sequence[Coroutine[Any, Any, Result]], stage: str, progress: Progress
) -> list[Result]:
    """The results in their order, with progress as each one ends."""
    tasks = [asyncio.create_task(each) for each in work]
    for done, task in enumerate(asyncio.as_completed(tasks), 1):
        await task
        progress(stage, done, len(tasks))
    return [task.result() for task in tasks]


def run_async(work: Coroutine[Any, Any, Result]) -> Result:
    """Run to the end, also when called from a notebook or a server, whose loop is running."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        has_loop = False
    else:
        has_loop = True
    if not has_loop:
        return asyncio.run(work)
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, work).result()
