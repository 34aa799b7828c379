"""Embedding for memory, and judging whether a memory bears on a question at all.

A cosine alone cannot say: a long ticket is close to everything that a customer might have said,
and some sentences are close to every question. Invented everyday sentences measure both.
"""

import logging
import time
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np

from caselore.core.errors import ModelError
from caselore.core.records import Mode
from caselore.core.settings import Settings
from caselore.core.text.ticket import question_in
from caselore.core.vectors import Floats, unit_length
from caselore.models.encoder import Encoder, load_encoder
from caselore.retrieval.analyser import analyse

_STATEMENTS = (
    "We moved to a new office last spring.",
    "Our manager is away until Thursday.",
    "They complained twice about slow replies.",
    "I have already tried turning it off and on again.",
    "The customer prefers short messages.",
    "We have been with you for six years.",
    "Their busiest time is the run-up to Christmas.",
    "All orders are packed by hand in our warehouse.",
    "It worked fine until the last update.",
    "Jordan looks after the website.",
    "Always copy the engineer in on urgent cases.",
    "We are a small charity with a tight budget.",
    "The replacement part was sent on the 4th.",
    "Our auditors need records going back seven years.",
    "Nobody on the team has had any training yet.",
    "They keep a backup on an external drive.",
    "The contract was signed by their previous director.",
    "We only use the basic features.",
    "The problem shows up about once a day.",
    "Two of our colleagues work from home.",
    "Their logo must appear on every document.",
    "A ticket is closed after ten days of silence.",
    "We deliver to about two hundred shops.",
    "The demonstration went well and they asked for a quote.",
)
_QUESTIONS = (
    "How do I change my settings?",
    "What did this customer say last time?",
    "Why is the page so slow to load?",
    "Can they get a copy of the report?",
    "Where do I find the order number?",
    "The app crashes when I open it.",
    "Who should I send this to?",
    "Is there a limit on uploads?",
    "My colleague cannot see the new folder.",
    "When will the fix be released?",
    "Which option do they need?",
    "We were sent the wrong item, please advise.",
    "What does this error message mean?",
    "Does the warranty cover water damage?",
    "How can we remove an old entry?",
    "Hello, since yesterday nothing is saving and our team is stuck. Could you take a look?",
)
_FULL_MATCH = 5  # standard deviations above the baseline


@dataclass(frozen=True)
class Calibration:
    """A unit vector to compare with memories, and the line from its cosines to similarity."""

    vector: Floats
    slope: float
    offset: float

    def similarity(self, cosines: Floats) -> Floats:
        """About 0 for a memory that has nothing to do with the question, 1 for a clear match."""
        return self.slope * cosines - self.offset


def calibrate(encoder: Encoder, question: Floats) -> Calibration:
    statements, mean_question, spread = _baseline(encoder)
    # What sets this question apart. A memory that is close to every question gains nothing.
    direction = question - mean_question
    unit = _FULL_MATCH * spread
    offset = float((statements @ direction).mean()) / unit
    return Calibration(unit_length(direction), float(np.linalg.norm(direction)) / unit, offset)


@lru_cache(maxsize=4)
def _baseline(encoder: Encoder) -> tuple[Floats, Floats, float]:
    statements = encoder.embed_documents(_STATEMENTS)
    questions = encoder.embed_queries(_QUESTIONS)
    cosines = questions @ statements.T
    residuals = cosines - cosines.mean(axis=0) - cosines.mean(axis=1, keepdims=True)
    return statements, questions.mean(axis=0), max(float(residuals.std()), 1e-4)


_log = logging.getLogger(__name__)
Result = TypeVar("Result")

_RETRY_SECONDS = 30
_ENOUGH_TERMS = 5  # sharing this many is a full match, however long the texts are
_AGREEMENT = 0.25
# Every question about a customer has some of these, so sharing one shows nothing.
_STOP_TERMS = frozenset(analyse("a i not customer client user use get need want tell say us know"))


class Embedder:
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


class MemoryQuery:
    """A redacted question, analysed and embedded once for every place that is searched."""

    def __init__(self, text: str, mode: Mode) -> None:
        self.text, self.mode = question_in(text), mode
        self.terms = frozenset(analyse(self.text))
        self._vector: Floats | None = None

    def vector(self, encoder: Encoder) -> Floats:
        if self._vector is None:
            self._vector = encoder.embed_queries([self.text])[0]
        return self._vector

    def calibration(self, encoder: Encoder) -> Calibration:
        return calibrate(encoder, self.vector(encoder))

    def relevance(self, texts: Sequence[Set[str]], similarity: Floats | None) -> Floats:
        """A score from 0 to 1 for each text, by cosine or term overlap, whatever else is stored."""
        overlap = np.array([self._overlap(terms) for terms in texts], np.float32)
        if similarity is None:
            return overlap
        if self.mode == "hybrid":
            similarity = np.maximum(
                similarity + _AGREEMENT * overlap, np.where(overlap > 0.6, overlap, 0)
            )
        return np.clip(similarity, 0, 1)

    @cached_property
    def _content_terms(self) -> frozenset[str]:
        return self.terms - _STOP_TERMS

    def _overlap(self, terms: Set[str]) -> float:
        """The share of the shorter text's terms that the other has too."""
        shared = len(terms & self._content_terms)
        return min(shared / max(min(len(self._content_terms), len(terms), _ENOUGH_TERMS), 1), 1.0)
