"""BM25 over analysed terms, with Lucene's formula.

An index stores counts, not weights. Every weight depends on the whole knowledge, so stored weights
would all have to be written again after any edit.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, compress, count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caselore.core.vectors import Floats, Mask, Rows

Integers = NDArray[Any]


def write_postings(stem: Path, batches: Iterable[Sequence[Sequence[str]]]) -> None:
    """Write, for each term, which texts hold it and how often."""
    columns: dict[str, int] = defaultdict(count().__next__)
    lengths: list[int] = []
    found: list[tuple[Integers, ...]] = [
        (np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.uint16))
    ]
    for texts in batches:
        sizes = [len(terms) for terms in texts]
        column = np.fromiter(map(columns.__getitem__, chain.from_iterable(texts)), np.int64)
        text = np.repeat(np.arange(len(lengths), len(lengths) + len(texts)), sizes)
        pairs, repeats = np.unique(column << 32 | text, return_counts=True)
        repeats = np.minimum(repeats, np.iinfo(np.uint16).max).astype(np.uint16)
        found.append(((pairs >> 32).astype(np.int32), pairs.astype(np.int32), repeats))
        lengths += sizes
    column, text, repeats = map(np.concatenate, zip(*found, strict=True))
    del found
    starts = np.concatenate([[0], np.cumsum(np.bincount(column))])
    order = np.argsort(column, kind="stable")
    Path(f"{stem}.terms.json").write_text(json.dumps(list(columns)))
    np.save(f"{stem}.starts.npy", starts)
    np.save(f"{stem}.holders.npy", text[order])
    np.save(f"{stem}.counts.npy", repeats[order])
    np.save(f"{stem}.lengths.npy", np.array(lengths, np.int32))


def terms_left(stem: Path, live: Mask) -> str:
    """A segment's list of terms, with a number in the place of each that no live text holds."""
    postings = _Postings(stem)
    terms = enumerate(zip(postings.columns, postings.held_by(live), strict=True))
    return json.dumps([term if is_held else f" {n}" for n, (term, is_held) in terms])


class _Postings:
    """What `write_postings` wrote."""

    def __init__(self, stem: Path) -> None:
        self.columns = dict(zip(json.loads(Path(f"{stem}.terms.json").read_bytes()), count()))
        self.starts, self.holders, self.counts, self.lengths = (
            np.asarray(np.load(f"{stem}.{name}.npy", mmap_mode="r"))
            for name in ("starts", "holders", "counts", "lengths")
        )

    def held_by(self, texts: Mask) -> list[bool]:
        """For each term, whether any of these texts holds it."""
        if not self.columns:
            return []
        return list(np.logical_or.reduceat(texts[self.holders], self.starts[:-1]).tolist())

    def of(self, term: str) -> tuple[Integers, Integers]:
        column = self.columns.get(term)
        span = slice(0, 0) if column is None else slice(*self.starts[column : column + 2])
        return self.holders[span], self.counts[span]


class Bm25:
    """Scores over the live texts of one or more segments, as if they had been indexed together.

    `live` has an entry for each stored text, segment after segment. Rows count the live ones.
    """

    def __init__(self, segments: Sequence[_Postings], live: Mask, *, k1: float, b: float) -> None:
        self._segments, self._live = segments, live
        self._offsets = np.cumsum([0, *(len(segment.lengths) for segment in segments[:-1])])
        self.size = int(live.sum())
        lengths = np.concatenate([segment.lengths for segment in segments])
        mean_length = lengths[live].sum() / max(self.size, 1) or 1
        # An infinite norm gives a text that is no longer live a weight of 0.
        norms = np.where(live, k1 * (1 - b + b * lengths / mean_length), np.inf)
        self._norms = norms.astype(np.float32)

    @classmethod
    def load(cls, stems: Sequence[Path], live: Mask, *, k1: float, b: float) -> "Bm25":
        return cls([_Postings(stem) for stem in stems], live, k1=k1, b=b)

    def with_parameters(self, *, k1: float, b: float) -> "Bm25":
        return Bm25(self._segments, self._live, k1=k1, b=b)

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        """Each term that a live text holds, with a number of its own."""
        terms: list[str] = []
        for segment, offset in zip(self._segments, self._offsets, strict=True):
            live = self._live[offset : offset + len(segment.lengths)]
            terms += (
                segment.columns if live.all() else compress(segment.columns, segment.held_by(live))
            )
        return dict(zip(dict.fromkeys(terms), count()))

    def scores(self, terms: Sequence[str]) -> Floats:
        """Every text's score for a query; 0 where no term matches."""
        scores = np.zeros(len(self._live), np.float32)
        for term, repeats in Counter(terms).items():
            # Repeats count for less and less, or a pasted log would drown the question.
            np.add.at(scores, *self._weights(term, boost=repeats**0.5))
        return scores if self.size == len(scores) else scores[self._live]

    def postings(self, term: str) -> tuple[Rows, Floats]:
        """The rows that hold the term, and its weight in each."""
        holders, weights = self._weights(term)
        live = self._live[holders]
        return self._rows[holders[live]], weights[live]

    def frequency(self, term: str) -> int:
        """How many texts hold the term."""
        return int(np.count_nonzero(self._live[self._stored(term)[0]]))

    def idf(self, term: str) -> float:
        return self._idf(self.frequency(term))

    @cached_property
    def _rows(self) -> Rows:
        return np.cumsum(self._live, dtype=np.intp) - 1

    def _idf(self, frequency: int) -> float:
        return float(np.log(1 + (self.size - frequency + 0.5) / (frequency + 0.5)))

    def _stored(self, term: str) -> tuple[Rows, Floats]:
        """The stored texts that hold the term, live or not, and how often each does."""
        holders, counts = zip(*(segment.of(term) for segment in self._segments), strict=True)
        places = [own + offset for own, offset in zip(holders, self._offsets, strict=True)]
        return np.concatenate(places, dtype=np.intp), np.concatenate(counts, dtype=np.float32)

    def _weights(self, term: str, boost: float = 1) -> tuple[Rows, Floats]:
        holders, weights = self._stored(term)
        weights /= weights + self._norms[holders]
        weights *= boost * self._idf(int(np.count_nonzero(weights > 0)))
        return holders, weights
