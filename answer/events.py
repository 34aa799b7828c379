"""What answering a question yields on its way to the Answer."""

from collections.abc import Callable, Generator
from contextlib import closing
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


Progress = Stage | Sources | Text | Waiting
Event = Progress | Drafted | Answer


def answer_and_draft(
    events: Generator[Event, None, None], shown: Callable[[Progress], Progress] | None = None
) -> Generator[Progress, None, tuple[Answer, Answer | None]]:
    """Pass the progress on, and return the answer with any draft beside it."""
    draft = None
    with closing(events):
        for event in events:
            if isinstance(event, Drafted):
                draft = event.answer
            elif isinstance(event, Answer):
                answer = event
            else:
                yield shown(event) if shown else event
    return answer, draft
