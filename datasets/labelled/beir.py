"""Public sets in BEIR's layout: corpus.jsonl, queries.jsonl and qrels/SPLIT.tsv."""

import filecmp
import json
import uuid
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from caselore.core.errors import UnreadableError
from caselore.core.files import PARTIAL_SUFFIX
from caselore.datasets.labelled.fields import json_lines, question_from
from caselore.datasets.labelled.questions import LabelledSet

_USUAL_SPLITS = ("test", "dev", "train")


def find_beir(folder: Path, given: object) -> Path:
    """The folder itself or, as in BEIR's archives, the one set inside it."""
    for candidate in (folder, *sorted(folder.iterdir())):
        files = (candidate / "corpus.jsonl", candidate / "queries.jsonl")
        if all(file.is_file() for file in files) and (candidate / "qrels").is_dir():
            return candidate
    raise UnreadableError(
        f"{given} is not a BEIR set, which holds corpus.jsonl, queries.jsonl and qrels/SPLIT.tsv. "
        "To score your own knowledge, give a file of questions instead."
    )


def read_beir(folder: Path, split: str | None, name: str) -> LabelledSet:
    splits = sorted(file.stem for file in (folder / "qrels").glob("*.tsv"))
    split = split or next((s for s in (*_USUAL_SPLITS, *splits) if s in splits), "test")
    if split not in splits:
        known = ", ".join(splits) or "none; add qrels/test.tsv"
        raise UnreadableError(f"{name} has no split named {split}; its splits are: {known}.")
    gains, path = _read_qrels(folder / "qrels" / f"{split}.tsv"), folder / "queries.jsonl"
    questions = {}
    for number, fields in json_lines(path):
        if (key := str(fields.get("_id"))) in gains:
            question = question_from(fields, gains[key], path=path, place=f"Line {number}")
            questions[key] = replace(question, origin="given")
    lost = len(gains) - len(questions)
    notes = [f"Left out, because queries.jsonl lacks them: {lost} of the labelled queries."]
    return LabelledSet(
        name=f"{name} ({split})",
        questions=tuple(questions.values()),
        notes=tuple(notes if lost else ()),
    )


def copy_corpus(folder: Path, target: Path) -> None:
    """Copy ids, titles and text only: other fields can give the labels away."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        with partial.open("w", encoding="utf-8") as copy:
            for _, record in json_lines(folder / "corpus.jsonl"):
                kept = {"_id": record.get("_id", record.get("id"))}
                kept |= {field: record.get(field) or "" for field in ("title", "text")}
                copy.write(json.dumps(kept) + "\n")
        if not (target.exists() and filecmp.cmp(partial, target, shallow=False)):
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _read_qrels(path: Path) -> dict[str, dict[str, int]]:
    gains: dict[str, dict[str, int]] = defaultdict(dict)
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    for number, line in enumerate(lines, 1):
        try:
            query, document, score = (cell.strip() for cell in line.strip().split("\t"))
            gain = round(float(score))
        except (ValueError, OverflowError) as error:
            if number == 1 or not line.strip():
                continue
            raise UnreadableError(
                f"{path}: Line {number} is not a query id, a document id and a score, "
                "with tabs between them. Correct it."
            ) from error
        if gain > 0:
            gains[query][document] = gain
    return dict(gains)
