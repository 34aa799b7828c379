"""Questions whose right documents are known."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from caselore.core.errors import CaseloreError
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
