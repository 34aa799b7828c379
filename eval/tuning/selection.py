"""Choosing among scored candidates, and finding out what that choice is worth."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from caselore.core.vectors import Mask
from caselore.eval.statistics import ENOUGH_QUESTIONS, Interval, Scores, interval, paired_p_value

FOLDS = 5
REPEATS = 10  # of the split into folds, so that no lucky split decides
_WORTHWHILE = 0.005
# Strict, because the folds share their tuning questions, which makes a gain look surer than it is.
_ALPHA = 0.01


@dataclass(frozen=True)
class Selection:
    best: int
    gain: Interval
    p_value: float
    recommended: bool


def select(scores: Scores, prices: Scores) -> Selection:
    """`scores` has a row for each candidate, the one in use first, and a column for each question.

    The best of many candidates always looks good on the questions that chose it. So the choice
    is made again without each fold, and a question's gain comes only from choices made without it.
    """

    def choose(among: Mask | slice) -> int:
        return int(np.argmax(scores[:, among].mean(axis=1) - prices))

    count = scores.shape[1]
    gains = np.zeros(count)
    for held in held_out_folds(count):
        gains[held] += (scores[choose(~held), held] - scores[0, held]) / REPEATS
    best, gain, p_value = choose(slice(None)), interval(gains), paired_p_value(gains)
    is_real = count >= ENOUGH_QUESTIONS and gain.low > 0 and p_value < _ALPHA
    return Selection(best, gain, p_value, best != 0 and is_real and gain.mean >= _WORTHWHILE)


def held_out_folds(count: int) -> Iterator[Mask]:
    """Each question is in REPEATS of these. With one question, there is none."""
    random = np.random.default_rng(0)
    for _ in range(REPEATS if count > 1 else 0):
        folds = random.permutation(count) % FOLDS
        yield from (folds == fold for fold in range(min(FOLDS, count)))
