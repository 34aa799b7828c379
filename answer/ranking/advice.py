"""What answering asks of the lessons. `learning/matching.py` provides it."""

from dataclasses import dataclass
from typing import Protocol

from caselore.answer.question import Asked
from caselore.answer.ranking.rank import Candidate
from caselore.core.records import LessonCredit
from caselore.core.vectors import Mask


@dataclass(frozen=True)
class Taught:
    """What the team has said of one request."""

    lesson: LessonCredit | None = None  # that chose the first article
    section: str = ""  # the heading of the part of it that answers
    doubted: frozenset[str] = frozenset()  # the ids of articles with a complaint against them
    ruled_at: str = ""  # when the lead last decided it
    doubted_at: str = ""  # when the newest of those complaints was made
    is_uncovered: bool = False  # nothing answers it


class Advice(Protocol):
    """What the lessons say of one request. Articles are named by their numbers in the snapshot."""

    @property
    def documents(self) -> list[int]:
        """The articles that have to be among the candidates."""

    @property
    def settled(self) -> int | None:
        """The article that was taught for nearly the same question, if there is one."""

    def sparing(self, asked: Asked, ranked: list[Candidate]) -> "Advice":
        """The advice that may displace the first candidate, where that is sure without it."""

    def apply(self, ranked: list[Candidate]) -> tuple[list[Candidate], Taught]:
        """The candidates in their new order, and what was said of them."""

    def confidence(self, first: Candidate, unaided: float, *, was_first: bool) -> float:
        """The confidence in the first article."""


class Adviser(Protocol):
    def advise(self, asked: Asked, allowed: Mask) -> Advice:
        """The advice about the allowed articles."""
