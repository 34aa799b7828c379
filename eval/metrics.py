"""Rank metrics for each question, computed by trec_eval through ir-measures."""

from collections.abc import Mapping, Sequence

import numpy as np

from caselore.datasets.labelled.questions import LabelledQuestion
from caselore.eval.statistics import Scores

Ranking = Sequence[str]  # document ids, best first

DEPTH = 10
SHORTLIST = 5  # about as many results as a rep reads
NDCG = f"ndcg@{DEPTH}"
MRR = f"mrr@{DEPTH}"
RECALL = f"recall@{SHORTLIST}"
RECALLS = tuple(f"recall@{k}" for k in range(1, DEPTH + 1))
CONTEXT_METRICS = ("context_recall", "context_precision")
REPORTED = (NDCG, MRR, "recall@1", "recall@3", RECALL, RECALLS[-1], *CONTEXT_METRICS)


def rank_metrics(
    questions: Sequence[LabelledQuestion], rankings: Sequence[Ranking], names: Sequence[str]
) -> dict[str, Scores]:
    import ir_measures

    known = {NDCG: ir_measures.nDCG @ DEPTH, MRR: ir_measures.RR}
    known |= {name: ir_measures.R @ k for k, name in enumerate(RECALLS, 1)}
    measures = {known[name]: name for name in names}
    qrels = {str(n): dict(question.relevant) for n, question in enumerate(questions)}
    # Scores stand for ranks here, because trec_eval would break ties by document id.
    run = {
        str(n): {doc_id: float(DEPTH - place) for place, doc_id in enumerate(ranking[:DEPTH])}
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
