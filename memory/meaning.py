"""Embedding for memory, and judging whether a memory bears on a question at all."""

import logging
import time
from collections.abc import Callable, Sequence, Set
from functools import cached_property
from typing import TypeVar

import numpy as np

from caselore.core.errors import ModelError
from caselore.core.records import Mode
from caselore.core.settings import Settings
from caselore.core.vectors import Floats
from caselore.memory.background import Probe, probe_for
from caselore.models.encoder import Encoder, load_encoder
from caselore.retrieval.analyser import analyse
from caselore.retrieval.pasted import question_in

_log = logging.getLogger(__name__)
Result = TypeVar("Result")

_RETRY_SECONDS = 30
_ENOUGH_TERMS = 5  # sharing this many is a full match, however long the texts are
_AGREEMENT = 0.25
# Every question about a customer has some of these, so sharing one shows nothing.
_FILLER = frozenset(analyse("a i not customer client user use get need want tell say us know"))


class Meaning:
    """The configured encoder. When it is unset or fails, memory goes on by keywords."""

    def __init__(self, settings: Settings) -> None:
        self._embedding = settings.embedding
        self.mode: Mode = "bm25" if self._embedding.model == "none" else settings.memory.mode
        self._retry_at = 0.0

    def attempt(self, work: Callable[[Encoder], Result], mode: Mode | None = None) -> Result | None:
        """The work's result, or None with no encoder. Asking for `mode="vector"` makes it fail."""
        if mode == "vector":
            if self._embedding.model == "none":
                raise ModelError("Searching by vector needs a model; set embedding.model.")
            return work(load_encoder(self._embedding))
        unset = self._embedding.model == "none" or (mode or self.mode) == "bm25"
        if unset or time.monotonic() < self._retry_at:
            return None
        try:
            return work(load_encoder(self._embedding))
        except ModelError as error:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            _log.warning("Memory works by keywords alone for now. %s", error)
            return None


class Cue:
    """A redacted question, analysed and embedded once for every place that is searched."""

    def __init__(self, text: str, mode: Mode) -> None:
        self.text, self.mode = question_in(text), mode
        self.terms = frozenset(analyse(self.text))
        self._vector: Floats | None = None

    def vector(self, encoder: Encoder) -> Floats:
        if self._vector is None:
            self._vector = encoder.embed_queries([self.text])[0]
        return self._vector

    def probe(self, encoder: Encoder) -> Probe:
        return probe_for(encoder, self.vector(encoder))

    def relevance(self, texts: Sequence[Set[str]], similarity: Floats | None) -> Floats:
        """From 0 to 1 for each text's terms, whatever else is stored. Either sign can suffice."""
        overlap = np.array([self._overlap(terms) for terms in texts], np.float32)
        if similarity is None:
            return overlap
        if self.mode == "hybrid":
            similarity = np.maximum(similarity + _AGREEMENT * overlap, overlap * (overlap > 0.6))
        return np.clip(similarity, 0, 1)

    @cached_property
    def _telling(self) -> frozenset[str]:
        return self.terms - _FILLER

    def _overlap(self, terms: Set[str]) -> float:
        """The share of the shorter text's terms that the other has too."""
        shared = len(terms & self._telling)
        return min(shared / max(min(len(self._telling), len(terms), _ENOUGH_TERMS), 1), 1.0)
