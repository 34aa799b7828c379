"""The report as one HTML page, with no script and nothing to load."""

from datetime import datetime
from functools import cache
from pathlib import Path

import jinja2

from caselore.eval import wording
from caselore.eval.metrics import DEPTH
from caselore.eval.report import charts
from caselore.eval.results import Evaluation

_FEW = 10  # a slice with fewer questions is greyed
_MODES = {"bm25": "Keywords (BM25)", "vector": "Vector", "hybrid": "Hybrid", "reranked": "Reranked"}
_METRICS = {
    "ndcg@10": ("nDCG@10", "Overall score: 1 when the right documents come first"),
    "recall@1": ("Recall@1", "Share of the right documents in first place"),
    "recall@3": ("Recall@3", "… among the first three"),
    "recall@5": ("Recall@5", "… among the first five"),
    "recall@10": ("Recall@10", "… among the first ten"),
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


def render_page(evaluation: Evaluation) -> str:
    ranks = [str(rank) for rank in range(1, DEPTH + 1)]
    trend = {m: [point.ndcg.get(m) for point in evaluation.trend] for m in evaluation.modes}
    days = [_day(point.created_at) for point in evaluation.trend]
    return _template().render(
        e=evaluation,
        recall_chart=charts.line_chart(ranks, evaluation.recall_curves),
        trend_chart=charts.line_chart(days, trend),
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        MODES=_MODES, METRICS=_METRICS, JUDGED=_JUDGED, FEW=_FEW, frame=charts
    )
    environment.filters.update(
        counted=wording.counted,
        excerpt=wording.excerpt,
        origins=wording.origins_in_words,
        score="{:.3f}".format,
        rough="{:.2f}".format,
        signed="{:+.3f}".format,
        percent="{:.0%}".format,
        moment=lambda stamp: f"{_day(stamp)} {stamp[:4]}, {stamp[11:16]} UTC",
    )
    return environment.get_template("report.html")


def _day(stamp: str) -> str:
    moment = datetime.fromisoformat(stamp)
    return f"{moment.day} {moment:%b}"
