"""BM25 over a few thousand short texts that keep changing.

Snapshots use bm25s, but importing it takes longer than a whole search of memories.
"""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from caselore.core.vectors import Floats

_K1 = 1.2
_B = 0.4  # among turns of talk, a long one says more, rather than the same at greater length


class Keywords:
    def __init__(self, texts: Sequence[Counter[str]]) -> None:
        self.texts = texts
        lengths = np.array([text.total() for text in texts], np.float32)
        mean = max(float(lengths.sum()), 1) / max(len(texts), 1)
        self._saturation = _K1 * (1 - _B + _B * lengths / mean)

    def scores(self, terms: Collection[str]) -> Floats:
        wanted = set(terms)
        holders: dict[str, list[int]] = {term: [] for term in sorted(wanted)}
        for row, text in enumerate(self.texts):
            for term in text.keys() & wanted:
                holders[term].append(row)
        scores = np.zeros(len(self.texts), np.float32)
        for term, rows in holders.items():
            if rows:
                counts = np.array([self.texts[row][term] for row in rows], np.float32)
                rarity = np.log(1 + (len(self.texts) - len(rows) + 0.5) / (len(rows) + 0.5))
                scores[rows] += rarity * counts / (counts + self._saturation[rows])
        return scores
