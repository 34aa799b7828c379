"""Nearest vectors: an exact scan when small, else an int8 scan with exact rescoring."""

import os
import weakref
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from caselore.core.vectors import Floats, Mask, Rows, top_rows

EXACT_UP_TO = 10_000
_RESCORED_PER_WANTED = 2
_BLOCK = 8192


def write_vectors(folder: Path, batches: Iterable[Floats], dimensions: int) -> None:
    """Write the float matrix, and its int8 copy scaled to each dimension's own range."""
    low, high = np.full(dimensions, 1, np.float32), np.full(dimensions, -1, np.float32)
    with (folder / "vectors.f32").open("wb") as exact:
        for batch in batches:
            exact.write(batch.tobytes())
            low, high = np.minimum(low, batch.min(axis=0)), np.maximum(high, batch.max(axis=0))
    # Subtracting the middle shifts all of a query's scores alike, so it changes no ranking.
    middle, step = (low + high) / 2, np.maximum(high - low, np.float32(1e-6)) / 254
    np.save(folder / "vector-steps.npy", step)
    with (folder / "vectors.f32").open("rb") as exact, (folder / "vectors.i8").open("wb") as coarse:
        while block := exact.read(_BLOCK * dimensions * 4):
            vectors = np.frombuffer(block, np.float32).reshape(-1, dimensions)
            coarse.write(np.rint((vectors - middle) / step).astype(np.int8).tobytes())


class Vectors:
    def __init__(self, folder: Path) -> None:
        self._steps: Floats = np.load(folder / "vector-steps.npy")
        self.dimensions = len(self._steps)
        self.size = (folder / "vectors.i8").stat().st_size // self.dimensions
        self._file = os.open(folder / "vectors.f32", os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)
        self._is_exact = self.size <= EXACT_UP_TO
        name, dtype = ("vectors.f32", np.float32) if self._is_exact else ("vectors.i8", np.int8)
        flat = np.memmap(folder / name, dtype, mode="r") if self.size else np.zeros(0, dtype)
        self._scanned = np.asarray(flat).reshape(self.size, self.dimensions)

    def read(self, rows: Iterable[int]) -> Floats:
        # Read rather than mapped, so that the float matrix never adds to the process's memory.
        width = self.dimensions * 4
        data = b"".join(os.pread(self._file, width, int(row) * width) for row in rows)
        return np.frombuffer(data, np.float32).reshape(-1, self.dimensions)

    def cosines(self, query: Floats, rows: Rows) -> Floats:
        vectors = self._scanned[rows] if self._is_exact else self.read(rows)
        return np.asarray(np.einsum("ij,j->i", vectors, query), np.float32)

    def nearest(self, query: Floats, scan: Floats, allowed: Mask | None, count: int) -> Rows:
        """The nearest allowed rows, best first, given the query's scan."""
        scores = scan if allowed is None else np.where(allowed, scan, np.float32(-np.inf))
        if self._is_exact:
            return top_rows(scores, count)
        rows = top_rows(scores, count * _RESCORED_PER_WANTED)
        return rows[top_rows(self.cosines(query, rows), count)]

    def scan(self, query: Floats) -> Floats:
        """A score for every row that orders them as cosines would, or very nearly."""
        if self._is_exact:
            # einsum, because BLAS would leave threads spinning on the cores that the encoder needs.
            return np.asarray(np.einsum("ij,j->i", self._scanned, query), np.float32)
        import numkong

        scaled = query * self._steps
        coarse = np.rint(scaled * (127 / max(np.abs(scaled).max(), 1e-12))).astype(np.int8)
        scores = numkong.cdist(coarse[None], self._scanned, metric="dot")
        return np.asarray(scores).astype(np.float32).ravel()
