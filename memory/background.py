"""How close a memory is to a question, against how close everyday support talk is to each.

A cosine alone cannot say: a long ticket is close to everything that a customer might have said,
and some sentences are close to every question. These invented sentences measure both.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from caselore.core.vectors import Floats, unit_length
from caselore.models.encoder import Encoder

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
_FULL_MATCH = 5  # standard deviations above the background


@dataclass(frozen=True)
class Probe:
    """A unit vector to compare with memories, and the line from its cosines to similarity."""

    vector: Floats
    slope: float
    offset: float

    def similarity(self, cosines: Floats) -> Floats:
        """About 0 for a memory that has nothing to do with the question, 1 for a clear match."""
        return self.slope * cosines - self.offset


def probe_for(encoder: Encoder, question: Floats) -> Probe:
    statements, usual_question, spread = _background(encoder)
    # What sets this question apart. A memory that is close to every question gains nothing.
    direction = question - usual_question
    unit = _FULL_MATCH * spread
    offset = float((statements @ direction).mean()) / unit
    return Probe(unit_length(direction), float(np.linalg.norm(direction)) / unit, offset)


@lru_cache(maxsize=4)
def _background(encoder: Encoder) -> tuple[Floats, Floats, float]:
    statements = encoder.embed_documents(_STATEMENTS)
    questions = encoder.embed_queries(_QUESTIONS)
    cosines = questions @ statements.T
    residue = cosines - cosines.mean(axis=0) - cosines.mean(axis=1, keepdims=True)
    return statements, questions.mean(axis=0), max(float(residue.std()), 1e-4)
