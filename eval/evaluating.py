"""Turning the modes' runs into an evaluation."""

import uuid
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from caselore.core.clock import timestamp
from caselore.core.settings import Settings
from caselore.datasets.labelled.questions import LabelledQuestion, LabelledSet, sample
from caselore.eval import comparison
from caselore.eval.bench import Bench
from caselore.eval.catalogue import is_article
from caselore.eval.comparison import Questions, Runs
from caselore.eval.metrics import RECALLS
from caselore.eval.report.verdict import verdict
from caselore.eval.results import Declines, Evaluation, Judged
from caselore.eval.runs import mode_in_use
from caselore.eval.statistics import ENOUGH_QUESTIONS
from caselore.eval.wording import MODE_NAMES, ORIGIN_NAMES, counted

_MISSES = 20
_TAGS = 20
_ASKED = 300  # of each kind, to count declines


def main_questions(questions: Sequence[LabelledQuestion]) -> Questions:
    """All but those that a model wrote, unless there are no others."""
    every = dict(enumerate(questions))
    return {place: q for place, q in every.items() if q.origin != "generated"} or every


def summarise(
    bench: Bench, labels: LabelledSet, runs: Runs, judged: Judged | None, settings: Settings
) -> Evaluation:
    main = main_questions(labels.answerable)
    apart = {place: q for place, q in enumerate(labels.answerable) if place not in main}
    current = mode_in_use(settings.search)
    current = current if current in runs else settings.search.mode
    modes, differences = comparison.score_table(runs, main), comparison.differences(runs, main)
    found = sum(comparison.is_found(runs[current], *item) for item in main.items())
    words = verdict(
        current=current,
        questions=len(main),
        found_first=sum(comparison.is_found(runs[current], *item, 1) for item in main.items()),
        found=found,
        modes=modes,
        differences=differences,
    )
    if all(question.origin == "generated" for question in main.values()):
        words.append("These questions are model-labelled, and easier than customers' own.")
    now = datetime.now(UTC)
    return Evaluation(
        id=f"{now:%Y%m%d-%H%M%S-%f}"[:-3] + uuid.uuid4().hex[:3],
        created_at=timestamp(now),
        dataset=labels.name,
        snapshot=bench.knowledge.snapshot.id,
        documents=len(bench.catalogue),
        questions=len(main),
        enough_questions=len(main) >= ENOUGH_QUESTIONS,
        origins=dict(Counter(question.origin for question in labels.answerable)),
        current=current,
        verdict=words,
        modes=modes,
        differences=differences,
        latency_ms={mode: run.latency_ms for mode, run in runs.items()},
        recall_curves={
            mode: [float(run.scores[name][list(main)].mean()) for name in RECALLS]
            for mode, run in runs.items()
        },
        by_tag=comparison.slices(runs, main, lambda q: map(bench.redact, q.tags))[:_TAGS],
        by_length=comparison.slices_by_length(bench, runs, main),
        by_origin=comparison.slices(runs, main, lambda q: [ORIGIN_NAMES[q.origin]]),
        missed=len(main) - found,
        misses=comparison.worst_misses(bench, runs, main, current, _MISSES),
        model_labelled=comparison.score_table(runs, apart) if apart else {},
        declines=_declines(bench, list(main.values()), labels, settings),
        judged=judged,
        unmatched=list(labels.unmatched),
        left_out=labels.left_out,
        notes=[*labels.notes, *_notes(bench, runs, main, current)],
    )


def _declines(
    bench: Bench, answerable: Sequence[LabelledQuestion], labels: LabelledSet, settings: Settings
) -> Declines:
    threshold = settings.answer.min_confidence
    covered = sample(answerable, _ASKED)
    uncovered = sample([q for q in labels.questions if not q.relevant], _ASKED)
    declined = []
    for question in (*covered, *uncovered):
        declined.append(bench.confidence(question, settings) < threshold)
        bench.progress("Counting declines", len(declined), len(covered) + len(uncovered))
    return Declines(
        threshold=threshold,
        answerable=len(covered),
        answerable_declined=sum(declined[: len(covered)]),
        unanswerable=len(uncovered),
        unanswerable_declined=sum(declined[len(covered) :]),
    )


def _notes(bench: Bench, runs: Runs, questions: Questions, current: str) -> list[str]:
    notes = []
    for mode, run in runs.items():
        if empty := sum(not run.rankings[place] for place in questions):
            notes.append(
                f"For {counted(empty, 'question')}, {MODE_NAMES[mode]} returned nothing. That "
                "scores 0, except in context precision, which cannot be scored and leaves it out."
            )
    catalogue, rankings = bench.catalogue, runs[current].rankings
    behind_tickets = sum(
        all(is_article(catalogue, doc_id) for doc_id in question.relevant)
        and any(not is_article(catalogue, doc_id) for doc_id in rankings[place][:1])
        for place, question in questions.items()
        if question.relevant.keys() <= catalogue.keys()
    )
    if behind_tickets:
        notes.append(
            f"For {counted(behind_tickets, 'question')}, a past ticket came first, and the labels "
            "name only articles; --filter kind=article scores the articles alone."
        )
    return notes
