"""The files for other tools: CSV for spreadsheets, and TREC runs for trec_eval."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

from caselore.core.errors import CaseloreError, UsageError
from caselore.datasets.labelled.questions import LabelledQuestion
from caselore.eval.metrics import DEPTH, Ranking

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
