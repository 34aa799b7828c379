"""Array types shared by encoders and indexes."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]
Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]


def unit_length(vectors: ArrayLike) -> Floats:
    """Scale each vector to length 1, so that an inner product is a cosine."""
    array = np.asarray(vectors, dtype=np.float32)
    lengths = np.linalg.norm(array, axis=-1, keepdims=True)
    return np.asarray(array / np.maximum(lengths, 1e-12), dtype=np.float32)


def top_rows(scores: Floats, count: int) -> Rows:
    """The positions of the highest finite scores, best first."""
    if len(scores) > 50 * count:
        # A sample's top scores bound the true ones from below, which skips most of the work.
        sample = scores[::16]
        floor = np.partition(sample, -count)[-count]
        rows = np.flatnonzero(scores >= floor if np.isfinite(floor) else scores > floor)
    else:
        rows = np.flatnonzero(scores > -np.inf)
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]
