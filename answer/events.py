"""What answering a question yields on its way to the Answer."""

from dataclasses import dataclass
from typing import Literal

from caselore.core.records import Answer, Hit
from caselore.models.chat import Waiting


@dataclass(frozen=True)
class Stage:
    """The language model has begun a piece of work."""

    name: Literal["choosing", "writing", "checking", "correcting"]


@dataclass(frozen=True)
class Sources:
    """What the answer is drawn from. It comes once, before any text."""

    hits: tuple[Hit, ...]


@dataclass(frozen=True)
class Text:
    """A piece of the answer. It is unchecked, and the Answer may differ."""

    text: str


@dataclass(frozen=True)
class Drafted:
    """The customer's draft, for a question that asks for one beside the rep's answer."""

    answer: Answer


Event = Stage | Sources | Text | Drafted | Waiting | Answer
