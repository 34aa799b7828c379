"""A team's own labelled questions: a spreadsheet, JSON, or a RAGAS or LlamaIndex test set."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from caselore.core.decoding import clean_text, decode_text, without_code_fence
from caselore.core.errors import UnreadableError
from caselore.core.tables import column_key, read_rows
from caselore.datasets.labelled.questions import LabelledQuestion, json_object, question_from

_ARTICLE = ("article", "articles", "document", "documents", "doc", "doc id", "doc ids", "page")
_COLUMNS = {
    "_id": ("question id", "query id", "qid", "no", "number"),
    "question": (
        "text",
        "questions",
        "query",
        "customer question",
        "question text",
        "message",
        "user input",
    ),
    "article": (
        *("relevant", "link", "links", "url", "urls", "path", "file", "title", "expected"),
        *(f"{word} {name}" for word in ("right", "correct", "expected") for name in _ARTICLE),
        *(f"{word} {name}" for word in ("", "relevant", "help", "kb") for name in _ARTICLE),
        *(f"article {word}" for word in ("id", "ids", "link", "url", "path", "title", *"12345")),
    ),
    "passages": ("reference contexts", "contexts"),
    "answer": ("reference", "reference answer", "expected answer", "ground truth"),
    "history": (),
    "tags": ("tag", "topic", "category"),
    "origin": (),
}
_FIELDS = {column_key(name): field for field, names in _COLUMNS.items() for name in (field, *names)}
_DOCUMENTED = ("_id", "text", "relevant")  # in JSON, these outrank their other names
_NO_ARTICLE = ("", "none", "na", "null", "noarticle", "noanswer", "unanswerable")
_GUARDED = re.compile(r"^'(?=[=+\-@])")  # how a spreadsheet is told that a cell is no formula
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
# A list in a cell. NumPy writes no commas, and Python would take its items for one text.
_LIST = re.compile(rf"\[(?:\s*+(?:{_QUOTED.pattern}),?)*+\s*\]")


def read_sheet(path: Path) -> list[LabelledQuestion]:
    """The questions, with their documents named as they were typed."""
    is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json")
    by_key: dict[object, LabelledQuestion] = {}
    for place, fields in _records(path) if is_json else _rows(path):
        question = question_from(
            fields | {"text": fields.get("question")},
            _names(fields.get("article") or ""),
            path=path,
            place=place,
        )
        if not question.relevant:
            question = replace(question, passages=_passages(fields.get("passages")))
        key = question.id or (question.text, question.history)
        if earlier := by_key.get(key):
            if earlier.text != question.text:
                raise UnreadableError(
                    f"{path}: {place} has the id of {earlier.place.lower()} and another question. "
                    "Give each question its own id."
                )
            # One row for each right article.
            relevant = {**earlier.relevant, **question.relevant}
            passages = earlier.passages + question.passages
            question = replace(earlier, relevant=relevant, passages=passages)
        by_key[key] = question
    return [replace(q, id=q.id or q.place.lower().replace(" ", "-")) for q in by_key.values()]


def _rows(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    try:
        rows = list(read_rows(path, _COLUMNS, required=("question", "passages")))
    except UnreadableError:
        rows = list(read_rows(path, _COLUMNS, required=("question", "article")))
    for number, cells in rows:
        plain = {field: [_GUARDED.sub("", c) for c in filled] for field, filled in cells.items()}
        if plain["question"] or plain["article"]:
            joined = {field: "\n".join(filled) for field, filled in plain.items()}
            yield f"Row {number}", {**joined, "article": plain["article"]}


def _records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for place, record in _json_records(path):
        fields = {_FIELDS[column_key(k)]: v for k, v in record.items() if column_key(k) in _FIELDS}
        fields |= {_FIELDS[column_key(k)]: record[k] for k in _DOCUMENTED if k in record}
        if not fields.keys() & {"article", "passages"}:
            raise UnreadableError(
                f'{path}: {place} has no "relevant". List the right documents there, '
                "or give [] if nothing answers the question."
            )
        yield place, fields


def _json_records(path: Path) -> list[tuple[str, dict[str, Any]]]:
    try:
        text = without_code_fence(decode_text(path.read_bytes()))
    except UnreadableError as error:
        raise UnreadableError(f"{path}: {error}") from error
    with suppress(ValueError):  # then it is read line by line, which names the flaw
        whole = _from_llama_index(json.loads(text))
        if isinstance(whole, list) and all(isinstance(record, dict) for record in whole):
            return [(f"Item {number}", record) for number, record in enumerate(whole, 1)]
    lines = enumerate(re.split(r"\r\n?|\n", text), 1)
    return [(f"Line {n}", json_object(path, n, line)) for n, line in lines if line.strip()]


def _from_llama_index(whole: Any) -> Any:
    """The examples of a LabelledRagDataset, or the queries of an EmbeddingQAFinetuneDataset."""
    match whole:
        case {"examples": list(examples)}:
            return examples
        case {"queries": dict(queries), "corpus": dict(corpus), "relevant_docs": dict(nodes)}:
            listed = {id: own for id, own in nodes.items() if isinstance(own, list)}
            texts = {id: [corpus.get(str(n), n) for n in own] for id, own in listed.items()}
            return [{"_id": id, "text": q, "passages": texts.get(id)} for id, q in queries.items()]
    return whole


def _passages(given: Any) -> tuple[str, ...]:
    if isinstance(given, str) and _LIST.fullmatch(given):
        with suppress(ValueError, SyntaxError):
            given = [ast.literal_eval(text.replace("\n", r"\n")) for text in _QUOTED.findall(given)]
    listed = given if isinstance(given, list) else [given]
    return tuple(clean_text(str(passage)) for passage in listed if passage)


def _names(given: Any) -> dict[str, int]:
    if isinstance(given, dict):
        gains = {name: gain for name, gain in given.items() if isinstance(gain, int | float)}
        return {clean_text(name): round(gain) for name, gain in gains.items() if 1 <= gain < 1000}
    if isinstance(given, list):
        return {name: gain for part in given for name, gain in _names(part).items()}
    name = clean_text(str(given)).strip()
    if name.startswith(("[", "{")):
        with suppress(ValueError):  # else a title that starts with a bracket
            return _names(json.loads(name))
    return {} if column_key(name) in _NO_ARTICLE else {name: 1}
