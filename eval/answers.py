"""Scoring the article that each answer is from. A backtest grades the words."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from caselore.core.records import Answer
from caselore.core.settings import Settings
from caselore.datasets.labelled.questions import LabelledQuestion, sample
from caselore.eval.bench import Bench
from caselore.eval.results import Answers, BadDraft, CurvePoint, Declines, Fault, Learning
from caselore.eval.statistics import ALPHA, interval, paired_p_value, share_interval
from caselore.eval.wording import counted, excerpt
from caselore.learning.matching import Lessons
from caselore.models.llm import is_configured
from caselore.retrieval.catalogue import Reference

_WORST = 20
_DRAFT_CHARACTERS = 2500
_FAULTS: tuple[Fault, ...] = ("sure_and_wrong", "wrong_article", "declined")


@dataclass(frozen=True)
class Scored:
    """One question's answer, and how it compares with the labels."""

    question: LabelledQuestion
    answer: Answer
    first: str | None  # the document cited first; after a decline, the nearest article

    @property
    def is_right(self) -> bool:
        return self.first in self.question.relevant

    @property
    def is_sure(self) -> bool:
        return self.answer.certainty == "sure"

    @property
    def fault(self) -> Fault | None:
        if not self.answer.answered:
            return "declined" if self.question.relevant else None
        if self.is_right:
            return None
        return "sure_and_wrong" if self.is_sure else "wrong_article"


def score_answers(
    bench: Bench, questions: Sequence[LabelledQuestion], settings: Settings
) -> list[Scored]:
    """Answer a sample of the questions as `ask` would, each without its own lesson and ticket."""
    if not settings.quality.score_generated:
        settings = settings.model_copy(
            update={"llm": settings.llm.model_copy(update={"model": "none"})}
        )
    limit = settings.quality.answer_questions
    asked = sample([q for q in questions if q.relevant], limit)
    asked += sample([q for q in questions if not q.relevant], limit)
    scored = []
    for question in asked:
        answer = bench.answer(question, settings)
        scored.append(Scored(question, answer, _first_cited(answer)))
        bench.progress("Scoring answers", len(scored), len(asked))
    return scored


def summarise_answers(bench: Bench, scored: Sequence[Scored], settings: Settings) -> Answers:
    covered = [s for s in scored if s.question.relevant]
    shares = {
        "right_first": [s.is_right for s in covered],
        "wrongly_declined": [not s.answer.answered for s in covered],
        "sure": [s.is_sure for s in scored],
        "right_when_sure": [s.is_right for s in scored if s.is_sure],
        "right_when_check": [s.is_right for s in scored if s.answer.certainty == "check"],
        "wrongly_sure": [s.is_sure for s in scored if not s.question.relevant],
    }
    scores = {name: share_interval(values) for name, values in shares.items() if values}
    counts = {name: len(values) for name, values in shares.items() if values}
    faulty = [s for s in scored if s.fault]
    return Answers(
        questions=len(scored),
        generated=sum(s.answer.method == "generated" for s in scored),
        scores=scores,
        counts=counts,
        median_words=median(len(s.answer.answer.split()) for s in covered),
        faults={fault: sum(s.fault == fault for s in faulty) for fault in _FAULTS},
        worst=[_bad_draft(bench, s) for s in _worst(faulty)],
        learning=_learning(bench, [s.question for s in covered], settings),
    )


def count_declines(scored: Sequence[Scored], settings: Settings) -> Declines:
    covered = [not s.answer.answered for s in scored if s.question.relevant]
    uncovered = [not s.answer.answered for s in scored if not s.question.relevant]
    return Declines(
        threshold=settings.answer.min_confidence,
        answerable=len(covered),
        answerable_declined=sum(covered),
        unanswerable=len(uncovered),
        unanswerable_declined=sum(uncovered),
    )


def answer_notes(bench: Bench, scored: Sequence[Scored], settings: Settings) -> list[str]:
    notes = []
    if is_configured(settings.llm) and not settings.quality.score_generated:
        notes.append("Quoted answers were scored; --generated scores the language model's.")
    if copies := sum(bool(bench.own_tickets(s.question) & {*s.question.relevant}) for s in scored):
        notes.append(
            f"For {counted(copies, 'question')}, the label names a ticket that the question is a "
            "near copy of. That ticket is easy to find, so the scores are too high."
        )
    return notes


def _first_cited(answer: Answer) -> str | None:
    cited = [answer.sources[n - 1] for sentence in answer.sentences for n in sentence.citations]
    return next((hit.doc_id for hit in cited or answer.sources), None)


def _worst(faulty: Sequence[Scored]) -> list[Scored]:
    """Each kind of fault in turn, so that the first few show them all; the surest first."""
    kinds = [
        sorted((s for s in faulty if s.fault == fault), key=lambda s: -s.answer.confidence)
        for fault in _FAULTS
    ]
    return [kind[n] for n in range(_WORST) for kind in kinds if n < len(kind)][:_WORST]


def _bad_draft(bench: Bench, scored: Scored) -> BadDraft:
    question, answer, catalogue = scored.question, scored.answer, bench.catalogue
    wanted = sorted(question.relevant, key=lambda doc_id: doc_id != scored.first)[:3]
    passage = bench.best_passage(question, wanted[0]) if wanted else ""
    # An answer can repeat a request in the ticket's own words.
    draft = bench.redact(answer.answer)
    assert scored.fault is not None
    return BadDraft(
        id=question.id,
        question=excerpt(bench.redact(question.text), 600),
        fault=scored.fault,
        certainty=answer.certainty,
        draft=draft[:_DRAFT_CHARACTERS] + ("…" if len(draft) > _DRAFT_CHARACTERS else ""),
        source=catalogue[scored.first].reference if answer.answered and scored.first else None,
        wanted=[catalogue[d].reference if d in catalogue else Reference(d, d) for d in wanted],
        passage=passage,
        reference=question.answer and excerpt(bench.redact(question.answer), 600),
    )


def _learning(
    bench: Bench, questions: Sequence[LabelledQuestion], settings: Settings
) -> Learning | None:
    """How often the right article is first with none of the lessons, and with all."""
    lessons = bench.lessons
    if not lessons:
        return None
    sizes = (0, len(lessons))
    subsets: list[Lessons] = [lessons.among(np.arange(len(lessons)) < size) for size in sizes]
    rows = []
    for question in questions:
        firsts = (bench.first_article(question, settings, subset) for subset in subsets)
        rows.append([first in question.relevant for first in firsts])
        bench.progress("Scoring lessons", len(rows), len(questions))
    right = np.array(rows).T
    gains = right[-1].astype(float) - right[0]
    p_value = paired_p_value(gains)
    return Learning(
        lessons=len(lessons),
        without=share_interval(right[0]),
        with_lessons=share_interval(right[-1]),
        gain=interval(gains),
        wins=int((gains > 0).sum()),
        losses=int((gains < 0).sum()),
        p_value=p_value,
        significant=p_value < ALPHA,
        curve=[
            CurvePoint(size, share_interval(row)) for size, row in zip(sizes, right, strict=True)
        ],
    )
