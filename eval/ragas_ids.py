"""RAGAS's ID-based context recall and precision, which need no language model."""

import asyncio
import warnings
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from caselore.datasets.labelled.questions import LabelledQuestion
from caselore.eval.metrics import CONTEXT_METRICS, SHORTLIST, Ranking
from caselore.eval.statistics import Scores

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
