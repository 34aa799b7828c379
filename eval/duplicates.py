"""Articles that are near-duplicates of each other."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from caselore.core.vectors import unit_length
from caselore.retrieval.analyser import analyse
from caselore.retrieval.catalogue import Catalogue, Entry, Reference
from caselore.retrieval.knowledge import Knowledge

_LEAST_OVERLAP = 0.5
_LEAST_WORD_PAIRS = 5
_SAMPLED_FOR_BOILERPLATE = 500
_NEIGHBOURS = 3
_BLOCK = 512


@dataclass(frozen=True)
class Duplicate:
    first: Reference
    second: Reference
    overlap: float  # the share of the shorter one's wording that the other holds


def near_duplicates(knowledge: Knowledge, catalogue: Catalogue) -> list[Duplicate]:
    """The pairs, most alike first. Vectors propose neighbours, and shared word pairs decide."""

    @lru_cache(maxsize=2048)
    def word_pairs(entry: Entry) -> set[tuple[str, str]]:
        passages = map(knowledge.hit, knowledge.snapshot.rows_of(entry.number))
        return set(pairwise(analyse(" ".join(hit.text for hit in passages))))

    articles, found = [entry for entry in catalogue.values() if entry.kind == "article"], []
    sample = articles[:: len(articles) // _SAMPLED_FOR_BOILERPLATE + 1]
    holders = Counter(pair for entry in sample for pair in word_pairs(entry))

    def weight(pairs: set[tuple[str, str]]) -> float:
        """The same opening steps, on many pages, do not make two of them copies."""
        return sum(1 / max(1, holders[pair] - 1) for pair in pairs)

    for one, other in sorted(set(_neighbours(knowledge, articles))):
        shorter, longer = sorted((word_pairs(articles[n]) for n in (one, other)), key=len)
        shared = shorter & longer
        overlap = len(shared) / max(len(shorter), _LEAST_WORD_PAIRS)
        if overlap >= _LEAST_OVERLAP and weight(shared) >= _LEAST_OVERLAP * weight(shorter):
            references = articles[one].reference, articles[other].reference
            found.append(Duplicate(*references, round(overlap, 3)))
    return sorted(found, key=lambda pair: -pair.overlap)


def _neighbours(knowledge: Knowledge, articles: Sequence[Entry]) -> Iterator[tuple[int, int]]:
    snapshot, count = knowledge.snapshot, min(_NEIGHBOURS + 1, len(articles))
    if count < 2:
        return
    means = [snapshot.vectors.read(snapshot.rows_of(e.number)).mean(axis=0) for e in articles]
    vectors = unit_length(means)
    for start in range(0, len(vectors), _BLOCK):
        cosines = vectors[start : start + _BLOCK] @ vectors.T
        for one, nearest in enumerate(np.argpartition(cosines, -count)[:, -count:].tolist(), start):
            yield from ((min(one, other), max(one, other)) for other in nearest if other != one)
