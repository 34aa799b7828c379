"""Storing an evaluation: the page, CSV for spreadsheets, and TREC runs for trec_eval."""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from caselore.core.errors import CaseloreError, UsageError
from caselore.core.files import STATE_FORMAT
from caselore.core.home import Home
from caselore.core.settings import Settings
from caselore.datasets.labelled.questions import LabelledQuestion, LabelledSet
from caselore.eval.answers import Scored
from caselore.eval.bench import Bench
from caselore.eval.evaluate import Runs, main_questions
from caselore.eval.metrics import DEPTH, NDCG, RECALL, REPORTED, Ranking, first_right
from caselore.eval.report import store
from caselore.eval.report.page import render_page
from caselore.eval.report.store import ReportSummary, redaction_digest
from caselore.eval.results import Evaluation, TrendPoint

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    # With the byte-order mark, Excel reads it as UTF-8. With every text quoted, a spreadsheet
    # that splits at semicolons cannot start a new cell inside one.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows([_as_text(cell) for cell in row] for row in rows)


def check_labels_file(path: Path) -> Path:
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise UsageError(f"Labels are saved as .csv or .jsonl; rename {path}.")
    if path.exists():
        raise CaseloreError(f"{path} exists, and may hold your corrections; name a new file.")
    return path


def write_labels(path: Path, questions: Sequence[LabelledQuestion]) -> None:
    """A file that can be corrected by hand and read back."""
    records = [question.to_dict() for question in questions]
    if path.suffix.lower() == ".jsonl":
        path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
        return
    rows = [
        [
            q.id,
            q.text,
            "\n".join(q.relevant),
            q.answer or "",
            ", ".join(q.tags),
            q.origin,
            json.dumps(record["history"], ensure_ascii=False) if q.history else "",
        ]
        for q, record in zip(questions, records, strict=True)
    ]
    write_csv(path, [["id", "question", "article", "answer", "tags", "origin", "history"], *rows])


def write_run(
    path: Path, questions: Sequence[LabelledQuestion], rankings: Sequence[Ranking]
) -> None:
    lines = (
        f"{_token(question.id)} Q0 {_token(doc_id)} {rank} {DEPTH + 1 - rank} {path.stem}\n"
        for question, ranking in zip(questions, rankings, strict=True)
        for rank, doc_id in enumerate(ranking, 1)
    )
    path.write_text("".join(lines), encoding="utf-8")


def write_qrels(path: Path, questions: Sequence[LabelledQuestion]) -> None:
    lines = (
        f"{_token(question.id)} 0 {_token(doc_id)} {gain}\n"
        for question in questions
        for doc_id, gain in question.relevant.items()
    )
    path.write_text("".join(lines), encoding="utf-8")


def _token(name: str) -> str:
    """TREC files are split at white space."""
    return re.sub(r"[\s%]", lambda found: quote(found[0]), name)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


_TREND_SNAPSHOTS = 30


def write_report(
    home: Home,
    settings: Settings,
    evaluation: Evaluation,
    *,
    series: str,
    bench: Bench,
    labels: LabelledSet,
    runs: Runs,
    scored: Sequence[Scored],
) -> Evaluation:
    """Return the evaluation with its trend and the path of its page."""
    folder, questions = home.reports / evaluation.id, labels.answerable
    summary = _summary(evaluation, series)
    earlier = [report for report in store.list_reports(home) if report.series == series]
    trend = _trend([summary, *earlier])
    result, *advice = evaluation.verdict
    evaluation = replace(
        evaluation,
        verdict=[result, *_movement(trend, settings.quality.gate_tolerance), *advice],
        trend=trend,
        report=str(folder / store.PAGE_FILE),
        unmatched=[
            replace(u, question=bench.redact(u.question), name=bench.redact(u.name))
            for u in evaluation.unmatched
        ],
    )
    home.create()
    folder.mkdir(parents=True)
    sources = {name for q in labels.questions for name in (q.id, *q.relevant)}
    sources |= {doc_id for run in runs.values() for found in run.rankings for doc_id in found}
    sources |= {doc_id for label in labels.unmatched for doc_id in label.near}
    sources |= {hit.doc_id for one in scored for hit in one.answer.sources}
    sources |= {doc_id for one in scored for doc_id in bench.own_tickets(one.question)}
    store.write_contents(folder, store.Contents(sorted(sources), redaction_digest(settings)))
    (folder / store.PAGE_FILE).write_text(render_page(evaluation), encoding="utf-8")
    stored = {"format": STATE_FORMAT, **evaluation.to_dict()}
    (folder / store.DATA_FILE).write_text(json.dumps(stored, indent=1), encoding="utf-8")
    write_csv(folder / "questions.csv", _rows(bench, questions, runs))
    write_csv(folder / "answers.csv", _answer_rows(bench, scored))
    main = main_questions(questions)
    write_qrels(folder / "qrels.txt", list(main.values()))
    for mode, run in runs.items():
        rankings = [run.rankings[place] for place in main]
        write_run(folder / f"{mode}.trec", list(main.values()), rankings)
    store.write_summary(folder, summary)
    store.prune_reports(home, settings)
    return evaluation


def _summary(evaluation: Evaluation, series: str) -> ReportSummary:
    return ReportSummary(
        id=evaluation.id,
        created_at=evaluation.created_at,
        dataset=evaluation.dataset,
        series=series,
        snapshot=evaluation.snapshot,
        questions=evaluation.questions,
        current=evaluation.current,
        headline=evaluation.verdict[0],
        modes=evaluation.to_dict()["modes"],
        answers=evaluation.to_dict()["answers"]["scores"],
    )


def _trend(newest_first: Sequence[ReportSummary]) -> list[TrendPoint]:
    """The latest scores of each snapshot, oldest first."""
    latest: dict[str, ReportSummary] = {}
    for report in newest_first:
        latest.setdefault(report.snapshot, report)
    return [
        TrendPoint(
            snapshot=report.snapshot,
            created_at=report.created_at,
            questions=report.questions,
            ndcg={mode: scores[NDCG]["mean"] for mode, scores in report.modes.items()},
            recall=report.modes[report.current][RECALL]["mean"],
            right_first=report.answers.get("right_first", {}).get("mean"),
        )
        for report in reversed(list(latest.values())[:_TREND_SNAPSHOTS])
    ]


def _rows(
    bench: Bench, questions: Sequence[LabelledQuestion], runs: Runs
) -> Iterator[list[object]]:
    yield ["id", "question", "origin", "tags", "mode", "wanted", "returned", "rank", *REPORTED]
    for place, question in enumerate(questions):
        text, tags = bench.redact(question.text), bench.redact(", ".join(question.tags))
        for mode, run in runs.items():
            ranking = run.rankings[place]
            scores = [float(run.scores[metric][place]) for metric in REPORTED]
            yield [
                *(question.id, text, question.origin, tags, mode),
                *("\n".join(question.relevant), "\n".join(ranking)),
                first_right(question.relevant, ranking) or "",
                *("" if math.isnan(score) else round(score, 4) for score in scores),
            ]


def _movement(trend: Sequence[TrendPoint], tolerance: float) -> list[str]:
    """A sentence if recall has moved since the snapshot before, by more than the gate allows."""
    if len(trend) < 2 or abs(trend[-1].recall - trend[-2].recall) <= tolerance:
        return []
    before, now = trend[-2].recall, trend[-1].recall
    moved = "fallen" if now < before else "risen"
    return [f"Since the snapshot before, {RECALL} has {moved} from {before:.2f} to {now:.2f}."]


def _answer_rows(bench: Bench, scored: Sequence[Scored]) -> Iterator[list[object]]:
    yield ["id", "question", "wanted", "first", "certainty", "confidence", "fault", "answer"]
    for one in scored:
        question, answer = one.question, one.answer
        yield [
            *(question.id, bench.redact(question.text), "\n".join(question.relevant)),
            *(one.first or "", answer.certainty or "", answer.confidence, one.fault or ""),
            bench.redact(answer.answer),
        ]
