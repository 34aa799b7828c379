"""Finding better search settings and a confidence threshold, checked on held-out questions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from caselore.core.settings import Settings
from caselore.core.settings.retrieval import SearchSettings
from caselore.core.vectors import Mask
from caselore.datasets.labelled.questions import LabelledQuestion, LabelledSet, Unmatched
from caselore.eval.bench import Bench
from caselore.eval.metrics import NDCG, first_right, rank_metrics
from caselore.eval.results import Record
from caselore.eval.statistics import (
    ENOUGH_QUESTIONS,
    REPEATS,
    Interval,
    Scores,
    held_out_folds,
    interval,
    paired_p_value,
)
from caselore.eval.wording import counted

_THRESHOLDS = np.arange(1000) / 1000
_ENOUGH_UNANSWERABLE = 10
_LEAST_ANSWERED = 0.5
_LEAST_MORE_ANSWERED = 0.02


@dataclass(frozen=True)
class Outcomes:
    """What comes of a threshold for declining."""

    answered: float  # the share of the answerable questions
    error_rate: float  # the share of the answers that lack a right source


@dataclass(frozen=True, kw_only=True)
class Calibration:
    target: float
    threshold: float | None  # None: keep the one in use
    before: Outcomes
    after: Outcomes | None  # on questions that the threshold was not chosen on
    verdict: str


@dataclass(frozen=True)
class Confidences:
    """For each question: how sure `ask` is, and whether it would be right to answer."""

    confidence: Scores
    right: Mask  # a right document is among the answer's sources
    answerable: Mask

    def outcomes(self, answered: Scores | Mask) -> Outcomes:
        errors = answered[~self.right].sum() / max(answered.sum(), 1)
        return Outcomes(float(answered[self.answerable].mean()), float(errors))


def gather_confidences(
    bench: Bench, questions: Sequence[LabelledQuestion], settings: Settings
) -> Confidences:
    confidence, right = [], []
    for question in questions:
        confidence.append(bench.confidence(question, settings))
        sources = bench.ranking(question, settings.search, settings.answer.passages)
        right.append(first_right(question.relevant, sources) is not None)
        bench.progress("Calibrating", len(right), len(questions))
    answerable = [bool(question.relevant) for question in questions]
    return Confidences(np.array(confidence), np.array(right), np.array(answerable))


def calibrate(confidences: Confidences, current: float, target: float) -> Calibration:
    confidence, count = confidences.confidence, len(confidences.confidence)
    before = confidences.outcomes(confidence >= current)
    now = f"At answer.min_confidence = {current:g}, `ask` {_in_words(before)}."
    keep = partial(Calibration, target=target, threshold=None, before=before, after=None)
    needed = max(ENOUGH_QUESTIONS, round(1 / target))
    if count < needed:
        return keep(verdict=f"{now} Calibrating that needs at least {needed:,} questions.")
    # Without questions that have no answer, nothing shows what a lower threshold would let in.
    may_lower = (~confidences.answerable).sum() >= _ENOUGH_UNANSWERABLE
    choose = partial(_threshold, confidences, current, target, 0 if may_lower else current)
    threshold, answered = choose(np.ones(count, bool)), np.zeros(count)
    for held in held_out_folds(count):
        answered[held] += (confidence[held] >= choose(~held)) / REPEATS
    after, goal = confidences.outcomes(answered), f"{target * 100:g}%"
    if before.error_rate <= target:
        if threshold >= current or after.answered < before.answered + _LEAST_MORE_ANSWERED:
            more = f" Add {_ENOUGH_UNANSWERABLE} questions that have no answer to try a lower one."
            return keep(verdict=f"{now} That meets {goal}, so keep it.{'' if may_lower else more}")
    elif threshold == np.inf or after.answered < _LEAST_ANSWERED:
        return keep(
            verdict=f"{now} Reaching {goal} would mean declining most of the answerable "
            "questions, so keep it; mend the report's misses, or give a higher --error-rate."
        )
    return Calibration(
        target=target,
        threshold=threshold,
        before=before,
        after=after,
        verdict=f"{now} Calibrated to {goal}, the threshold is {threshold:g}; on questions that "
        f"it was not chosen on, `ask` then {_in_words(after)}.",
    )


def _threshold(
    confidences: Confidences, current: float, target: float, lowest: float, among: Mask
) -> float:
    """Of those that meet the target, the one whose right answers most outnumber its wrong ones."""
    thresholds = np.append(_THRESHOLDS[lowest <= _THRESHOLDS], current)
    answers = confidences.confidence[among] >= thresholds[:, None]
    given, wrong = answers.sum(axis=1), answers[:, ~confidences.right[among]].sum(axis=1)
    # Counting one more error than was seen keeps a lucky sample from passing.
    meets = (wrong + 1) / (given + 1) <= target
    merit = np.where(meets, given - 2 * wrong - np.abs(thresholds - current) / 2, -np.inf)
    return float(thresholds[merit.argmax()]) if meets.any() else np.inf


def _in_words(outcomes: Outcomes) -> str:
    return (
        f"answers {outcomes.answered:.0%} of the answerable questions, and "
        f"{outcomes.error_rate:.1%} of its answers lack a right source"
    )


Changes = dict[str, Any]  # by a setting's name, such as "search.rerank"; None unsets it


@dataclass(frozen=True, kw_only=True)
class Tuning(Record):
    dataset: str
    questions: int
    candidates: int
    baseline: float  # nDCG@10 of the settings in use
    gain: Interval  # on questions that the settings were not chosen on
    p_value: float
    best: Changes  # the best search settings found, whether or not they are recommended
    recommended: bool
    calibration: Calibration
    changes: Changes  # all that `apply` writes
    verdict: list[str]
    unmatched: list[Unmatched]
    left_out: int
    notes: list[str]
    applied: bool = False


_LEAST_GAIN = 0.005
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
    return Selection(best, gain, p_value, best != 0 and is_real and gain.mean >= _LEAST_GAIN)


_WEIGHTS = (0.0, 0.15, 0.3, 0.4, 0.5, 0.65, 0.8, 0.9, 1.0)
_COARSE_WEIGHTS = (0.0, 0.3, 0.5, 0.65, 0.8)
_BM25 = ((1.2, 0.75), (0.9, 0.4), (0.5, 0.75), (2.0, 0.75), (1.5, 1.0))
_RERANKED_WEIGHT = 0.3  # the reranker can only raise what is fetched, so it gets keyword hits too
_WORD_LIMITS = (None, 50, 25, 12, 6)
# The gain in nDCG@10 that a change must bring to be preferred to going without it.
_PRICE_OF_A_CHANGE = 0.002
_PRICE_OF_RERANKING = 0.01


@dataclass(frozen=True)
class Candidate:
    settings: Settings
    bench: Bench
    scores: Scores

    def changes(self, current: Settings) -> Changes:
        return {
            f"{table}.{key}": value
            for table in ("search", "chunking", "embedding")
            for key, value in getattr(self.settings, table)
            if value != getattr(getattr(current, table), key)
        }

    def price(self, current: Settings) -> float:
        price = _PRICE_OF_A_CHANGE * len(self.changes(current))
        starts_reranking = self.settings.search.rerank and not current.search.rerank
        return price + _PRICE_OF_RERANKING if starts_reranking else price


def scored(
    bench: Bench, questions: Sequence[LabelledQuestion], settings: Settings, stage: str
) -> Candidate:
    rankings = bench.rankings(questions, settings.search, stage)
    return Candidate(settings, bench, rank_metrics(questions, rankings, [NDCG])[NDCG])


def fusion_candidates(
    bench: Bench, questions: Sequence[LabelledQuestion], settings: Settings
) -> Iterator[Candidate]:
    """Fusion methods, weights and BM25's parameters, without the reranker."""
    plain = _with(settings.search, rerank=False)
    hybrid, pair = _with(plain, mode="hybrid"), (plain.bm25_k1, plain.bm25_b)
    grid = [plain]
    for k1, b in dict.fromkeys((pair, *_BM25)):
        keywords = _with(hybrid, bm25_k1=k1, bm25_b=b)
        weights = _WEIGHTS if (k1, b) == pair else _COARSE_WEIGHTS
        grid += [_with(keywords, fusion="weighted", vector_weight=weight) for weight in weights]
        grid.append(_with(keywords, fusion="rrf"))
    grid = list(dict.fromkeys(grid))
    for done, search in enumerate(grid, 1):
        yield Candidate(_using(settings, search), bench, _ndcg(bench, questions, search))
        bench.progress("Trying settings", done, len(grid))


def rerank_candidates(
    bench: Bench, questions: Sequence[LabelledQuestion], settings: Settings
) -> Iterator[Candidate]:
    """The reranker for all questions, or for the short ones."""
    words = np.array([bench.words(question) for question in questions])
    limits = [n for n in _WORD_LIMITS if n is None or words.min() <= n < words.max()]
    hybrid = _with(settings.search, mode="hybrid", rerank=False)
    for first in dict.fromkeys((hybrid, _with(hybrid, vector_weight=_RERANKED_WEIGHT))):
        search = _with(first, rerank=True, rerank_max_words=None)
        reranked = scored(bench, questions, _using(settings, search), "Reranking").scores
        unchanged = _ndcg(bench, questions, first)
        for limit in limits:
            scores = np.where(words <= (limit or np.inf), reranked, unchanged)
            yield Candidate(_using(settings, _with(search, rerank_max_words=limit)), bench, scores)


def _ndcg(bench: Bench, questions: Sequence[LabelledQuestion], search: SearchSettings) -> Scores:
    return rank_metrics(questions, [bench.ranking(q, search) for q in questions], [NDCG])[NDCG]


def _with(search: SearchSettings, **changes: object) -> SearchSettings:
    return search.model_copy(update=changes)


def _using(settings: Settings, search: SearchSettings) -> Settings:
    return settings.model_copy(update={"search": search})


_NEED_AN_INGEST = ("search.bm25_", "chunking.", "embedding.")


def advise(
    candidates: Sequence[Candidate], labels: LabelledSet, settings: Settings, error_rate: float
) -> Tuning:
    """The first candidate is the settings in use."""
    table = np.array([candidate.scores for candidate in candidates])
    selection = select(table, np.array([candidate.price(settings) for candidate in candidates]))
    best = candidates[selection.best].changes(settings)
    chosen = candidates[selection.best if selection.recommended else 0]
    confidences = gather_confidences(chosen.bench, labels.questions, chosen.settings)
    calibration = calibrate(confidences, settings.answer.min_confidence, error_rate)
    changes, notes = chosen.changes(settings), list(labels.notes)
    if any(name.startswith(_NEED_AN_INGEST) for name in changes):
        notes.append("Once these settings are written, run `caselore ingest` to index with them.")
    if calibration.threshold is not None:
        changes["answer.min_confidence"] = calibration.threshold
    baseline = float(table[0].mean())
    return Tuning(
        dataset=labels.name,
        questions=table.shape[1],
        candidates=len(candidates),
        baseline=baseline,
        gain=selection.gain,
        p_value=selection.p_value,
        best=best,
        recommended=selection.recommended,
        calibration=calibration,
        changes=changes,
        verdict=[
            f"Tried {len(candidates)} settings on {counted(table.shape[1], 'question')}; "
            f"those in use score {baseline:.3f} nDCG@10.",
            _verdict(selection, best, table.shape[1]),
        ],
        unmatched=list(labels.unmatched),
        left_out=labels.left_out,
        notes=notes,
    )


def _verdict(selection: Selection, best: Changes, questions: int) -> str:
    gain = selection.gain
    figure = (
        f"On questions that it did not tune on, tuning changes the score by {gain.mean:+.3f} "
        f"(95% interval {gain.low:+.3f} to {gain.high:+.3f})"
    )
    if questions < ENOUGH_QUESTIONS:
        return f"There are too few questions to tell; tuning needs at least {ENOUGH_QUESTIONS}."
    if selection.recommended:
        return f"{figure}, which is more than noise."
    if not best:
        return "No other does better by enough to matter, so keep them."
    return f"{figure}, which is too small or too unsure to act on, so keep them."
