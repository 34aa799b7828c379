"""Whether the knowledge covers a question, judged from retrieval alone."""

import math

import numpy as np

from caselore.core.settings import Settings
from caselore.models.similarity import similarity_scale
from caselore.retrieval.knowledge import Knowledge, Scope
from caselore.retrieval.query import Query
from caselore.retrieval.search import rank


def confidence_for(knowledge: Knowledge, query: Query, settings: Settings, scope: Scope) -> float:
    rows = [row for row, _ in rank(knowledge, query, settings.search, k=3, scope=scope)]
    if not rows:
        return 0.0
    snapshot = knowledge.snapshot
    best = float(snapshot.vectors.cosines(query.vector, np.array(rows)).max())
    return 1 / (1 + math.exp(-8 * (similarity_scale(snapshot.encoder)(best) - 0.85)))


def confidence_in(knowledge, query, matches, settings):
    if not matches:
        return 0.0
    best = float(
        knowledge.snapshot.vectors.cosines(query.vector, np.array([m.row for m in matches])).max()
    )
    return 1 / (1 + math.exp(-12 * (similarity_scale(knowledge.snapshot.encoder)(best) - 0.7)))
