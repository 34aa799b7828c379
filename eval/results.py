"""What an evaluation found. `Evaluation.to_dict` is the public, stable form."""

import json
import math
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from caselore.core.errors import RefusedError, UsageError
from caselore.datasets.labelled.questions import Unmatched
from caselore.eval.metrics import ANSWER_FLOORS, RECALL, REPORTED
from caselore.eval.statistics import Interval
from caselore.eval.wording import counted
from caselore.retrieval.catalogue import Reference

Table = dict[str, dict[str, Interval]]  # by mode, then by metric
Fault = Literal["sure_and_wrong", "wrong_article", "declined"]


@dataclass(frozen=True)
class Record:
    def to_dict(self) -> dict[str, Any]:
        """As JSON holds it."""
        return dict(json.loads(json.dumps(asdict(self))))


@dataclass(frozen=True, kw_only=True)
class Difference:
    """nDCG@10 of `mode` less that of `against`, question by question."""

    mode: str
    against: str
    gain: Interval
    wins: int
    losses: int
    p_value: float  # corrected for the number of pairs
    significant: bool


@dataclass(frozen=True)
class Slice:
    name: str
    questions: int
    ndcg: dict[str, float]


@dataclass(frozen=True)
class Wanted(Reference):
    rank: int | None = None  # None: not among the first hundred


@dataclass(frozen=True, kw_only=True)
class Miss:
    id: str
    question: str
    wanted: list[Wanted]
    returned: list[Reference]
    found_by: list[str]  # the modes that put a right document among the first five


@dataclass(frozen=True, kw_only=True)
class Declines:
    """What `ask` would do at the configured threshold."""

    threshold: float
    answerable: int
    answerable_declined: int
    unanswerable: int
    unanswerable_declined: int


@dataclass(frozen=True, kw_only=True)
class BadDraft:
    id: str
    question: str
    fault: Fault
    certainty: str | None
    draft: str
    source: Reference | None  # the document that it is from; None when declined
    wanted: list[Reference]  # empty if nothing answers the question
    passage: str  # of the first wanted document, the one nearest to the question
    reference: str | None


@dataclass(frozen=True)
class CurvePoint:
    lessons: int
    right_first: Interval


@dataclass(frozen=True, kw_only=True)
class Learning:
    """How often the right article is first. No question is scored with a lesson of its own."""

    lessons: int
    without: Interval
    with_lessons: Interval
    gain: Interval
    wins: int
    losses: int
    p_value: float
    significant: bool
    curve: list[CurvePoint]


@dataclass(frozen=True, kw_only=True)
class Answers:
    """What `ask` gives for the labelled questions."""

    questions: int  # those that nothing answers included
    generated: int  # the other answers were quoted
    scores: dict[str, Interval]  # a score that no question counts towards is left out
    counts: dict[str, int]  # of the questions behind each score
    median_words: float
    faults: dict[Fault, int]
    worst: list[BadDraft]
    learning: Learning | None  # None without lessons


@dataclass(frozen=True)
class JudgedMetric:
    score: Interval | None  # of the scored rows alone; None when there is none
    scored: int
    unscored: dict[str, int]  # how many, by reason


@dataclass(frozen=True, kw_only=True)
class Judged:
    model: str
    questions: int
    declined: int  # these are not judged
    generated: int  # the other answers were quoted
    cached: int  # judgements that an earlier run paid for
    metrics: dict[str, JudgedMetric]


@dataclass(frozen=True, kw_only=True)
class TrendPoint:
    snapshot: str
    created_at: str
    questions: int
    ndcg: dict[str, float]
    recall: float  # of the mode that was in use
    right_first: float | None = None  # of answers; None in an older report


@dataclass(frozen=True)
class Floor:
    """The least that a metric may score."""

    metric: str
    score: float

    @classmethod
    def parse(cls, given: str | float) -> "Floor":
        metric, _, number = str(given).lower().replace(" ", "").rpartition("=")
        try:
            score = float(number)
        except ValueError:
            score = math.nan
        if not 0 <= score < math.inf or (metric or RECALL) not in (*REPORTED, *ANSWER_FLOORS):
            raise UsageError(
                f"The least score is a number such as 0.8, for {RECALL}, or METRIC=NUMBER "
                f"with one of: {', '.join((*REPORTED, *ANSWER_FLOORS))}."
            )
        return cls(metric or RECALL, score)


@dataclass(frozen=True, kw_only=True)
class Evaluation(Record):
    id: str
    created_at: str
    dataset: str
    snapshot: str
    documents: int
    questions: int  # behind the scores in `modes`
    enough_questions: bool
    origins: dict[str, int]
    current: str  # the mode that the settings choose
    verdict: list[str]
    modes: Table
    differences: list[Difference]
    latency_ms: dict[str, dict[str, float]]
    recall_curves: dict[str, list[float]]
    by_tag: list[Slice]
    by_length: list[Slice]
    by_origin: list[Slice]
    missed: int  # questions with no right document among the first five
    misses: list[Miss]  # the worst of them
    model_labelled: Table  # scored apart from the other questions
    declines: Declines
    answers: Answers
    judged: Judged | None
    unmatched: list[Unmatched]
    left_out: int
    notes: list[str]
    trend: list[TrendPoint] = field(default_factory=list)
    report: str = ""  # the path of the HTML page

    def to_markdown(self) -> str:
        """The verdict and the scores, with none of the team's text."""
        rows = [["mode", *REPORTED], ["---"] * (len(REPORTED) + 1)]
        for mode, scores in self.modes.items():
            shown = (scores.get(metric) for metric in REPORTED)
            cells = (f"{s.mean:.3f} ({s.low:.2f} to {s.high:.2f})" if s else "" for s in shown)
            rows.append([mode, *cells])
        table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        answers = ", ".join(f"{name} {s.mean:.2f}" for name, s in self.answers.scores.items())
        parts = " ".join(self.verdict), f"Answers: {answers}.", table
        return "\n\n".join((*parts, f"The full report is {self.id}.\n"))

    def require(self, least: str | float) -> None:
        """Raise RefusedError if the mode in use scores under 0.8, say, or "ndcg@10=0.7"."""
        floor = Floor.parse(least)
        of_answers = floor.metric in ANSWER_FLOORS
        measured = (self.answers.scores if of_answers else self.modes[self.current]).get(
            floor.metric
        )
        # Or deleting an article would raise the score, by taking its questions with it.
        score = (
            (measured.mean if measured else 0) * self.questions / (self.questions + self.left_out)
        )
        if score < floor.score - 1e-9:
            lost = f", with 0 for {counted(self.left_out, 'question')} whose article is not there"
            missed = ", ".join(
                m.id for m in (self.answers.worst if of_answers else self.misses)[:10]
            )
            subject = "answers" if of_answers else f"{self.current} search"
            raise RefusedError(
                f"{floor.metric} of {subject} is {score:.3f}"
                f"{lost if self.left_out else ''}, which is under {floor.score:g}. "
                + (f"Questions missed: {missed}. " if missed else "")
                + f"See {self.report}."
            )
