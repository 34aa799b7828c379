"""From scored candidates to a recommendation."""

from collections.abc import Sequence

import numpy as np

from caselore.core.settings import Settings
from caselore.datasets.labelled.questions import LabelledSet
from caselore.eval.statistics import ENOUGH_QUESTIONS
from caselore.eval.tuning.calibration import calibrate, gather_evidence
from caselore.eval.tuning.candidates import Candidate
from caselore.eval.tuning.records import Changes, Tuning
from caselore.eval.tuning.selection import Selection, select
from caselore.eval.wording import counted

_NEED_AN_INGEST = ("search.bm25_", "chunking.", "embedding.")


def advise(
    candidates: Sequence[Candidate], labels: LabelledSet, settings: Settings, error_rate: float
) -> Tuning:
    """The first candidate is the settings in use."""
    table = np.array([candidate.scores for candidate in candidates])
    selection = select(table, np.array([candidate.price(settings) for candidate in candidates]))
    best = candidates[selection.best].changes(settings)
    chosen = candidates[selection.best if selection.recommended else 0]
    evidence = gather_evidence(chosen.bench, labels.questions, chosen.settings)
    calibration = calibrate(evidence, settings.answer.min_confidence, error_rate)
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
        f"On questions that it did not tune on, tuning gains {gain.mean:+.3f} "
        f"(95% interval {gain.low:+.3f} to {gain.high:+.3f})"
    )
    if questions < ENOUGH_QUESTIONS:
        return f"There are too few questions to tell; tuning needs at least {ENOUGH_QUESTIONS}."
    if selection.recommended:
        return f"{figure}, which is more than noise."
    if not best:
        return "No other does better by enough to matter, so keep them."
    return f"{figure}, which is too small or too unsure to act on, so keep them."
