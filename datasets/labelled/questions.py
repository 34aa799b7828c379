"""Questions whose right documents are known, read from JSON or from a row of cells."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from caselore.core.decoding import clean_text
from caselore.core.errors import CaseloreError, UnreadableError
from caselore.core.records import Turn

Origin = Literal["given", "ticket", "feedback", "generated"]
FEEDBACK_PREFIX = "feedback:"  # before an answer's id, in the id of a question mined from it


class NoLabelsError(CaseloreError):
    """There is no question to score."""

    code = "no_labels"


@dataclass(frozen=True, kw_only=True)
class LabelledQuestion:
    id: str
    text: str
    relevant: Mapping[str, int]  # the gain of each right document; empty when nothing answers it
    answer: str | None = None
    history: tuple[Turn, ...] = ()
    tags: tuple[str, ...] = ()
    origin: Origin = "given"
    passages: tuple[str, ...] = ()  # of the right documents, in a file that does not name them
    place: str = ""  # where a person finds it in its file, such as "Row 7"

    @property
    def articles_only(self) -> bool:
        """A question that came from a ticket would otherwise find that very ticket."""
        return self.origin != "given"

    def to_dict(self) -> dict[str, Any]:
        """A line of a file of questions."""
        return {
            "_id": self.id,
            "text": self.text,
            "relevant": list(self.relevant),
            "answer": self.answer,
            "tags": list(self.tags),
            "origin": self.origin,
            "history": [asdict(turn) for turn in self.history],
        }


@dataclass(frozen=True)
class Unmatched:
    """A label that names no document, or several."""

    place: str
    question: str
    name: str
    reason: str
    near: tuple[str, ...] = ()  # the ids of the documents that it may mean


@dataclass(frozen=True, kw_only=True)
class LabelledSet:
    name: str
    questions: tuple[LabelledQuestion, ...]
    unmatched: tuple[Unmatched, ...] = ()
    left_out: int = 0  # questions none of whose labels matched
    notes: tuple[str, ...] = ()

    @property
    def answerable(self) -> list[LabelledQuestion]:
        return [question for question in self.questions if question.relevant]

    def to_dict(self) -> dict[str, Any]:
        return {
            "questions": [question.to_dict() for question in self.questions],
            "unmatched": [{**asdict(label), "near": list(label.near)} for label in self.unmatched],
            "left_out": self.left_out,
            "notes": list(self.notes),
        }


def sample(questions: Sequence[LabelledQuestion], limit: int | None) -> list[LabelledQuestion]:
    """At most `limit` questions, in order; the same ones in every run, and as the set grows."""
    drawn = sorted(questions, key=lambda q: hashlib.sha256(q.id.encode()).digest())[:limit]
    chosen = {question.id for question in drawn}
    return [question for question in questions if question.id in chosen]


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
