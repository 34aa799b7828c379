"""The report as one HTML page, with no script and nothing to load."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

import jinja2

from caselore.eval import wording
from caselore.eval.backtest.results import Backtest
from caselore.eval.metrics import DEEP, DEEP_RECALL, DEPTH
from caselore.eval.report.store import ReportSummary
from caselore.eval.results import Evaluation

WIDTH, HEIGHT = 640, 260
LEFT, RIGHT, TOP, BOTTOM = 44, 604, 12, 216
_FRAME = {"WIDTH": WIDTH, "HEIGHT": HEIGHT, "LEFT": LEFT, "RIGHT": RIGHT, "BOTTOM": BOTTOM}
_MOST_LABELS = 10


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    label: str
    value: float


@dataclass(frozen=True)
class Chart:
    lines: dict[str, list[Point]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, float]]


def line_chart(labels: Sequence[str], series: Mapping[str, Sequence[float | None]]) -> Chart:
    """Scores between 0 and 1, on an axis that starts just under the lowest."""
    known = [value for values in series.values() for value in values if value is not None]
    top = min(10, math.floor(max(known) * 10) + 1)
    bottom = max(0, min(math.floor(min(known) * 10), top - 2))

    def x(place: int) -> float:
        return round(LEFT + 12 + (RIGHT - LEFT - 12) * place / max(len(labels) - 1, 1), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value * 10 - bottom) / (top - bottom), 1)

    lines = {
        name: [Point(x(n), y(v), labels[n], v) for n, v in enumerate(values) if v is not None]
        for name, values in series.items()
    }
    every = math.ceil(len(labels) / _MOST_LABELS)
    return Chart(
        lines,
        x_ticks=[(x(place), labels[place]) for place in range(0, len(labels), every)],
        y_ticks=[(y(tenth / 10), tenth / 10) for tenth in range(bottom, top + 1)],
    )


_FEW = 10  # a slice with fewer questions is greyed
_MODES = {
    "bm25": "Keywords (BM25)",
    "vector": "Vector",
    "hybrid": "Hybrid",
    "reranked": "Reranked",
    "answers": "Answers: right article first",
}
_METRICS = {
    "ndcg@10": ("nDCG@10", "Overall score: 1 when the right documents come first"),
    "recall@1": ("Recall@1", "Share of the right documents in first place"),
    "recall@3": ("Recall@3", "… among the first three"),
    "recall@5": ("Recall@5", "… among the first five"),
    "recall@10": ("Recall@10", "… among the first ten"),
    DEEP_RECALL: (f"Recall@{DEEP}", "… among those that a language model chooses from"),
    "mrr@10": ("MRR@10", "1 for first place, ½ for second, and so on"),
    "context_recall": ("Context recall", "RAGAS, by id, over the first five"),
    "context_precision": ("Context precision", "RAGAS, by id: 0.2 if one of five is right"),
}
_JUDGED = {
    "faithfulness": ("Faithfulness", "The sources support what the answer says"),
    "answer_relevancy": ("Answer relevancy", "The answer addresses the question"),
    "context_recall": ("Context recall", "The sources hold what the reference answer says"),
    "context_precision": ("Context precision", "The useful sources come first"),
}
_DECLINES = {
    "choose": "Caselore was unsure of the article, and asked the rep to pick one.",
    "clarify": "Caselore asked the customer to say more.",
    "escalate": "Caselore handed the ticket to a rep.",
    "not_covered": "Caselore said that no article covers this.",
    "no_reply": "Caselore took it for a message that needs no reply.",
}


def render_page(evaluation: Evaluation) -> str:
    ranks = [str(rank) for rank in range(1, DEPTH + 1)]
    trend = {m: [point.ndcg.get(m) for point in evaluation.trend] for m in evaluation.modes}
    days = [_day(point.created_at) for point in evaluation.trend]
    if any(point.right_first is not None for point in evaluation.trend):
        trend["answers"] = [point.right_first for point in evaluation.trend]
    return _template("report.html").render(
        e=evaluation,
        recall_chart=line_chart(ranks, evaluation.recall_curves),
        trend_chart=line_chart(days, trend),
    )


def render_backtest(backtest: Backtest, earlier: Sequence[ReportSummary]) -> str:
    tickets = {ticket.id: ticket for ticket in backtest.results}
    causes = Counter(fault.cause for fault in backtest.faults).most_common()
    page = _template("backtest.html")
    return page.render(b=backtest, tickets=tickets, causes=causes, earlier=earlier)


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        MODES=_MODES,
        METRICS=_METRICS,
        JUDGED=_JUDGED,
        ANSWERS=wording.ANSWER_SCORES,
        FAULTS=wording.FAULT_NAMES,
        OUTCOMES=wording.OUTCOME_NAMES,
        CAUSES=wording.CAUSE_NAMES,
        DECLINES=_DECLINES,
        FEW=_FEW,
        frame=_FRAME,
    )
    environment.filters.update(
        counted=wording.counted,
        excerpt=wording.excerpt,
        origins=wording.origins_in_words,
        score="{:.3f}".format,
        rough="{:.2f}".format,
        signed="{:+.3f}".format,
        points=lambda share: f"{share * 100:+.0f}",
        thousands="{:,.0f}".format,
        percent="{:.0%}".format,
        moment=lambda stamp: f"{_day(stamp)} {stamp[:4]}, {stamp[11:16]} UTC",
    )
    return environment.get_template(name)


def _day(stamp: str) -> str:
    moment = datetime.fromisoformat(stamp)
    return f"{moment.day} {moment:%b}"
