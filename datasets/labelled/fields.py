"""Reading the fields of one question, from JSON or from a row of cells."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from caselore.core.decoding import clean_text
from caselore.core.errors import UnreadableError
from caselore.core.records import Turn
from caselore.datasets.labelled.questions import LabelledQuestion, Origin


def json_object(path: Path, number: int, line: str | bytes) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise UnreadableError(f"{path}: Line {number} is not a JSON object. Correct or remove it.")
    return record


def json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                yield number, json_object(path, number, line)


def question_from(
    fields: Mapping[str, Any], relevant: Mapping[str, int], *, path: Path, place: str
) -> LabelledQuestion:
    text, answer = fields.get("text"), fields.get("answer")
    text = clean_text(str(text)).strip() if isinstance(text, str | int | float) else ""
    if not text:
        raise UnreadableError(f"{path}: {place} has no question. Add one, or remove it.")
    origin: Any = fields.get("origin")
    return LabelledQuestion(
        id=clean_text("" if fields.get("_id") is None else str(fields["_id"])).strip(),
        text=text,
        relevant=relevant,
        answer=clean_text(answer).strip() or None if isinstance(answer, str) else None,
        history=_turns(fields.get("history"), f"{path}: {place}"),
        tags=_tags(fields.get("tags")),
        origin=origin if origin in get_args(Origin) else "given",
        place=place,
    )


def _turns(history: Any, where: str) -> tuple[Turn, ...]:
    try:
        listed = json.loads(history) if history and isinstance(history, str) else history or []
        turns = tuple(Turn(turn["role"], clean_text(turn["text"])) for turn in listed)
    except (ValueError, KeyError, TypeError, AttributeError):
        turns = None
    if turns is None or any(turn.role not in ("user", "assistant") for turn in turns):
        raise UnreadableError(
            f'{where} has a history that is not a list of {{"role": "user" or "assistant", '
            '"text": "…"}. Correct it.'
        )
    return turns


def _tags(tags: Any) -> tuple[str, ...]:
    listed = tags if isinstance(tags, list) else re.split(r"[,;|\n]", str(tags or ""))
    cleaned = (" ".join(clean_text(str(tag)).strip("[]\"' ").split()).lower() for tag in listed)
    return tuple(dict.fromkeys(filter(None, cleaned)))
