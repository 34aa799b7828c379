"""Combining keyword and vector evidence over the same candidates."""

import numpy as np

from caselore.core.settings.retrieval import SearchSettings
from caselore.core.vectors import Floats

DEPTH = 100


def scaled(scores: Floats) -> Floats:
    """The best candidate scores 1 and the one at DEPTH scores 0, however many there are."""
    if not len(scores):
        return scores
    ranked = np.sort(scores)[::-1]
    floor = ranked[min(DEPTH, len(ranked)) - 1]
    if ranked[0] == floor:
        return np.asarray((scores >= floor) & (scores > 0), np.float32)
    return np.asarray((scores - floor) / (ranked[0] - floor), np.float32)


def fuse(bm25: Floats, cosines: Floats, settings: SearchSettings) -> Floats:
    if settings.fusion == "rrf":
        keyword = np.where(bm25 > 0, _reciprocal_ranks(bm25, settings.rrf_k), 0)
        return np.asarray((keyword + _reciprocal_ranks(cosines, settings.rrf_k)) / 2, np.float32)
    weight = settings.vector_weight
    return np.asarray((1 - weight) * scaled(bm25) + weight * scaled(cosines), np.float32)


def _reciprocal_ranks(scores: Floats, constant: int) -> Floats:
    ranks = np.empty(len(scores), np.float32)
    ranks[np.argsort(-scores, kind="stable")] = np.arange(1, len(scores) + 1)
    return np.asarray(np.where(ranks <= DEPTH, (constant + 1) / (constant + ranks), 0), np.float32)
